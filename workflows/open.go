package workflows

import (
	"cmp"
	"slices"

	"go.temporal.io/sdk/workflow"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/engine/triage"
	"github.com/nightbump/nightbump/internal/pin"
)

// prepare learns all that can be learnt without a write, and freezes the baseline.
func (b *bumpState) prepare(ctx workflow.Context) error {
	b.Started = workflow.Now(ctx)
	if b.Recover != 0 {
		return b.recover(ctx)
	}
	ctx = withAttempts(ctx, retryShort)
	prepared, err := ask(ctx, do.Prepare, b.proposal(b.Change))
	if err != nil {
		return err
	}
	if prepared.Skip != "" {
		return &ending{Detail: prepared.Skip}
	}
	b.Head.Synced, b.Spec = prepared.Base, prepared.Spec
	if err := b.respecify(ctx, prepared, true); err != nil {
		return err
	}
	b.Reserved, b.Step = []bump.Stage{bump.Smoke, bump.Sweep}, opening
	if b.Settings.DryRun {
		b.Step = rehearsed
	}
	return nil
}

func (b *bumpState) proposal(change pin.Change) bump.PrepareInput {
	return bump.PrepareInput{
		Change: change, BranchPrefix: b.Settings.Bot.BranchPrefix, Asked: b.AskedBy != "", Preflight: b.Settings.Preflight, Base: b.Head.Synced,
	}
}

// respecify takes on what is now to be edited and measured, and keeps what the bump has been through.
func (b *bumpState) respecify(ctx workflow.Context, prepared bump.PrepareResult, newBaseline bool) (err error) {
	spec, old := prepared.Spec, b.Spec
	spec.Branch, spec.EarlierPR = cmp.Or(old.Branch, spec.Branch), old.EarlierPR
	spec.Baseline, spec.Repairs, spec.Culprit = old.Baseline, old.Repairs, old.Culprit
	spec.AskedBy, spec.Overridden = b.AskedBy, b.Overridden
	if newBaseline {
		if spec.Baseline, err = ask(ctx, do.ReadBaseline, prepared.Published); err != nil {
			return err
		}
	}
	b.Spec, b.Change = spec, spec.Change
	return nil
}

// rest keeps a dry run's place, so that the queue shows what the limits would admit.
func (b *bumpState) rest(ctx workflow.Context) error {
	return b.sleep(ctx, bump.Parked, bump.Wait{Reason: bump.WaitDryRun, Since: b.Started}, bump.ObserveInput{})
}

func (b *bumpState) open(ctx workflow.Context) error {
	if err := b.pin(ctx, bump.CommitImage); err != nil {
		return err
	}
	// Were this cancelled halfway, a pull request could exist that nobody knows of.
	whole, _ := workflow.NewDisconnectedContext(ctx)
	var err error
	if b.Pull, err = ask(whole, do.OpenPull, b.Spec); err != nil {
		return err
	}
	b.Timeline = slices.Insert(b.Timeline, 0, bump.Event{At: workflow.Now(ctx), Kind: bump.EventOpened})
	b.tellWorking(ctx)
	if err := b.label(ctx, bump.Labels{On: b.Settings.Bot.Labels}, bump.LabelRunning); err != nil {
		return err
	}
	return b.planRetest(ctx, b.Suspect)
}

// pin pushes the spec's images over the default branch's files, with the
// repairs that are known to be needed before any run.
func (b *bumpState) pin(ctx workflow.Context, kind bump.CommitKind) error {
	b.Spec.Repairs = nil
	head, err := ask(ctx, do.CommitImage, b.edit(ctx, kind, b.Head))
	if err != nil {
		return err
	}
	var mends []bump.RepairInput
	if b.Spec.Preflight != nil {
		mends = append(mends, bump.RepairInput{Source: bump.FromPreflight, Edits: b.Spec.Preflight.Edits()})
	}
	remembered := b.Repairs
	if kind != bump.CommitImage {
		remembered = bump.BackwardCompatibleEdits(remembered)
	}
	mends = append(mends, bump.RepairInput{Source: bump.FromMemory, Edits: remembered})
	for _, earlier := range b.Mended {
		mends = append(mends, bump.RepairInput{Source: bump.FromSignature, Edits: earlier.Edits, Diagnosis: triage.Diagnosis{Class: earlier.Class}})
	}
	for _, mend := range mends {
		if len(mend.Edits) > 0 && len(b.Spec.Repairs) < b.Settings.Limits.Repairs {
			if head, err = b.mend(ctx, head, mend); err != nil {
				return err
			}
		}
	}
	// They count once, however often a bisection makes them again.
	if kind != bump.CommitProbe {
		b.Attempts.Repairs = max(b.Attempts.Repairs, len(b.Spec.Repairs))
	}
	return b.push(ctx, head)
}

func (b *bumpState) edit(ctx workflow.Context, kind bump.CommitKind, parent bump.Head) bump.CommitInput {
	return bump.CommitInput{Spec: b.Spec, Kind: kind, Date: workflow.Now(ctx), Head: parent, Pull: b.Pull, Foreign: b.Foreign}
}

// push claims the commit first, so that it is known as ours however the push ends.
func (b *bumpState) push(ctx workflow.Context, head bump.Head) error {
	before := b.Head
	if head.SHA == before.SHA {
		return nil
	}
	forgotten := min(max(len(b.Commits)+1-maxCommits, 0), b.Shown)
	b.Head, b.Commits, b.Shown = head, append(b.Commits[forgotten:], head.SHA), b.Shown-forgotten
	err := act(ctx, do.Push, bump.PushInput{Branch: b.Spec.Branch, To: head.SHA, Create: before.SHA == ""})
	if isPermanent(err) {
		b.Head = before
	}
	return err
}

// describe brings the title and the body in line with the diff.
func (b *bumpState) describe(ctx workflow.Context) (err error) {
	b.Spec.Title, err = ask(ctx, do.Describe, bump.DescribeInput{PR: b.Pull.Number, Bump: b.Spec.Bump})
	return err
}

// label makes a change of labels, and sets the status label with it.
func (b *bumpState) label(ctx workflow.Context, labels bump.Labels, status string) error {
	if b.Settings.Bot.StatusLabels {
		labels = labels.WithStatus(status)
	}
	if labels.PR = b.Pull.Number; len(labels.On)+len(labels.Off) == 0 {
		return nil
	}
	return act(ctx, do.SetLabels, labels)
}

// unlabel takes the sweep label off, without which a push starts no sweep.
func (b *bumpState) unlabel(ctx workflow.Context) error {
	return act(ctx, do.SetLabels, bump.Labels{PR: b.Pull.Number, Off: []string{b.Settings.Bot.SweepLabel}})
}
