package workflows

import (
	"errors"
	"slices"

	"go.temporal.io/sdk/workflow"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/github"
	"github.com/nightbump/nightbump/internal/report"
	"github.com/nightbump/nightbump/internal/results"
)

// ending is an outcome on its way out of a step. One with no name is a bump
// that had nothing to do.
type ending report.Outcome

func (e *ending) Error() string { return string(e.Name) + ": " + e.Detail }

func neverStarted(run string) error {
	return &ending{Name: report.Deferred, Reason: report.ReasonRunNeverStarted, Detail: run}
}

// conclude does what an ending calls for, and reports whether it leaves the
// pull request open for people.
func (b *ledger) conclude(ctx workflow.Context, reason error) (open bool, err error) {
	var end *ending
	expected := errors.As(reason, &end)
	if b.Pull.Number == 0 {
		if len(b.Commits) > 0 {
			_, err = ask(ctx, do.DeleteBranch, b.ownership(ctx))
		}
		if expected {
			return false, err
		}
		return false, errors.Join(reason, err)
	}
	if !expected {
		end = &ending{Name: report.Deferred, Reason: report.ReasonError, Detail: cause(reason)}
	}
	// People win: a step may have failed just because one of them had acted.
	if end.Name != report.ClosedByMaintainer && end.Name != bump.Merged {
		if _, err := b.observe(ctx, 0); !errors.As(err, &end) && b.Outcome != "" {
			// What has been handed over is theirs to close.
			return false, reason
		}
	}

	switch outcome := report.Outcome(*end); outcome.Name {
	case bump.Merged:
		if b.Outcome == "" {
			err = b.note(ctx, report.Event{Kind: report.Ended, Conclusion: string(bump.Merged)})
		}
		b.Outcome = bump.Merged
		return false, err
	case report.HandedOff:
		return true, b.announce(ctx, outcome)
	case report.ClosedByMaintainer:
		return false, b.cleanUpAfterClose(ctx, outcome)
	case report.Regressed:
		return true, b.leaveAsDraft(ctx, outcome)
	default:
		if outcome.StillRunning, err = b.stopRuns(ctx); err != nil {
			return false, err
		}
		// Runs can take long to stop.
		if _, err := b.observe(ctx, 0); errors.As(err, &end) {
			return b.conclude(ctx, end)
		}
		return false, b.withdraw(ctx, outcome)
	}
}

func (b *ledger) cleanUpAfterClose(ctx workflow.Context, outcome report.Outcome) (err error) {
	if outcome.StillRunning, err = b.stopRuns(ctx); err != nil {
		return err
	}
	if outcome.BranchDeleted, err = ask(ctx, do.DeleteBranch, b.ownership(ctx)); err != nil {
		return err
	}
	if outcome.Actor, err = ask(ctx, do.ClosedBy, b.Pull.Number); err != nil {
		return err
	}
	return b.announce(ctx, outcome)
}

// leaveAsDraft takes the label off, so that a person's push starts no sweep unasked.
func (b *ledger) leaveAsDraft(ctx workflow.Context, outcome report.Outcome) error {
	if err := act(ctx, do.SetDraft, bump.Draft{PR: b.Pull.Number, Draft: true}); err != nil {
		return err
	}
	if err := b.setSweepLabel(ctx, false); err != nil {
		return err
	}
	return b.announce(ctx, outcome)
}

// withdraw closes the pull request. The outcome comes first: its marker is what
// makes the close ours.
func (b *ledger) withdraw(ctx workflow.Context, outcome report.Outcome) error {
	if err := b.leaveAsDraft(ctx, outcome); err != nil {
		return err
	}
	if err := act(ctx, do.ClosePull, b.Pull.Number); err != nil {
		return err
	}
	_, err := ask(ctx, do.DeleteBranch, b.ownership(ctx))
	return err
}

// stopRuns cancels the bump's runs and sees them end, waiting out any that may
// not be listed yet. It returns those that would not end.
func (b *ledger) stopRuns(ctx workflow.Context) ([]results.Run, error) {
	b.tell(ctx, bump.Working, bump.Target{PR: b.Pull.Number}, "")
	deadline := workflow.Now(ctx).Add(b.Settings.Timing.Cancel)
	for pace := b.pacer(); ; {
		now := workflow.Now(ctx)
		running, err := ask(ctx, do.CancelRuns, b.ownership(ctx))
		if err != nil {
			return nil, err
		}
		b.noteCancelled(running)
		if !now.Before(b.Unlisted) && (len(running) == 0 || !now.Before(deadline)) {
			var stuck []results.Run
			for _, run := range running {
				stuck = append(stuck, link(run))
			}
			b.Cancelled = slices.DeleteFunc(b.Cancelled, func(run results.Run) bool { return slices.Contains(stuck, run) })
			return stuck, nil
		}
		if err := pace.wait(ctx); err != nil {
			return nil, err
		}
	}
}

func (b *ledger) noteCancelled(runs []github.Run) {
	for _, run := range runs {
		if !slices.Contains(b.Cancelled, link(run)) {
			b.Cancelled = append(b.Cancelled, link(run))
		}
	}
}

func link(run github.Run) results.Run {
	return results.Run{ID: run.ID, Attempt: run.Attempt, URL: run.URL}
}

func (b *ledger) ownership(ctx workflow.Context) bump.Ownership {
	// Older runs are known by their IDs, so the search need not go back further.
	since := workflow.Now(ctx).Add(-b.Settings.Timing.Run)
	if since.Before(b.Started) {
		since = b.Started
	}
	return bump.Ownership{
		PR: b.Pull.Number, Contract: b.Spec.Contract, Branch: b.Spec.Branch,
		Commits: b.Commits, RunNames: b.RunNames, RunIDs: b.RunIDs, Since: since,
	}
}

// announce closes the timeline and posts the outcome.
func (b *ledger) announce(ctx workflow.Context, outcome report.Outcome) error {
	outcome.Runs, outcome.Cancelled = b.Measured, b.Cancelled
	if err := b.note(ctx, report.Event{Kind: report.Ended, Conclusion: string(outcome.Name)}); err != nil {
		return err
	}
	err := act(ctx, do.PostOutcome, bump.Outcome{
		PR: b.Pull.Number, Bump: b.Spec.Bump, Outcome: outcome, PostReuse: b.Settings.Bot.PostReuseCommand,
	})
	if err == nil {
		b.Outcome = outcome.Name
	}
	return err
}
