package workflows

import (
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/nightbump/nightbump/internal/bump"
)

const (
	// maxSweepStarts bounds how often main may move before the sweep has started.
	maxSweepStarts = 20
	// maxBlankStarts bounds how often the label is tried on one head. The no-op runs
	// of a push share the sweep's concurrency group, so a late no-op cancels the sweep.
	maxBlankStarts = 3
)

// startSweep starts the full sweep by its label, and parks on the run that
// sweeps the head or refused to. A label on a conflicted or unsynced head starts
// nothing, or a green no-op, so this starts over whenever main has moved in between.
func (b *bumpState) startSweep(ctx workflow.Context) error {
	for starts, blanks := 0, 0; starts < maxSweepStarts && blanks < maxBlankStarts; starts++ {
		if _, err := b.observe(ctx, bump.ObserveInput{}); err != nil {
			return err
		}
		before := b.Head
		altered, err := b.mergeMain(ctx, bump.CommitSync)
		if err != nil {
			return err
		}
		if altered != "" {
			b.setActualCost(0)
			return b.revalidate(ctx, altered)
		}
		if before.HasChangelogEntry && b.Head.SHA != before.SHA && starts > 0 {
			b.recordEvent(ctx, bump.Event{Kind: bump.EventSweepRetried, Stage: bump.Sweep})
		}
		if mergeable, err := b.awaitMergeable(ctx); err != nil {
			return err
		} else if !mergeable {
			continue
		}
		switch start, err := b.addSweepLabel(ctx); {
		case err != nil:
			return err
		case start.Started != 0:
			b.parkOn(ctx, start.Started)
			return nil
		case start.Pending:
			return neverStarted(b.Spec.Contract.SweepWorkflow)
		case start.MainMoved:
		case start.Rejected != 0:
			b.parkOn(ctx, start.Rejected)
			return nil
		default:
			blanks++
		}
	}
	return neverStarted(b.Spec.Contract.SweepWorkflow)
}

func (b *bumpState) awaitMergeable(ctx workflow.Context) (mergeable bool, err error) {
	deadline := workflow.Now(ctx).Add(b.Settings.Timing.RunAppear)
	_, err = b.pollUntil(ctx, deadline, bump.ObserveInput{Main: true}, func(seen bump.Observation) (bool, error) {
		known := seen.Pull.Head == b.Head.SHA && seen.Pull.Mergeable != nil
		mergeable = known && *seen.Pull.Mergeable
		// A head that holds main's tip cannot conflict, so such an answer is from before the push.
		stale := !mergeable && seen.Main == b.Head.Synced
		return known && !stale, nil
	})
	return mergeable, err
}

func (b *bumpState) addSweepLabel(ctx workflow.Context) (bump.SweepStart, error) {
	b.keepSweepStartable(b.Settings.Bot.SweepLabel)
	if !b.Spec.Contract.DraftsSweep {
		if err := act(ctx, do.SetDraft, bump.DraftInput{PR: b.Pull.Number, Draft: false}); err != nil {
			return bump.SweepStart{}, err
		}
	}
	var lastKnownRun int64
	for _, id := range b.RunIDs {
		lastKnownRun = max(lastKnownRun, id)
	}
	search := b.sweepSearch(workflow.Now(ctx), lastKnownRun)
	err := act(ctx, do.SetLabels, bump.Labels{PR: b.Pull.Number, On: []string{b.Settings.Bot.SweepLabel}, StartsRun: true})
	b.expectRun(ctx)
	if err != nil {
		return bump.SweepStart{}, err
	}
	return b.awaitSweep(ctx, search)
}

// removeSweepLabel keeps the next push from starting a sweep.
func (b *bumpState) removeSweepLabel(ctx workflow.Context) error {
	return act(ctx, do.SetLabels, bump.Labels{PR: b.Pull.Number, Off: []string{b.Settings.Bot.SweepLabel}})
}

// backToDraft takes the sweep label off too, so that a person's push starts no sweep unasked.
func (b *bumpState) backToDraft(ctx workflow.Context) error {
	if b.Spec.ChecksOnly {
		return nil
	}
	if err := b.setDraft(ctx, true); err != nil {
		return err
	}
	return b.publish(ctx, post{Labels: &bump.Labels{PR: b.Pull.Number, Off: []string{b.Settings.Bot.SweepLabel}}})
}

// leaveSweep makes the branch safe to push to, if it has been swept.
func (b *bumpState) leaveSweep(ctx workflow.Context) error {
	if _, err := b.observe(ctx, bump.ObserveInput{}); err != nil || !b.Head.HasChangelogEntry {
		return err
	}
	if err := b.setDraft(ctx, true); err != nil {
		return err
	}
	return b.removeSweepLabel(ctx)
}

func (b *bumpState) sweepSearch(since time.Time, after int64) bump.SweepSearch {
	return bump.SweepSearch{Workflow: b.Spec.Contract.SweepWorkflow, Branch: b.Spec.Branch, Head: b.Head, Since: since, After: after}
}

// awaitSweep waits for a run to plan its jobs, until it is clear that none will.
func (b *bumpState) awaitSweep(ctx workflow.Context, search bump.SweepSearch) (start bump.SweepStart, err error) {
	b.expectRun(ctx)
	_, err = b.pollUntil(ctx, b.runDeadline(ctx), bump.ObserveInput{}, func(bump.Observation) (bool, error) {
		allListed := !workflow.Now(ctx).Before(b.noRunDeadline())
		if start, err = ask(ctx, do.FindSweep, search); err != nil {
			return false, err
		}
		// Once a run was rejected because main moved, any run still unlisted will be rejected too.
		hopeless := allListed || start.Rejected != 0 && start.MainMoved
		return start.Started != 0 || hopeless && !start.Pending, nil
	})
	if start.Started != 0 {
		b.AppearDeadline = time.Time{}
	}
	return start, err
}
