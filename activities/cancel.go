package activities

import (
	"context"
	"net/http"
	"slices"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/github"
	"github.com/nightbump/nightbump/internal/github/resource"
	"github.com/nightbump/nightbump/internal/results"
)

// CancelRuns asks each of a bump's runs that has not ended to stop, and returns those.
func (a *Activities) CancelRuns(ctx context.Context, own bump.Ownership) ([]resource.Run, error) {
	send := a.GitHub.Cancel
	if own.Force {
		send = a.GitHub.ForceCancel
	}
	var cancelled []resource.Run
	cancel := func(run resource.Run) error {
		if run.Ended || run.ID == own.Spare {
			return nil
		}
		cancelled = append(cancelled, run)
		a.Log.Info("cancelling a run", "pr", own.PR, "run", run.ID, "forced", own.Force)
		return send(ctx, run.ID)
	}
	// The known runs go first, latest first, as the lists may be slow or down.
	for _, id := range slices.Backward(own.RunIDs) {
		run, err := a.GitHub.Run(ctx, id)
		if err == nil {
			err = cancel(run)
		}
		if err != nil && github.Status(err) != http.StatusNotFound {
			return nil, err
		}
	}
	if own.Contract.SmokeWorkflow == "" {
		own.Contract = a.Target.UsualContract()
	}
	workflows := []string{own.Contract.SmokeWorkflow, own.Contract.SweepWorkflow}
	if own.Branch == "" {
		workflows = workflows[:1]
	}
	for _, workflow := range workflows {
		runs, err := a.GitHub.RunsSince(ctx, workflow, own.Since.Add(-clockSkew), func(run resource.Run) bool {
			return (own.Dispatched(run, a.GitHub.Login) || own.Triggered(run)) && !slices.Contains(own.RunIDs, run.ID)
		})
		for _, run := range runs {
			if err == nil {
				err = cancel(run)
			}
		}
		if err != nil {
			return nil, err
		}
	}
	return cancelled, nil
}

// Runners returns the machines on which runs still have a job.
func (a *Activities) Runners(ctx context.Context, runs []results.Run) (runners []string, err error) {
	for _, run := range runs {
		jobs, err := a.GitHub.Jobs(ctx, run.ID)
		if err != nil {
			return nil, err
		}
		for _, job := range jobs {
			if job.Running && job.Runner != "" {
				runners = append(runners, job.Runner)
			}
		}
	}
	slices.Sort(runners)
	return slices.Compact(runners), nil
}
