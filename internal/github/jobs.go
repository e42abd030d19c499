package github

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	gh "github.com/google/go-github/v62/github"
)

// Job is a job of a run's latest attempt.
type Job struct {
	ID         int64
	Name       string
	URL        string
	Attempt    int
	Runner     string // empty until one has taken it
	Running    bool
	Conclusion string // empty until it has ended
	FailedStep string
	Started    time.Time
	Ended      time.Time
}

func jobOf(wire *gh.WorkflowJob) Job {
	if wire == nil {
		return Job{}
	}
	job := Job{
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
func (c *Client) Jobs(ctx context.Context, runID int64) ([]Job, error) {
	return collect(pages(ctx, c, c.path("actions/runs/%d/jobs", runID), func(page gh.Jobs) []Job { return each(jobOf)(page.Jobs) }))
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
