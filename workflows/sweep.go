package workflows

import (
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/github"
	"github.com/nightbump/nightbump/internal/report"
)

const (
	// maxSweepStarts bounds how often main may move before the sweep has started.
	maxSweepStarts = 20
	// maxBlankStarts bounds how often the label is tried on one head. The no-op
	// runs of a push share the sweep's concurrency group, so a late one cancels it.
	maxBlankStarts = 3
)

// startSweep returns the run that sweeps the head, or that refused to. A label
// on a conflicted or unsynced head starts nothing, or a green no-op, so it
// starts over whenever main has moved in between.
func (b *ledger) startSweep(ctx workflow.Context) (int64, error) {
	for starts, blanks := 0, 0; starts < maxSweepStarts && blanks < maxBlankStarts; starts++ {
		mergeable, err := b.syncHead(ctx)
		if err != nil {
			return 0, err
		}
		if !mergeable {
			continue
		}
		switch start, err := b.requestSweep(ctx); {
		case err != nil, start.Started != 0:
			return start.Started, err
		case start.Pending:
			return 0, neverStarted(b.Spec.Contract.SweepWorkflow)
		case start.MainMoved:
		case start.Rejected != 0:
			return start.Rejected, nil
		default:
			blanks++
		}
	}
	return 0, neverStarted(b.Spec.Contract.SweepWorkflow)
}

// syncHead pushes a head that holds main and the changelog entry, and reports
// whether GitHub finds it mergeable.
func (b *ledger) syncHead(ctx workflow.Context) (mergeable bool, err error) {
	if _, err := b.observe(ctx, 0); err != nil {
		return false, err
	}
	// With the label on, the push itself would start a sweep.
	if err := b.setSweepLabel(ctx, false); err != nil {
		return false, err
	}
	before, logged := b.head(), len(b.Commits) > 1
	commit, err := ask(ctx, do.CommitChangelog, bump.Edit{
		Spec: b.Spec, Date: workflow.Now(ctx), Pull: b.Pull, Head: before, Synced: b.Synced, Logged: logged,
	})
	if err != nil {
		return false, err
	}
	if commit.Superseded != "" {
		return false, &ending{Name: report.Superseded, Reason: report.ReasonMainChanged, Detail: commit.Superseded}
	}
	if err := b.push(ctx, commit); err != nil {
		return false, err
	}
	if logged && commit.SHA != before {
		if err := b.note(ctx, report.Event{Kind: report.SweepRetried, Stage: report.Sweep}); err != nil {
			return false, err
		}
	}
	_, err = b.until(ctx, workflow.Now(ctx).Add(b.Settings.Timing.RunAppear), func(pull github.Pull) (bool, error) {
		known := pull.Head == commit.SHA && pull.Mergeable != nil
		mergeable = known && *pull.Mergeable
		return known, nil
	})
	return mergeable, err
}

func (b *ledger) requestSweep(ctx workflow.Context) (bump.SweepStart, error) {
	if !b.Spec.Contract.DraftsSweep {
		if err := act(ctx, do.SetDraft, bump.Draft{PR: b.Pull.Number, Draft: false}); err != nil {
			return bump.SweepStart{}, err
		}
	}
	asked := workflow.Now(ctx)
	b.Unlisted = asked.Add(b.Settings.Timing.RunAppear)
	if err := b.setSweepLabel(ctx, true); err != nil {
		return bump.SweepStart{}, err
	}
	return b.findSweep(ctx, asked, 0)
}

// findSweep waits for a run after the given one to plan its jobs, until it is
// clear that none will.
func (b *ledger) findSweep(ctx workflow.Context, since time.Time, after int64) (start bump.SweepStart, err error) {
	search := bump.SweepSearch{
		Workflow: b.Spec.Contract.SweepWorkflow, Branch: b.Spec.Branch, Commit: b.head(), Synced: b.Synced, Since: since, After: after,
	}
	b.Unlisted = workflow.Now(ctx).Add(b.Settings.Timing.RunAppear)
	_, err = b.until(ctx, workflow.Now(ctx).Add(b.Settings.Timing.Run), func(github.Pull) (bool, error) {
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

func (b *ledger) setSweepLabel(ctx workflow.Context, on bool) error {
	return act(ctx, do.SetLabel, bump.Label{PR: b.Pull.Number, Name: b.Settings.Bot.SweepLabel, On: on})
}
