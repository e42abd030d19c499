package workflows

import (
	"errors"
	"slices"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/results"
)

// ending is an outcome on its way out of a step. One with no name is a bump
// that had nothing to do.
type ending bump.Outcome

func (e *ending) Error() string { return string(e.Name) + ": " + e.Detail }

func isEnding(err error) bool {
	var end *ending
	return errors.As(err, &end)
}

func neverStarted(run string) error {
	return &ending{Name: bump.Deferred, Reason: bump.ReasonRunNeverStarted, Detail: run}
}

// conclude does what an ending calls for. It leaves the bump finished, or with people.
func (b *bumpState) conclude(ctx workflow.Context, reason error) error {
	var end *ending
	expected, withPeople := errors.As(reason, &end), b.Outcome != ""
	if b.Pull.Number == 0 {
		return b.abandon(ctx, reason)
	}
	if !expected {
		end = &ending{Name: bump.Deferred, Reason: bump.ReasonError, Detail: messageOf(reason)}
	}
	// People win: a step may have failed just because one of them had acted.
	if end.Name != bump.ClosedByMaintainer && end.Name != bump.Merged {
		_, err := b.observe(ctx, bump.ObserveInput{})
		switch {
		case errors.As(err, &end), expected:
		case b.Step == preparing: // the next discovery tries the recovery again
			b.Step = finished
			return reason
		case withPeople:
			return b.persevere(ctx, reason)
		}
	}
	if b.Bisection != nil && end.Name != bump.HandedOff {
		// The outcome is the candidate's, not that of the image being probed.
		b.Spec, b.Change = b.Bisection.Spec, b.Bisection.Spec.Change
	}
	b.Reserved, b.Doubt, b.Bisection, b.Step = nil, nil, nil, finished
	switch outcome := bump.Outcome(*end); outcome.Name {
	case bump.Merged:
		return b.acceptMerge(ctx)
	case bump.ClosedByMaintainer:
		return b.cleanUp(ctx, outcome)
	case bump.Validated:
		return b.handOver(ctx, outcome, bump.LabelReady)
	case bump.HandedOff:
		return b.handOver(ctx, outcome, bump.LabelDecision)
	case bump.Regressed:
		if err := b.toDraft(ctx); err != nil {
			return err
		}
		return b.handOver(ctx, outcome, bump.LabelDecision)
	default:
		return b.withdraw(ctx, outcome)
	}
}

// abandon ends a bump that has no pull request.
func (b *bumpState) abandon(ctx workflow.Context, reason error) (err error) {
	if b.Step = finished; len(b.Commits) > 0 {
		_, err = ask(ctx, do.DeleteBranch, b.ownership(ctx))
	}
	var end *ending
	switch stop := b.asked(bump.Stop); {
	case stop != nil && b.Recover == 0:
		b.Outcome, b.Reason, b.Detail = bump.ClosedByMaintainer, bump.ReasonStopped, stop.By
	case errors.As(reason, &end):
		b.Detail = end.Detail
	default:
		err = errors.Join(reason, err)
	}
	return err
}

// persevere keeps an error of ours from costing a pull request that is with people.
func (b *bumpState) persevere(ctx workflow.Context, reason error) error {
	if b.Step = reviewing; temporal.IsCanceledError(reason) {
		return nil
	}
	b.Inbox = slices.DeleteFunc(b.Inbox, func(c bump.Command) bool { return c.Verb != bump.Stop })
	workflow.GetLogger(ctx).Warn("could not keep a pull request current", "pr", b.Pull.Number, "error", messageOf(reason))
	return b.sleep(ctx, bump.Awaiting, bump.Wait{Reason: bump.WaitDecision, Detail: messageOf(reason), Since: b.Review.Since}, bump.ObserveInput{})
}

// acceptMerge cancels nothing: people may want the results of a run under way.
func (b *bumpState) acceptMerge(ctx workflow.Context) (err error) {
	if b.Outcome == "" {
		err = b.note(ctx, bump.Event{Kind: bump.EventEnded, Conclusion: string(bump.Merged)})
	}
	b.Outcome, b.Reason, b.Detail = bump.Merged, "", ""
	return errors.Join(err, b.label(ctx, bump.Labels{}, ""))
}

func (b *bumpState) handOver(ctx workflow.Context, outcome bump.Outcome, status string) error {
	if b.Settings.Bot.MentionOwners && outcome.Name != bump.HandedOff {
		outcome.Mention = b.Spec.Owners
	}
	if !b.Trial.Permitted {
		b.release()
	}
	b.Step, b.Review = reviewing, review{Since: workflow.Now(ctx)}
	if err := b.label(ctx, bump.Labels{}, status); err != nil {
		return err
	}
	return b.announce(ctx, outcome)
}

