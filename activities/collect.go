package activities

import (
	"context"
	"errors"
	"io"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/github"
	"github.com/nightbump/nightbump/internal/report"
	"github.com/nightbump/nightbump/internal/results"
)

const (
	// One cause usually fails many jobs alike, so the first few tell it.
	reportedFailures = 10
	quotedLogs       = 3
	maxLogBytes      = 1 << 30
)

// Collect reads an ended run's artifacts, and why its jobs failed.
func (a *Activities) Collect(ctx context.Context, runID int64) (collected bump.Collected, err error) {
	listed, err := a.GitHub.Artifacts(ctx, runID)
	if err != nil {
		return collected, err
	}
	var artifacts []results.Artifact
	for _, artifact := range listed {
		artifacts = append(artifacts, results.Artifact{
			Name: artifact.Name, Created: artifact.Created, Size: artifact.Size, Expired: artifact.Expired,
			Open: func() (io.ReadCloser, error) {
				zip, err := a.GitHub.OpenArtifact(ctx, artifact.ID)
				if errors.Is(err, github.ErrGone) {
					err = results.ErrExpired
				}
				return zip, err
			},
		})
	}
	if collected.Evidence, err = results.Read(artifacts); err != nil {
		return collected, err
	}
	jobs, err := a.GitHub.Jobs(ctx, runID)
	failed := bump.FailedJobs(jobs)
	for i, job := range failed[:min(len(failed), reportedFailures)] {
		failure := report.Failure{Job: job.Name, URL: job.URL, Conclusion: job.Conclusion, Step: job.FailedStep}
		if i < quotedLogs {
			failure.Log = a.excerpt(ctx, job)
		}
		collected.Failures = append(collected.Failures, failure)
	}
	return collected, err
}

// excerpt gives nothing for a log that cannot be read: the report links the job anyway.
func (a *Activities) excerpt(ctx context.Context, job github.Job) (lines []string) {
	log, err := a.GitHub.OpenJobLog(ctx, job.ID)
	if err == nil {
		defer func() { _ = log.Close() }()
		lines, err = bump.Excerpt(io.LimitReader(log, maxLogBytes))
	}
	if err != nil {
		a.Log.Warn("could not read a job's log", "job", job.URL, "error", err)
	}
	return lines
}
