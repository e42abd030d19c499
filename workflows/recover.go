package workflows

import (
	"go.temporal.io/sdk/workflow"

	"github.com/nightbump/nightbump/internal/bump"
)

// recover takes up a pull request whose workflow was lost, from what GitHub
// holds. Its runs and comments are found again by their names, so none repeats.
func (b *bumpState) recover(ctx workflow.Context) error {
	seen, err := ask(ctx, do.Observe, bump.ObserveInput{PR: b.Recover})
	if err != nil {
		return err
	}
	// From here on a close or a stop finds all that it needs, whatever else is down.
	b.Pull, b.Spec, b.Resent = seen.Pull, bump.BareSpec(b.Change, seen.Pull.Branch), true
	// A dispatch may have been in flight when the state was lost.
	b.Unlisted = workflow.Now(ctx).Add(b.Settings.Timing.RunAppear)
	b.tellWorking(ctx)
	past, err := ask(ctx, do.ReadPast, b.Recover)
	if err != nil {
		return err
	}
	b.Outcomes = past.Outcomes
	branch, err := ask(ctx, do.ReadBranch, bump.ReadBranchInput{Change: b.Change, Pull: seen.Pull, Preflight: b.Settings.Preflight})
	if err != nil {
		return err
	}
	b.Head, b.Commits, b.Foreign = branch.Head, branch.Ours, branch.Foreign != ""
	if err := b.respecify(ctx, branch.PrepareResult, seen.Pull.Open && branch.Skip == ""); err != nil {
		return err
	}
	// The label outranks an outcome from before people sent the bump back to work.
	resumed := past.Outcome != "" && !bump.Closes(past.Outcome) && seen.Pull.HasLabel(bump.LabelRunning)
	if b.Outcome, b.Step = past.Outcome, reviewing; resumed {
		b.Outcome, b.Commits = "", []string{b.Head.SHA}
	}
	b.record(ctx, bump.Event{Kind: bump.EventRecovered})
	switch {
	case !seen.Pull.Open:
		_, err := b.observe(ctx, bump.ObserveInput{})
		return err
	case past.ReopenedBy != "" && past.Outcome != bump.HandedOff:
		return &ending{Name: bump.HandedOff, Reason: bump.ReasonReopened, Actor: past.ReopenedBy}
	case bump.Closes(past.Outcome):
		b.Step = finished
		return b.close(ctx)
	case b.Outcome != "":
		b.Review.Since = workflow.Now(ctx)
		b.record(ctx, bump.Event{Kind: bump.EventEnded, Conclusion: string(past.Outcome)})
		return nil
	case b.Foreign && !resumed || branch.Skip != "":
		return &ending{Name: bump.HandedOff, Reason: bump.ReasonForeignCommit, Detail: branch.Foreign}
	}
	if b.Head.Logged {
		b.planSweep()
	} else {
		b.plan(bump.Smoke, b.Spec.Smoke)
	}
	if err := b.describe(ctx); err != nil {
		return err
	}
	return b.label(ctx, bump.Labels{On: b.Settings.Bot.Labels}, bump.LabelRunning)
}

// findOrphan returns the trial's run, if the lost workflow had started it.
func (b *bumpState) findOrphan(ctx workflow.Context) (int64, error) {
	if b.Trial.Stage != bump.Sweep {
		return ask(ctx, do.FindRun, b.dispatchOfTrial(b.Pull.Created))
	}
	if !b.Head.Logged {
		return 0, nil
	}
	search := b.sweepSearch(b.Pull.Created, 0)
	start, err := ask(ctx, do.FindSweep, search)
	if err == nil && start.Started == 0 && b.Pull.HasLabel(b.Settings.Bot.SweepLabel) {
		start, err = b.findSweep(ctx, search)
	}
	return start.Started, err
}

// adopt validates the branch as a person has left it.
func (b *bumpState) adopt(ctx workflow.Context) error {
	if _, err := b.stopRuns(ctx); err != nil {
		return err
	}
	// Not at the hand-off, as the maintainers' merge script pushes too, and then reuses the sweep.
	if err := act(ctx, do.Retract, b.outcome(bump.Outcome{Name: bump.Withdrawn, Reason: b.Reason, Detail: b.Detail})); err != nil {
		return err
	}
	b.Foreign = true // until the branch is known to be ours alone
	if err := b.reread(ctx, b.Pull.Head); err != nil {
		return err
	}
	b.Attempts.Repaired, b.Bisection = nil, nil
	return b.restart(ctx, b.Settings.Bot.HandOffLabel)
}

// reread takes the branch, as it stands at a commit, for the bump's change.
func (b *bumpState) reread(ctx workflow.Context, commit string) error {
	pull := b.Pull
	pull.Head = commit
	branch, err := ask(ctx, do.ReadBranch, bump.ReadBranchInput{Change: b.Change, Pull: pull, Preflight: b.Settings.Preflight})
	if err != nil {
		return err
	}
	if branch.Skip != "" {
		return &ending{Name: bump.Superseded, Reason: bump.ReasonMainChanged, Detail: branch.Skip}
	}
	if branch.Head.SHA != b.Head.SHA {
		b.Commits, b.Shown = []string{branch.Head.SHA}, 0
	}
	b.Head, b.Foreign = branch.Head, branch.Foreign != ""
	if err := b.respecify(ctx, branch.PrepareResult, true); err != nil {
		return err
	}
	return b.describe(ctx)
}

// restart validates from the smoke run on, and takes any of the labels off.
func (b *bumpState) restart(ctx workflow.Context, off ...string) error {
	b.Smoke, b.Doubt, b.Accepted, b.AcceptedBy = nil, nil, nil, ""
	b.resume()
	b.plan(bump.Smoke, b.Spec.Smoke)
	if err := act(ctx, do.SetDraft, bump.DraftInput{PR: b.Pull.Number, Draft: true}); err != nil {
		return err
	}
	return b.label(ctx, bump.Labels{Off: append(off, b.Settings.Bot.SweepLabel)}, bump.LabelRunning)
}

// resume takes the pull request back from people.
func (b *bumpState) resume() { b.Outcome, b.Reason, b.Detail, b.Review = "", "", "", review{} }
