package github

import (
	"context"
	"net/http"
	"slices"
	"strings"

	gh "github.com/google/go-github/v62/github"

	"github.com/nightbump/nightbump/internal/github/resource"
)

func jobOf(wire *gh.WorkflowJob) resource.Job {
	if wire == nil {
		return resource.Job{}
	}
	job := resource.Job{
		ID: wire.GetID(), Name: wire.GetName(), URL: wire.GetHTMLURL(), Attempt: max(int(wire.GetRunAttempt()), 1),
		Runner: wire.GetRunnerName(), Running: wire.GetStatus() == "in_progress", Conclusion: wire.GetConclusion(),
		Started: wire.GetStartedAt().Time, Ended: wire.GetCompletedAt().Time,
	}
	if i := slices.IndexFunc(wire.Steps, func(step *gh.TaskStep) bool { return step.GetConclusion() == "failure" }); i >= 0 {
		job.FailedStep = wire.Steps[i].GetName()
	}
	return job
}

// Jobs lists a run's jobs.
func (c *Client) Jobs(ctx context.Context, runID int64) ([]resource.Job, error) {
	return collect(pages(ctx, c, c.path("actions/runs/%d/jobs", runID), func(page gh.Jobs) []resource.Job { return each(jobOf)(page.Jobs) }))
}

// TimedOut reports whether a cancelled job ran out of time, which only its
// annotations say. To a token that may not read them, no job has.
func (c *Client) TimedOut(ctx context.Context, jobID int64) (bool, error) {
	notes, err := collect(pages(ctx, c, c.path("check-runs/%d/annotations", jobID), each((*gh.CheckRunAnnotation).GetMessage)))
	if Status(err) == http.StatusForbidden {
		return false, nil
	}
	return slices.ContainsFunc(notes, func(note string) bool {
		return strings.Contains(note, "exceeded the maximum execution time")
	}), unlessMissing(err)
}
