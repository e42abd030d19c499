package workflows

import (
	"slices"

	"go.temporal.io/sdk/workflow"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/github/resource"
	"github.com/nightbump/nightbump/internal/results"
)

// stuck is what would not end.
type stuck struct {
	runs    []results.Run
	runners []string
}

// stopRuns cancels the bump's runs and sees them end.
func (b *bumpState) stopRuns(ctx workflow.Context) (left stuck, err error) {
	running, err := b.cancelAll(ctx, false)
	// Forcing skips the steps that free the nodes, so it is opt-in, and comes last.
	if err == nil && len(running) > 0 && b.Settings.Bot.ForceCancel {
		running, err = b.cancelAll(ctx, true)
	}
	if err != nil {
		return left, err
	}
	if b.Trial.Permitted {
		b.Abandoned++
	}
	if b.account(ctx); len(running) == 0 {
		return left, nil
	}
	for _, run := range running {
		left.runs = append(left.runs, link(run))
	}
	b.Cancelled = slices.DeleteFunc(b.Cancelled, func(run results.Run) bool { return slices.Contains(left.runs, run) })
	left.runners, err = ask(ctx, do.Runners, left.runs)
	return left, err
}

// cancelAll waits out any run that may not be listed yet, and returns those that outlast the deadline.
func (b *bumpState) cancelAll(ctx workflow.Context, force bool) ([]resource.Run, error) {
	deadline := workflow.Now(ctx).Add(b.Settings.Timing.Cancel)
	for pace := b.pacer(); ; {
		now, own := workflow.Now(ctx), b.ownership(ctx)
		own.Force = force
		running, err := ask(b.urgently(ctx), do.CancelRuns, own)
		if err != nil {
			return nil, err
		}
		for _, run := range running {
			b.noteCancelled(run)
		}
		// It watches no longer, but must not be taken for one that has missed its close.
		summary := b.summary(ctx, bump.Working)
		summary.Watch.Seen = bump.Observation{Pull: b.Pull}.Fingerprint(b.Settings.Bot)
		b.tell(ctx, summary)
		if !now.Before(b.Unlisted) && (len(running) == 0 || !now.Before(deadline)) {
			return running, nil
		}
		next := deadline
		if len(running) == 0 {
			next = b.Unlisted
		}
		if err := pace.wait(ctx, next); err != nil {
			return nil, err
		}
	}
}

// account charges what a run took that will never be collected, and frees its clusters.
func (b *bumpState) account(ctx workflow.Context) {
	defer b.release()
	t := b.Trial
	switch {
	case !t.Permitted || t.Wait.Reason == bump.WaitPreemption: // it is charged already
	case t.RunID == 0:
		b.settle(0)
	default:
		// Failing that, the estimate stands.
		if hours, err := ask(withAttempts(ctx, retryShort), do.GPUHours, bump.GPUHoursInput{RunID: t.RunID, After: t.Attempt, Expected: t.Plan.Expected}); err == nil {
			b.settle(hours)
		}
	}
}

// noteCancelled reports whether the run is news.
func (b *bumpState) noteCancelled(run resource.Run) bool {
	if slices.Contains(b.Cancelled, link(run)) {
		return false
	}
	b.Cancelled = append(b.Cancelled, link(run))
	return true
}

func link(run resource.Run) results.Run {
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
