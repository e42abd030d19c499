package github

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	gh "github.com/google/go-github/v62/github"

	"github.com/nightbump/nightbump/internal/github/resource"
	"github.com/nightbump/nightbump/internal/lists"
)

func runOf(run *gh.WorkflowRun) resource.Run {
	return resource.Run{
		ID:         run.GetID(),
		Attempt:    max(run.GetRunAttempt(), 1),
		URL:        run.GetHTMLURL(),
		Title:      run.GetDisplayTitle(),
		Event:      run.GetEvent(),
		Branch:     run.GetHeadBranch(),
		Head:       run.GetHeadSHA(),
		FromFork:   run.GetHeadRepository().GetID() != run.GetRepository().GetID(),
		Actor:      run.GetActor().GetLogin(),
		Ended:      run.GetStatus() == "completed",
		Conclusion: run.GetConclusion(),
		Created:    run.GetCreatedAt().Time,
		Started:    run.GetRunStartedAt().Time,
		Updated:    run.GetUpdatedAt().Time,
	}
}

// Run reads one run.
func (c *Client) Run(ctx context.Context, id int64) (resource.Run, error) {
	run, _, err := read(ctx, c, c.path("actions/runs/%d", id), runOf)
	return run, err
}

// RunsSince returns a workflow's runs created since a time that keep accepts,
// newest first. It filters here, because GitHub's filtered lists come from a
// search index that can be days stale.
func (c *Client) RunsSince(ctx context.Context, workflow string, since time.Time, keep func(resource.Run) bool) ([]resource.Run, error) {
	since = c.onEitherClock(since)
	path := c.path("actions/workflows/%s/runs", url.PathEscape(workflow))
	listing := pages(ctx, c, path, func(page gh.WorkflowRuns) []resource.Run { return lists.Map(page.WorkflowRuns, runOf) })
	runs, err := collectWhile(listing, func(run resource.Run) bool { return !run.Created.Before(since) })
	// A run created between two pages pushes another onto both.
	return lists.DistinctBy(lists.Filter(runs, keep), func(run resource.Run) int64 { return run.ID }), err
}

// Dispatch starts a workflow from the default branch, and returns the run's ID
// or 0 where the server does not tell. It has no idempotency key: after an
// error that is neither a refusal nor a rate limit, the run may exist.
func (c *Client) Dispatch(ctx context.Context, workflow string, inputs map[string]string) (int64, error) {
	endpoint := c.path("actions/workflows/%s/dispatches", url.PathEscape(workflow))
	send := func(body map[string]any) (int64, error) {
		var answer struct {
			RunID int64 `json:"workflow_run_id"`
		}
		err := c.call(ctx, http.MethodPost, endpoint, body, &answer)
		return answer.RunID, err
	}
	id, err := send(map[string]any{"ref": c.Identity().DefaultBranch, "inputs": inputs, "return_run_details": true})
	if Status(err) == http.StatusUnprocessableEntity {
		// Enterprise Server refuses the flag, and a refusal has started nothing.
		return send(map[string]any{"ref": c.Identity().DefaultBranch, "inputs": inputs})
	}
	return id, err
}

// Cancel asks for a run to stop. Only reading the run shows that it has: a
// conflict may mean that it had ended, or that it is stuck.
func (c *Client) Cancel(ctx context.Context, id int64) error { return c.cancel(ctx, id, "cancel") }

// ForceCancel is like Cancel, but also skips the steps that clean up after a job.
func (c *Client) ForceCancel(ctx context.Context, id int64) error {
	return c.cancel(ctx, id, "force-cancel")
}

func (c *Client) cancel(ctx context.Context, id int64, verb string) error {
	err := c.call(ctx, http.MethodPost, c.path("actions/runs/%d/%s", id, verb), nil, nil)
	if _, accepted := errors.AsType[*gh.AcceptedError](err); accepted || Status(err) == http.StatusConflict {
		return nil
	}
	if err == nil {
		return badReply("the %s of run %d was not answered with 202", verb, id)
	}
	return err
}

// RerunFailed asks for a run's failed and cancelled jobs to run again. It is
// no error that the run is going already: only a higher attempt proves anything.
func (c *Client) RerunFailed(ctx context.Context, id int64) error {
	owner, name := c.ownerAndName()
	err := answered(http.StatusCreated)(c.api.Actions.RerunFailedJobsByID(ctx, owner, name, id))
	if Status(err) == http.StatusForbidden && strings.Contains(err.Error(), "already running") {
		return nil
	}
	return err
}

// WorkflowState returns "active", or why a workflow does not run, such as "disabled_manually".
func (c *Client) WorkflowState(ctx context.Context, workflow string) (string, error) {
	state, _, err := read(ctx, c, c.path("actions/workflows/%s", url.PathEscape(workflow)), (*gh.Workflow).GetState)
	return state, err
}
