package github

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	gh "github.com/google/go-github/v62/github"
)

// Pull is a pull request.
type Pull struct {
	Number int
	URL    string
	Author string
	Branch string
	Head   string
	Open   bool
	Merged bool
	Draft  bool
	Labels []string
	// Mergeable is nil in a listing, and while GitHub is working it out.
	Mergeable *bool

	nodeID string
}

func pullOf(pr *gh.PullRequest) Pull {
	pull := Pull{
		Number:    pr.GetNumber(),
		URL:       pr.GetHTMLURL(),
		Author:    pr.GetUser().GetLogin(),
		Branch:    pr.GetHead().GetRef(),
		Head:      pr.GetHead().GetSHA(),
		Open:      pr.GetState() == "open",
		Merged:    pr.MergedAt != nil,
		Draft:     pr.GetDraft(),
		Mergeable: pr.Mergeable,
		nodeID:    pr.GetNodeID(),
	}
	for _, label := range pr.Labels {
		pull.Labels = append(pull.Labels, label.GetName())
	}
	return pull
}

// HasLabel compares names as GitHub does, ignoring case.
func (p Pull) HasLabel(name string) bool {
	return slices.ContainsFunc(p.Labels, func(label string) bool { return strings.EqualFold(label, name) })
}

// Pull reads one pull request.
func (c *Client) Pull(ctx context.Context, number int) (Pull, error) {
	pr, _, err := c.api.PullRequests.Get(ctx, c.owner, c.name, number)
	if err != nil {
		return Pull{}, err
	}
	return pullOf(pr), nil
}

// OpenPulls lists every open pull request.
func (c *Client) OpenPulls(ctx context.Context) ([]Pull, error) {
	return c.listPulls(ctx, gh.PullRequestListOptions{State: "open"})
}

// PullsFrom lists the pull requests ever opened from a branch, newest first.
func (c *Client) PullsFrom(ctx context.Context, branch string) ([]Pull, error) {
	// GitHub ignores the filter without the owner.
	return c.listPulls(ctx, gh.PullRequestListOptions{State: "all", Head: c.owner + ":" + branch})
}

func (c *Client) listPulls(ctx context.Context, options gh.PullRequestListOptions) ([]Pull, error) {
	return collect(pages(func(page gh.ListOptions) ([]*gh.PullRequest, *gh.Response, error) {
		options.ListOptions = page
		return c.api.PullRequests.List(ctx, c.owner, c.name, &options)
	}), pullOf)
}

// CreateDraft opens a draft pull request into the default branch.
func (c *Client) CreateDraft(ctx context.Context, branch, title, body string) (Pull, error) {
	pr, _, err := c.api.PullRequests.Create(ctx, c.owner, c.name, &gh.NewPullRequest{
		Title: &title, Body: &body, Head: &branch, Base: &c.DefaultBranch, Draft: new(true),
	})
	if err != nil {
		return Pull{}, err
	}
	return pullOf(pr), nil
}

// ClosePull closes a pull request without merging it.
func (c *Client) ClosePull(ctx context.Context, number int) error {
	_, _, err := c.api.PullRequests.Edit(ctx, c.owner, c.name, number, &gh.PullRequest{State: new("closed")})
	return err
}

// ClosedBy returns who last closed a pull request, or "" if GitHub does not say.
func (c *Client) ClosedBy(ctx context.Context, number int) (string, error) {
	actor := ""
	for event, err := range pages(func(page gh.ListOptions) ([]*gh.IssueEvent, *gh.Response, error) {
		return c.api.Issues.ListIssueEvents(ctx, c.owner, c.name, number, &page)
	}) {
		if err != nil {
			return "", err
		}
		if event.GetEvent() == "closed" {
			actor = event.GetActor().GetLogin()
		}
	}
	return actor, nil
}

// SetDraft makes a pull request a draft or marks it ready, which only GraphQL can do.
func (c *Client) SetDraft(ctx context.Context, pull Pull, draft bool) error {
	mutation := "markPullRequestReadyForReview"
	if draft {
		mutation = "convertPullRequestToDraft"
	}
	// Enterprise Server has REST under /api/v3/ and GraphQL at /api/graphql.
	endpoint := strings.TrimSuffix(c.api.BaseURL.String(), "v3/") + "graphql"
	request, err := c.api.NewRequest(http.MethodPost, endpoint, map[string]any{
		"query":     "mutation($id: ID!) { " + mutation + "(input: {pullRequestId: $id}) { pullRequest { isDraft } } }",
		"variables": map[string]string{"id": pull.nodeID},
	})
	if err != nil {
		return err
	}
	var answer struct{ Errors []struct{ Message string } }
	if _, err := c.api.Do(ctx, request, &answer); err != nil {
		return err
	}
	if len(answer.Errors) > 0 {
		return fmt.Errorf("%s: %s", mutation, answer.Errors[0].Message)
	}
	return nil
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
	if Status(err) == http.StatusNotFound {
		return nil
	}
	return err
}

// Comment is a comment on a pull request.
type Comment struct {
	ID     int64
	Author string
	Body   string
}

// Comments lists a pull request's comments, oldest first.
func (c *Client) Comments(ctx context.Context, number int) ([]Comment, error) {
	return collect(pages(func(page gh.ListOptions) ([]*gh.IssueComment, *gh.Response, error) {
		return c.api.Issues.ListComments(ctx, c.owner, c.name, number, &gh.IssueListCommentsOptions{ListOptions: page})
	}), func(comment *gh.IssueComment) Comment {
		return Comment{ID: comment.GetID(), Author: comment.GetUser().GetLogin(), Body: comment.GetBody()}
	})
}

// AddComment posts a comment.
func (c *Client) AddComment(ctx context.Context, number int, body string) error {
	_, _, err := c.api.Issues.CreateComment(ctx, c.owner, c.name, number, &gh.IssueComment{Body: &body})
	return err
}

// EditComment replaces a comment's text.
func (c *Client) EditComment(ctx context.Context, id int64, body string) error {
	_, _, err := c.api.Issues.EditComment(ctx, c.owner, c.name, id, &gh.IssueComment{Body: &body})
	return err
}
