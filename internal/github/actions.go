package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	gh "github.com/google/go-github/v62/github"
)

// Run is a workflow run at its latest attempt.
type Run struct {
	ID         int64
	Attempt    int
	URL        string
	Title      string
	Event      string
	Branch     string
	Head       string // for a dispatch, the commit of the workflow file, not the one measured
	FromFork   bool
	Actor      string
	Ended      bool
	Conclusion string
	Created    time.Time
	Updated    time.Time
}

func runOf(run *gh.WorkflowRun) Run {
	return Run{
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
		Updated:    run.GetUpdatedAt().Time,
	}
}

// Run reads one run.
func (c *Client) Run(ctx context.Context, id int64) (Run, error) {
	run, _, err := c.api.Actions.GetWorkflowRunByID(ctx, c.owner, c.name, id)
	if err != nil {
		return Run{}, err
	}
	return runOf(run), nil
}

// RunsSince returns a workflow's runs created since a time that keep accepts,
// newest first. It filters here, because GitHub's filtered lists come from a
// search index that can be days stale.
func (c *Client) RunsSince(ctx context.Context, workflow string, since time.Time, keep func(Run) bool) ([]Run, error) {
	var runs []Run
	for item, err := range pages(func(page gh.ListOptions) ([]*gh.WorkflowRun, *gh.Response, error) {
		list, response, err := c.api.Actions.ListWorkflowRunsByFileName(ctx, c.owner, c.name, workflow, &gh.ListWorkflowRunsOptions{ListOptions: page})
		if err != nil {
			return nil, nil, err
		}
		return list.WorkflowRuns, response, nil
	}) {
		if err != nil {
			return nil, err
		}
		run := runOf(item)
		if run.Created.Before(since) {
			break
		}
		// A run created between two pages pushes another onto both.
		if keep(run) && !slices.ContainsFunc(runs, func(seen Run) bool { return seen.ID == run.ID }) {
			runs = append(runs, run)
		}
	}
	return runs, nil
}

// Dispatch starts a workflow from the default branch, and returns the run's ID
// or 0 where the server does not tell. It has no idempotency key: after an
// error that is neither a refusal nor a rate limit, the run may exist.
func (c *Client) Dispatch(ctx context.Context, workflow string, inputs map[string]string) (int64, error) {
	endpoint := fmt.Sprintf("repos/%s/actions/workflows/%s/dispatches", c.Repo(), url.PathEscape(workflow))
	send := func(body map[string]any) (int64, error) {
		request, err := c.api.NewRequest(http.MethodPost, endpoint, body)
		if err != nil {
			return 0, err
		}
		var answer struct {
			RunID int64 `json:"workflow_run_id"`
		}
		_, err = c.api.Do(ctx, request, &answer)
		return answer.RunID, err
	}
	id, err := send(map[string]any{"ref": c.DefaultBranch, "inputs": inputs, "return_run_details": true})
	if Status(err) == http.StatusUnprocessableEntity {
		// Enterprise Server refuses the flag, and a refusal has started nothing.
		return send(map[string]any{"ref": c.DefaultBranch, "inputs": inputs})
	}
	return id, err
}

// Cancel asks for a run to stop. Only reading the run shows that it has: a
// conflict may mean that it had ended, or that it is stuck.
func (c *Client) Cancel(ctx context.Context, id int64) error {
	_, err := c.api.Actions.CancelWorkflowRunByID(ctx, c.owner, c.name, id)
	if _, accepted := errors.AsType[*gh.AcceptedError](err); accepted || Status(err) == http.StatusConflict {
		return nil
	}
	return err
}

// Job is a job of a run's latest attempt.
type Job struct {
	ID         int64
	Name       string
	URL        string
	Conclusion string // empty until it has ended
	FailedStep string
	Ended      time.Time
}

// Jobs lists a run's jobs.
func (c *Client) Jobs(ctx context.Context, runID int64) ([]Job, error) {
	return collect(pages(func(page gh.ListOptions) ([]*gh.WorkflowJob, *gh.Response, error) {
		list, response, err := c.api.Actions.ListWorkflowJobs(ctx, c.owner, c.name, runID, &gh.ListWorkflowJobsOptions{ListOptions: page})
		if err != nil {
			return nil, nil, err
		}
		return list.Jobs, response, nil
	}), func(job *gh.WorkflowJob) Job {
		result := Job{ID: job.GetID(), Name: job.GetName(), URL: job.GetHTMLURL(), Conclusion: job.GetConclusion(), Ended: job.GetCompletedAt().Time}
		if i := slices.IndexFunc(job.Steps, func(step *gh.TaskStep) bool { return step.GetConclusion() == "failure" }); i >= 0 {
			result.FailedStep = job.Steps[i].GetName()
		}
		return result
	})
}
