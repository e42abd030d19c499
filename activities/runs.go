package activities

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/files/input"
	"github.com/nightbump/nightbump/internal/github"
	"github.com/nightbump/nightbump/internal/github/resource"
)

// clockSkew is how far behind ours GitHub's clock may be.
const clockSkew = 10 * time.Minute

// Dispatch starts a run of the smoke workflow, unless one of its name is
// listed. Lists lag, so Temporal must not retry it: after an error that allows
// a retry, the run may exist, and the workflow looks for it first.
func (a *Activities) Dispatch(ctx context.Context, dispatch bump.DispatchInput) (bump.DispatchResult, error) {
	id, err := a.FindRun(ctx, dispatch)
	if id != 0 {
		return bump.DispatchResult{RunID: id}, nil
	}
	if err == nil {
		err = a.checkPermit(ctx)
	}
	unsent := err != nil
	if !unsent {
		id, err = a.GitHub.Dispatch(ctx, dispatch.Contract.SmokeWorkflow, a.Target.DispatchInputs(dispatch))
		_, limited := errors.AsType[*github.RateLimitError](err)
		unsent = limited || refused(err) || github.Status(err) == http.StatusUnauthorized
	}
	inDoubt := a.doubt(refused(err), "GitHub refuses the dispatch "+dispatch.Name) != nil
	switch {
	case isHeld(err):
		return bump.DispatchResult{}, err
	case refused(err) && !inDoubt:
		return bump.DispatchResult{}, input.Errorf("GitHub refused to start %s: %v", dispatch.Contract.SmokeWorkflow, err)
	case unsent:
		a.Log.Warn("could not dispatch a run yet", "name", dispatch.Name, "error", err)
		return bump.DispatchResult{Unsent: true}, nil
	case err == nil:
		a.Log.Info("dispatched a run", "name", dispatch.Name, "command", dispatch.Command)
	}
	// A run that cannot be read yet is as good as unlisted.
	if id != 0 {
		if _, err := a.GitHub.Run(ctx, id); err != nil {
			id = 0
		}
	}
	return bump.DispatchResult{RunID: id}, err
}

// FindRun returns the first run that a dispatch started, or 0.
func (a *Activities) FindRun(ctx context.Context, dispatch bump.DispatchInput) (int64, error) {
	runs, err := a.GitHub.RunsSince(ctx, dispatch.Contract.SmokeWorkflow, dispatch.Since.Add(-clockSkew), func(run resource.Run) bool {
		return dispatch.Started(run, a.GitHub.Login)
	})
	if err != nil || len(runs) == 0 {
		return 0, err
	}
	return runs[len(runs)-1].ID, nil
}

// Rerun starts the jobs of an attempt that did not succeed, unless a later attempt exists.
func (a *Activities) Rerun(ctx context.Context, rerun bump.RerunInput) error {
	run, err := a.GitHub.Run(ctx, rerun.RunID)
	if err != nil || run.Attempt > rerun.Attempt || !run.Ended {
		return err
	}
	if err := a.checkPermit(ctx); err != nil {
		return err
	}
	a.Log.Info("running the failed jobs again", "run", run.ID)
	return a.GitHub.RerunFailed(ctx, run.ID)
}

// FindSweep tells the sweep of a commit from the no-op runs around it.
func (a *Activities) FindSweep(ctx context.Context, search bump.SweepSearch) (start bump.SweepStart, err error) {
	own := bump.Ownership{Branch: search.Branch}
	runs, err := a.GitHub.RunsSince(ctx, search.Workflow, search.Since.Add(-clockSkew), own.Triggered)
	if err != nil {
		return start, err
	}
	for _, run := range runs {
		if run.ID <= search.After || run.Head != search.Head.SHA || run.Conclusion == resource.Skipped {
			continue
		}
		jobs, err := a.GitHub.Jobs(ctx, run.ID)
		planned, _ := a.Target.Planned(jobs)
		switch {
		case err != nil:
			return start, err
		case planned:
			return bump.SweepStart{Started: run.ID}, nil
		case !run.Ended:
			start.Pending = true
		case start.Rejected == 0 && len(bump.FailedJobs(jobs)) > 0:
			start.Rejected = run.ID
		}
	}
	tip, err := a.mainTip(ctx)
	start.MainMoved = tip != search.Head.Synced
	return start, err
}
