package workflows

import (
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/nightbump/nightbump/internal/bump"
)

const (
	// maxSweepStarts bounds how often main may move before the sweep has started.
	maxSweepStarts = 20
	// maxBlankStarts bounds how often the label is tried on one head. The no-op
	// runs of a push share the sweep's concurrency group, so a late one cancels it.
	maxBlankStarts = 3
)

// startSweep finds the run that sweeps the head, or that refused to. A label
// on a conflicted or unsynced head starts nothing, or a green no-op, so it
// starts over whenever main has moved in between.
func (b *bumpState) startSweep(ctx workflow.Context) error {
	for starts, blanks := 0, 0; starts < maxSweepStarts && blanks < maxBlankStarts; starts++ {
		if _, err := b.observe(ctx, bump.ObserveInput{}); err != nil {
			return err
		}
		logged, before := b.Head.Logged, b.Head.SHA
		altered, err := b.sync(ctx, bump.CommitSync)
		if err != nil {
			return err
		}
		if altered != "" {
			b.settle(0)
			return b.revalidate(ctx, altered)
		}
		if logged && b.Head.SHA != before && starts > 0 {
			b.record(ctx, bump.Event{Kind: bump.EventSweepRetried, Stage: bump.Sweep})
		}
		if mergeable, err := b.awaitMergeable(ctx); err != nil {
			return err
		} else if !mergeable {
			continue
		}
		switch start, err := b.requestSweep(ctx); {
		case err != nil:
			return err
		case start.Started != 0:
			b.follow(start.Started)
			return nil
		case start.Pending:
			return neverStarted(b.Spec.Contract.SweepWorkflow)
		case start.MainMoved:
		case start.Rejected != 0:
			b.follow(start.Rejected)
			return nil
		default:
			blanks++
		}
	}
	return neverStarted(b.Spec.Contract.SweepWorkflow)
}

// sync pushes a head that holds main and the changelog entry, and says how
// main has altered what the bump measures, if it has.
func (b *bumpState) sync(ctx workflow.Context, kind bump.CommitKind) (altered string, err error) {
	// With the label on, the push itself would start a sweep.
	if kind != bump.CommitUpkeep && (b.Head.Logged || b.Pull.HasLabel(b.Settings.Bot.SweepLabel)) {
		if err := b.unlabel(ctx); err != nil {
			return "", err
		}
	}
	merge, err := ask(ctx, do.CommitMerge, b.edit(ctx, kind, b.Head))
	switch {
	case err != nil:
		return "", err
	case merge.Main.Superseded != "":
		return "", &ending{Name: bump.Superseded, Reason: bump.ReasonMainChanged, Detail: merge.Main.Superseded}
	case merge.Conflict != "":
		return "", &ending{Name: bump.Superseded, Reason: bump.ReasonConflict, Detail: merge.Conflict}
	}
	return merge.Main.Altered, b.push(ctx, merge.Head)
}

// revalidate starts over on a head that holds what main has altered.
func (b *bumpState) revalidate(ctx workflow.Context, altered string) error {
	b.record(ctx, bump.Event{Kind: bump.EventRestarted, Detail: altered})
	if err := b.reread(ctx, b.Head.SHA); err != nil {
		return err
	}
	return b.restart(ctx)
}

func (b *bumpState) awaitMergeable(ctx workflow.Context) (mergeable bool, err error) {
	_, err = b.until(ctx, workflow.Now(ctx).Add(b.Settings.Timing.RunAppear), bump.ObserveInput{}, func(seen bump.Observation) (bool, error) {
		known := seen.Pull.Head == b.Head.SHA && seen.Pull.Mergeable != nil
		mergeable = known && *seen.Pull.Mergeable
		return known, nil
	})
	return mergeable, err
}

func (b *bumpState) requestSweep(ctx workflow.Context) (bump.SweepStart, error) {
	if !b.Spec.Contract.DraftsSweep {
		if err := act(ctx, do.SetDraft, bump.DraftInput{PR: b.Pull.Number, Draft: false}); err != nil {
			return bump.SweepStart{}, err
		}
	}
	var known int64
	for _, id := range b.RunIDs {
		known = max(known, id)
	}
	search := b.sweepSearch(workflow.Now(ctx), known)
	err := act(ctx, do.SetLabels, bump.Labels{PR: b.Pull.Number, On: []string{b.Settings.Bot.SweepLabel}})
	if b.Unlisted = workflow.Now(ctx).Add(b.Settings.Timing.RunAppear); err != nil {
		return bump.SweepStart{}, err
	}
	return b.findSweep(ctx, search)
}

func (b *bumpState) sweepSearch(since time.Time, after int64) bump.SweepSearch {
	return bump.SweepSearch{Workflow: b.Spec.Contract.SweepWorkflow, Branch: b.Spec.Branch, Head: b.Head, Since: since, After: after}
}

// findSweep waits for a run to plan its jobs, until it is clear that none will.
func (b *bumpState) findSweep(ctx workflow.Context, search bump.SweepSearch) (start bump.SweepStart, err error) {
	b.Unlisted = workflow.Now(ctx).Add(b.Settings.Timing.RunAppear)
	_, err = b.until(ctx, workflow.Now(ctx).Add(b.Settings.Timing.Run), bump.ObserveInput{}, func(bump.Observation) (bool, error) {
		allListed := !workflow.Now(ctx).Before(b.Unlisted)
		if start, err = ask(ctx, do.FindSweep, search); err != nil {
			return false, err
		}
		// Once main has moved and one run was rejected for it, any still unlisted will be too.
		hopeless := allListed || start.Rejected != 0 && start.MainMoved
		return start.Started != 0 || hopeless && !start.Pending, nil
	})
	if start.Started != 0 {
		b.Unlisted = time.Time{}
	}
	return start, err
}
