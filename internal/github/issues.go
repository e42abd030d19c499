package github

import (
	"context"
	"net/url"
	"slices"
	"time"

	gh "github.com/google/go-github/v62/github"

	"github.com/nightbump/nightbump/internal/github/resource"
)

// Issue is an issue that is no pull request.
type Issue struct {
	Number      int
	Title, Body string
	Open        bool
}

// OwnIssues lists the issues that the bot has opened, newest first.
func (c *Client) OwnIssues(ctx context.Context) ([]Issue, error) {
	path := c.path("issues?state=all&creator=%s", url.QueryEscape(c.Login))
	// The bot's pull requests are listed too. They stay as blanks, so that a full page looks full.
	issues, err := collect(pages(ctx, c, path, each(func(issue *gh.Issue) Issue {
		if issue.GetPullRequestLinks() != nil || issue.GetUser().GetLogin() != c.Login {
			return Issue{}
		}
		return Issue{Number: issue.GetNumber(), Title: issue.GetTitle(), Body: issue.GetBody(), Open: issue.GetState() == "open"}
	})))
	return slices.DeleteFunc(issues, func(issue Issue) bool { return issue.Number == 0 }), err
}

// CreateIssue opens an issue.
func (c *Client) CreateIssue(ctx context.Context, title, body string) error {
	_, _, err := c.api.Issues.Create(ctx, c.owner, c.name, &gh.IssueRequest{Title: &title, Body: &body})
	return err
}

// EditIssue replaces an issue's text.
func (c *Client) EditIssue(ctx context.Context, number int, body string) error {
	_, _, err := c.api.Issues.Edit(ctx, c.owner, c.name, number, &gh.IssueRequest{Body: &body})
	return err
}

// ClosedPulls lists the bot's pull requests that were closed or merged since a
// time, newest first. Only the list of issues can be asked for one author's,
// and it knows no Branch, Base or Head.
func (c *Client) ClosedPulls(ctx context.Context, since time.Time) ([]resource.Pull, error) {
	query := url.Values{"state": {"closed"}, "creator": {c.Login}}
	if !since.IsZero() {
		// By whole days, so that asking again can be conditional.
		query.Set("since", since.UTC().Truncate(24*time.Hour).Format(time.RFC3339))
	}
	pulls, err := collectPulls(pages(ctx, c, c.path("issues?%s", query.Encode()), each(func(issue *gh.Issue) resource.Pull {
		if issue.GetPullRequestLinks() == nil {
			return resource.Pull{}
		}
		return resource.Pull{
			Number: issue.GetNumber(), URL: issue.GetHTMLURL(), Author: issue.GetUser().GetLogin(),
			Title: issue.GetTitle(), Body: issue.GetBody(), Labels: each((*gh.Label).GetName)(issue.Labels),
			Merged: issue.PullRequestLinks.MergedAt != nil, Draft: issue.GetDraft(),
			Created: issue.GetCreatedAt().Time, Updated: issue.GetUpdatedAt().Time, Closed: issue.GetClosedAt().Time,
		}
	})))
	return slices.DeleteFunc(pulls, func(pull resource.Pull) bool { return pull.Author != c.Login || pull.Closed.Before(since) }), err
}

// ClosedBy returns who last closed a pull request, or "" if GitHub does not say.
func (c *Client) ClosedBy(ctx context.Context, number int) (string, error) {
	return c.lastActor(ctx, number, "closed")
}

// Reopened returns who last reopened a pull request, or "" if nobody has.
func (c *Client) Reopened(ctx context.Context, number int) (by string, err error) {
	return c.lastActor(ctx, number, "reopened")
}

// accountEvent is something that an account did.
type accountEvent struct{ kind, login string }

func (c *Client) lastActor(ctx context.Context, number int, kind string) (actor string, _ error) {
	for event, err := range pages(ctx, c, c.path("issues/%d/events", number), each(func(event *gh.IssueEvent) accountEvent {
		return accountEvent{event.GetEvent(), event.GetActor().GetLogin()}
	})) {
		if err != nil {
			return "", err
		}
		if event.kind == kind {
			actor = event.login
		}
	}
	return actor, nil
}

// Labels lists the names of the repository's labels.
func (c *Client) Labels(ctx context.Context) ([]string, error) {
	return collect(pages(ctx, c, c.path("labels"), each((*gh.Label).GetName)))
}

// AddLabels adds labels to a pull request.
func (c *Client) AddLabels(ctx context.Context, number int, labels []string) error {
	_, _, err := c.api.Issues.AddLabelsToIssue(ctx, c.owner, c.name, number, labels)
	return err
}

// RemoveLabel takes a label off, if it is on.
func (c *Client) RemoveLabel(ctx context.Context, number int, label string) error {
	// go-github does not escape the name.
	_, err := c.api.Issues.RemoveLabelForIssue(ctx, c.owner, c.name, number, url.PathEscape(label))
	return unlessMissing(err)
}
