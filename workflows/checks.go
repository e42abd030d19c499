package workflows

import (
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/engine/triage"
)

// checking is the state of a bump that the repository's own checks prove, and no GPU run.
type checking struct {
	HeadSince time.Time `json:",omitzero"`  // when the head was pushed, which its checks' deadlines count from
	Announced string    `json:",omitempty"` // the head whose wait the timeline has
}

// awaitChecks waits until the repository's checks on the head have a verdict, and follows it.
func (b *bumpState) awaitChecks(ctx workflow.Context) error {
	watched := bump.ObserveInput{Checks: true, Main: true}
	seen, err := b.observe(ctx, watched)
	if err != nil {
		return err
	}
	// GitHub starts no workflow for a pull request that conflicts.
	if seen.Main != b.Head.Synced && (seen.Main != b.Review.Main || b.conflicted()) {
		head := b.Head.SHA
		if _, err := b.syncIfNeeded(ctx, false); err != nil || b.Head.SHA != head {
			return err
		}
		b.Review.Main = seen.Main
	}
	verdict := b.judgeChecks(ctx, seen)
	if verdict.Wait.Reason == "" {
		return b.followChecks(ctx, seen.Checks, verdict.Fault)
	}
	if b.Announced != b.Head.SHA {
		b.Announced = b.Head.SHA
		if err := b.postEvent(ctx, bump.Event{Kind: bump.EventChecking, Detail: b.Head.SHA}); err != nil {
			return err
		}
	}
	return b.wait(ctx, bump.Parked, verdict.Wait, watched)
}

func (b *bumpState) judgeChecks(ctx workflow.Context, seen bump.Observation) bump.CheckVerdict {
	if seen.Pull.Head != b.Head.SHA { // GitHub shows our push late, so these are an older commit's
		return bump.CheckVerdict{Wait: bump.Wait{Reason: bump.WaitFirstCheck, Since: b.HeadSince}}
	}
	return bump.JudgeChecks(seen.Checks, b.HeadSince, workflow.Now(ctx), b.Settings.Timing)
}

// followChecks pushes a repair for a failed check, or else hands the pull request to people.
func (b *bumpState) followChecks(ctx workflow.Context, checks bump.CheckTally, fault bump.Reason) (err error) {
	b.tellWorking(ctx)
	if err := b.verifyImages(ctx, bump.ReasonImageGone, bump.ReasonImageMoved); err != nil {
		return err
	}
	end := &ending{Name: bump.Checked, Reason: fault, Commit: b.Head.SHA, Checks: checks}
	if fault != "" {
		end.Name = bump.ChecksFailed
	}
	if fault != bump.ReasonChecksFailed {
		return end
	}
	if end.Diagnosis, err = ask(ctx, do.DiagnoseChecks, checks.Failed.First); err != nil {
		return err
	}
	if repaired, err := b.repairChecks(ctx, end.Diagnosis); repaired || err != nil {
		return err
	}
	return end
}

// repairChecks pushes the diagnosis's mechanical repair, if it has one. The push starts the checks again.
func (b *bumpState) repairChecks(ctx workflow.Context, diagnosis triage.Diagnosis) (repaired bool, err error) {
	if !bump.MayRepairChecks(diagnosis, b.Attempts, b.Settings) {
		return false, nil
	}
	repair := bump.RepairInput{Source: bump.FromSignature, Edits: diagnosis.Edits, Diagnosis: diagnosis}
	head, err := b.commitRepair(ctx, b.Head, repair)
	if err != nil || head == b.Head {
		return false, err
	}
	b.Attempts.Repaired = append(b.Attempts.Repaired, diagnosis.Fingerprint)
	b.Attempts.Repairs++
	if err := b.push(ctx, head); err != nil {
		return false, err
	}
	return true, b.updateDescription(ctx)
}

// recheck takes the pull request back from its reviewers, as its checks have changed their answer.
func (b *bumpState) recheck(ctx workflow.Context) error {
	if err := b.withdrawValidation(ctx, bump.ReasonChecksFailed, b.Head.SHA); err != nil {
		return err
	}
	return b.restart(ctx)
}

// recoverRepairs works out what the pre-flight found and repaired, which the
// repaired head no longer shows and the outcome must say.
func (b *bumpState) recoverRepairs(ctx workflow.Context) error {
	if b.Foreign || len(b.Commits) < 2 {
		return nil
	}
	// Any commit after the first may be a repair, and limits.repairs must hold across losses of state.
	b.Attempts.Repairs = len(b.Commits) - 1
	if b.Spec.Preflight == nil {
		return nil
	}
	bare, err := ask(ctx, do.Prepare, b.prepareInput(b.Change))
	if err == nil && bare.Spec.Preflight != nil {
		b.Spec.Repairs = bump.PreflightRepairs(*bare.Spec.Preflight, *b.Spec.Preflight)
		b.Spec.Preflight = bare.Spec.Preflight
	}
	return err
}

// dateHead dates a head that was read from GitHub. A person's clock may have set its commit's date.
func (b *bumpState) dateHead(ctx workflow.Context, committed time.Time) {
	switch now := workflow.Now(ctx); {
	case committed.After(now):
		b.HeadSince = now
	case committed.After(b.Pull.Created):
		b.HeadSince = committed
	default:
		b.HeadSince = b.Pull.Created
	}
}