// cleanUp follows a person's close, or their command to stop.
func (b *bumpState) cleanUp(ctx workflow.Context, outcome bump.Outcome) (err error) {
	stuck, err := b.stopRuns(ctx)
	if err != nil {
		return err
	}
	outcome.StillRunning, outcome.Runners = stuck.runs, stuck.runners
	if outcome.Reason == bump.ReasonStopped {
		if err := b.announce(ctx, outcome); err != nil {
			return err
		}
		return b.close(ctx)
	}
	if err := b.label(ctx, bump.Labels{}, ""); err != nil {
		return err
	}
	if outcome.BranchDeleted, err = b.deleteBranch(ctx); err != nil {
		return err
	}
	if outcome.Actor, err = ask(ctx, do.ClosedBy, b.Pull.Number); err != nil {
		return err
	}
	return b.announce(ctx, outcome)
}

// withdraw closes the pull request. The outcome comes first: its marker is what
// makes the close ours.
func (b *bumpState) withdraw(ctx workflow.Context, outcome bump.Outcome) error {
	if err := b.retract(ctx, outcome.Reason, outcome.Detail); err != nil {
		return err
	}
	stuck, err := b.stopRuns(ctx)
	if err != nil {
		return err
	}
	outcome.StillRunning, outcome.Runners = stuck.runs, stuck.runners
	past, err := ask(ctx, do.ReadPast, b.Pull.Number)
	if err != nil {
		return err
	}
	// Runs can take long to stop.
	if _, err := b.observe(ctx, bump.ObserveInput{}); isEnding(err) {
		return b.conclude(ctx, err)
	}
	if err := b.toDraft(ctx); err != nil {
		return err
	}
	// What holds a person's work, or what they have reopened, is theirs to close.
	if b.Foreign || past.ReopenedBy != "" {
		outcome.Name = bump.HandedOff
		return b.handOver(ctx, outcome, bump.LabelDecision)
	}
	if err := b.announce(ctx, outcome); err != nil {
		return err
	}
	return b.close(ctx)
}

// toDraft takes the label off too, so that a person's push starts no sweep unasked.
func (b *bumpState) toDraft(ctx workflow.Context) error {
	if err := act(ctx, do.SetDraft, bump.DraftInput{PR: b.Pull.Number, Draft: true}); err != nil {
		return err
	}
	return b.unlabel(ctx)
}

func (b *bumpState) close(ctx workflow.Context) error {
	if err := b.label(ctx, bump.Labels{}, ""); err != nil {
		return err
	}
	if err := act(ctx, do.ClosePull, b.Pull.Number); err != nil {
		return err
	}
	_, err := b.deleteBranch(ctx)
	return err
}

func (b *bumpState) deleteBranch(ctx workflow.Context) (bool, error) {
	if b.Foreign || b.Pull.HasLabel(b.Settings.Bot.HandOffLabel) {
		return false, nil
	}
	return ask(ctx, do.DeleteBranch, b.ownership(ctx))
}

// announce closes the timeline and posts the outcome.
func (b *bumpState) announce(ctx workflow.Context, outcome bump.Outcome) error {
	if err := b.note(ctx, bump.Event{Kind: bump.EventEnded, Conclusion: string(outcome.Name)}); err != nil {
		return err
	}
	if err := act(ctx, do.PostOutcome, b.outcome(outcome)); err != nil {
		return err
	}
	b.Outcome, b.Reason, b.Detail = outcome.Name, outcome.Reason, outcome.Detail
	b.Outcomes++
	return nil
}

// outcome adds the account of the whole bump.
func (b *bumpState) outcome(outcome bump.Outcome) bump.OutcomePost {
	for _, run := range b.Runs {
		if run.Measured {
			// A run is named by its last attempt.
			outcome.Runs = append(slices.DeleteFunc(outcome.Runs, func(r results.Run) bool { return r.ID == run.ID }), run.Run)
		}
	}
	outcome.Cancelled, outcome.GPUHours = b.Cancelled, bump.Summary{Charges: b.Charges}.GPUHours()
	outcome.Repairs, outcome.Retries, outcome.Refusals = b.Attempts.Repairs, len(b.Attempts.Retried), b.Attempts.Refusals
	return bump.OutcomePost{PR: b.Pull.Number, Bump: b.Spec.Bump, Outcome: outcome, Earlier: b.Outcomes, PostReuse: b.Settings.Bot.PostReuseCommand}
}
