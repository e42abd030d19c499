package workflows

import (
	"slices"

	"go.temporal.io/sdk/workflow"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/github/resource"
	"github.com/nightbump/nightbump/internal/results"
)

// stopRuns cancels the bump's runs and sees them end. It notes in the outcome those that would not.
func (b *bumpState) stopRuns(ctx workflow.Context, outcome *bump.Outcome) error {
	if b.Spec.ChecksOnly {
		return nil // the checks are the repository's runs, not the bump's
	}
	running, err := b.cancelAll(ctx, false)
	// Forcing skips the steps that free the nodes, so it is opt-in, and comes last.
	if err == nil && len(running) > 0 && b.Settings.Bot.ForceCancel {
		running, err = b.cancelAll(ctx, true)
	}
	if err != nil {
		return err
	}
	if b.Trial.Permitted {
		b.Abandoned++
	}
	b.chargeUncollectedRun(ctx)
	if len(running) == 0 {
		return nil
	}
	for _, run := range running {
		outcome.StillRunning = append(outcome.StillRunning, linkTo(run))
	}
	b.Cancelled = slices.DeleteFunc(b.Cancelled, func(run results.Run) bool { return slices.Contains(outcome.StillRunning, run) })
	outcome.Runners, err = ask(ctx, do.Runners, outcome.StillRunning)
	return b.unlessRefused(ctx, err)
}

// cancelAll also waits for any run that may not be listed yet. It returns the runs that outlast timing.cancel.
func (b *bumpState) cancelAll(ctx workflow.Context, force bool) ([]resource.Run, error) {
	deadline := workflow.Now(ctx).Add(b.Settings.Timing.Cancel)
	for pause := b.newBackoff(); ; {
		now, own := workflow.Now(ctx), b.ownership(ctx)
		own.Force = force
		running, err := ask(b.onUrgentQueue(ctx), do.CancelRuns, own)
		if err != nil {
			return nil, err
		}
		for _, run := range running {
			b.recordCancelled(run)
		}
		// The fleet's poll must learn that the bump has seen the close, or it would keep signalling it.
		summary := b.summary(ctx, bump.Working)
		summary.Watch = b.watch(bump.ObserveInput{})
		b.tellFleet(ctx, summary)
		if !now.Before(b.noRunDeadline()) && (len(running) == 0 || !now.Before(deadline)) {
			return running, nil
		}
		next := deadline
		if len(running) == 0 {
			next = b.noRunDeadline()
		}
		if err := pause.sleep(ctx, next); err != nil {
			return nil, err
		}
	}
}

// chargeUncollectedRun charges what a run took whose results will never be read, and releases its permit.
func (r *runs) chargeUncollectedRun(ctx workflow.Context) {
	defer r.releasePermit()
	t := r.Trial
	switch {
	case !t.Permitted || t.Wait.Reason == bump.WaitPreemption: // charged already
	case t.RunID == 0:
		r.setActualCost(0)
	default:
		input := bump.GPUHoursInput{RunID: t.RunID, After: t.Attempt, Expected: t.Plan.Expected}
		if hours, err := ask(withAttempts(ctx, retryShort), do.GPUHours, input); err == nil {
			r.setActualCost(hours)
		} else {
			workflow.GetLogger(ctx).Warn("could not read what a run took, so its estimate stands", "run", t.RunID, "error", messageOf(err))
		}
	}
}

// recordCancelled reports whether the run was not yet known to be cancelled.
func (r *runs) recordCancelled(run resource.Run) bool {
	if slices.Contains(r.Cancelled, linkTo(run)) {
		return false
	}
	r.Cancelled = append(r.Cancelled, linkTo(run))
	return true
}

func linkTo(run resource.Run) results.Run {
	return results.Run{ID: run.ID, Attempt: run.Attempt, URL: run.URL}
}

func (b *bumpState) ownership(ctx workflow.Context) bump.Ownership {
	// Older runs are known by their IDs, so the search need not go back further.
	since := workflow.Now(ctx).Add(-b.Settings.Timing.Run)
	if since.Before(b.Pull.Created) {
		since = b.Pull.Created
	}
	return bump.Ownership{
		PR: b.Pull.Number, Contract: b.Spec.Contract, Branch: b.Spec.Branch,
		Commits: b.Commits, RunPrefix: b.runPrefix(), RunIDs: b.RunIDs, Since: since,
	}
}
