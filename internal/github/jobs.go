package github

import (
	"context"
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

// jobsPerPage is small because GitHub can time out on a larger page every time.
const jobsPerPage = 30

// Jobs lists a run's jobs.
func (c *Client) Jobs(ctx context.Context, runID int64) ([]resource.Job, error) {
	return collect(pagesOf(ctx, c, c.path("actions/runs/%d/jobs", runID), jobsPerPage, func(page gh.Jobs) []resource.Job {
		return each(jobOf)(page.Jobs)
	}))
}

// timedOutNote ends in "of", as a job that no runner took in 24 hours has
// "exceeded the maximum execution time while awaiting a runner". That one counts as preempted.
const timedOutNote = "exceeded the maximum execution time of"

// TimedOut reports whether a cancelled job ran out of time while it ran. Only its
// annotations say so, and to a token that may not read them they say nothing.
func (c *Client) TimedOut(ctx context.Context, jobID int64) (bool, error) {
	path := c.path("check-runs/%d/annotations", jobID)
	notes, err := collect(pages(ctx, c, path, each((*gh.CheckRunAnnotation).GetMessage)))
	if lacksPermission(err) {
		return false, nil
	}
	return slices.ContainsFunc(notes, func(note string) bool { return strings.Contains(note, timedOutNote) }), err
}
