package github

import (
	"context"
	"errors"
	"net/url"
	"slices"

	gh "github.com/google/go-github/v62/github"

	"github.com/nightbump/nightbump/internal/github/resource"
)

// ErrChecksForbidden says that the credential may not read a commit's checks.
var ErrChecksForbidden = errors.New("the token may not read checks and commit statuses")

const actionsApp = "github-actions"

// Checks lists a commit's check runs, and then its statuses.
func (c *Client) Checks(ctx context.Context, commit string) ([]resource.Check, error) {
	runsOf := func(page gh.ListCheckRunsResults) []resource.Check { return each(checkOfRun)(page.CheckRuns) }
	statusesOf := func(page gh.CombinedStatus) []resource.Check { return each(checkOfStatus)(page.Statuses) }
	runs, err := collect(pages(ctx, c, c.path("commits/%s/check-runs?filter=latest", escapeRef(commit)), runsOf))
	if lacksPermission(err) {
		// A fine-grained token cannot be given that permission, but it can read the jobs of Actions.
		if jobs, failure := c.jobsOn(ctx, commit); failure != nil || len(jobs) > 0 {
			runs, err = jobs, failure
		}
	}
	var statuses []resource.Check
	if err == nil {
		statuses, err = collect(pages(ctx, c, c.path("commits/%s/status", escapeRef(commit)), statusesOf))
	}
	if lacksPermission(err) {
		return nil, ErrChecksForbidden
	}
	return slices.Concat(runs, statuses), err
}

// jobsOn returns the checks that GitHub Actions has on a commit.
func (c *Client) jobsOn(ctx context.Context, commit string) (checks []resource.Check, err error) {
	runsOf := func(page gh.WorkflowRuns) []resource.Run { return each(runOf)(page.WorkflowRuns) }
	runs, err := collect(pages(ctx, c, c.path("actions/runs?head_sha=%s", url.QueryEscape(commit)), runsOf))
	if err != nil {
		return nil, err
	}
	for _, run := range runs {
		jobs, err := c.Jobs(ctx, run.ID)
		if err != nil {
			return nil, err
		}
		for _, job := range jobs {
			checks = append(checks, resource.Check{
				Name: job.Name, URL: job.URL, JobID: job.ID, Conclusion: job.Conclusion, Ended: job.Ended,
			})
		}
	}
	return checks, nil
}

func checkOfRun(run *gh.CheckRun) resource.Check {
	check := resource.Check{Name: run.GetName(), URL: run.GetHTMLURL()}
	if run.GetStatus() == "completed" {
		check.Conclusion, check.Ended = run.GetConclusion(), run.GetCompletedAt().Time
	}
	if run.GetApp().GetSlug() == actionsApp {
		check.JobID = run.GetID()
	}
	return check
}

func checkOfStatus(status *gh.RepoStatus) resource.Check {
	check := resource.Check{Name: status.GetContext(), URL: status.GetTargetURL()}
	if status.GetState() != "pending" {
		check.Conclusion, check.Ended = status.GetState(), status.GetUpdatedAt().Time
	}
	return check
}
