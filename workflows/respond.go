package workflows

import (
	"go.temporal.io/sdk/workflow"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/engine/launch"
	"github.com/nightbump/nightbump/internal/engine/triage"
	"github.com/nightbump/nightbump/internal/measure"
)

// mended is a repair that an older image will need as well.
type mended struct {
	Fingerprint string
	Class       triage.Class
	Edits       []launch.Edit
}

// respond answers a failed run with the cheapest remedy that comes to anything, or gives up.
func (b *bumpState) respond(ctx workflow.Context, measured bump.RunReport, failing measure.Selection) error {
	diagnosis := measured.Diagnosis
	end := bump.Outcome{Name: bump.Failed, Reason: bump.Fault(measured), Final: &measured.Assessment, Diagnosis: diagnosis}
	if bump.ClustersFault(diagnosis) {
		end.Name, end.Reason = bump.Deferred, bump.ReasonInfrastructure
	}
	b.blameCluster(ctx, failing, diagnosis)
	for _, remedy := range bump.Remedies(diagnosis, len(bump.Subjects(failing)) > 0, b.Attempts, b.Settings) {
		var begun bool
		var err error
		switch remedy {
		case bump.RemedyRerun:
			b.retry(diagnosis)
			return b.post(ctx, measured, bump.NextRerun)
		case bump.RemedyEdit:
			begun, err = b.repair(ctx, measured, failing, bump.FromSignature)
		case bump.RemedyCommand:
			begun, err = b.repair(ctx, measured, failing, bump.FromCommand)
		case bump.RemedyBisect:
			begun, err = b.bisect(ctx, measured, failing, end, nil)
		}
		if begun || err != nil {
			return err
		}
	}
	if bump.ImagesFault(diagnosis) {
		b.blame(ctx, failing, diagnosis)
	}
	if err := b.post(ctx, measured, bump.NextStop); err != nil {
		return err
	}
	return (*ending)(&end)
}

func (b *bumpState) retry(diagnosis triage.Diagnosis) {
	b.Attempts.Retried = append(b.Attempts.Retried, diagnosis.Fingerprint)
	b.planRerun()
}

// repair commits a repair, if there is one, and tries it on the failing point first.
func (b *bumpState) repair(ctx workflow.Context, measured bump.RunReport, failing measure.Selection, source bump.RepairSource) (bool, error) {
	diagnosis, failed := measured.Diagnosis, b.Spec.Bump
	head, err := b.mend(ctx, b.Head, bump.RepairInput{Source: source, Edits: diagnosis.Edits, Diagnosis: diagnosis})
	if err != nil || head == b.Head {
		return false, err
	}
	b.Attempts.Repaired = append(b.Attempts.Repaired, diagnosis.Fingerprint)
	b.Attempts.Repairs++
	if edits := bump.BackwardCompatibleEdits(diagnosis.Edits); source == bump.FromSignature && len(edits) > 0 {
		b.Mended = append(b.Mended, mended{diagnosis.Fingerprint, diagnosis.Class, edits})
	}
	measured.Next = bump.NextRepair
	if err := act(ctx, do.PostReport, bump.ReportPost{PR: b.Pull.Number, Bump: failed, Report: measured}); err != nil {
		return false, err
	}
	if err := b.leaveSweep(ctx); err != nil {
		return false, err
	}
	if err := b.push(ctx, head); err != nil {
		return false, err
	}
	if err := b.planRetest(ctx, failing); err != nil {
		return false, err
	}
	return true, b.describe(ctx)
}

// planRetest tries what has failed before by itself first, where that can save a larger run.
func (b *bumpState) planRetest(ctx workflow.Context, failing measure.Selection) (err error) {
	var plans []measure.Dispatch
	if len(bump.Subjects(failing)) > 0 {
		// The config may no longer have that point.
		if plans, err = ask(ctx, do.PlanRemeasure, bump.RemeasureInput{Commit: b.Head.SHA, Failing: failing}); err != nil && !isPermanent(err) {
			return err
		}
	}
	if len(plans) > 0 && (b.Smoke != nil || bump.WorthRetest(plans[0].Expected, b.Spec.Smoke.Expected)) {
		b.plan(bump.Retest, plans[0])
	} else {
		b.Smoke = nil
		b.plan(bump.Smoke, b.Spec.Smoke)
	}
	return nil
}

// mend writes a repair's commit on top of another, which it returns where nothing changes.
func (b *bumpState) mend(ctx workflow.Context, head bump.Head, mend bump.RepairInput) (bump.Head, error) {
	mend.CommitInput = b.edit(ctx, bump.CommitRepair, head)
	if mend.Source == bump.FromCommand {
		ctx = workflow.WithStartToCloseTimeout(withAttempts(ctx, retryShort), activityTimeout+b.Settings.RepairTimeout)
	}
	made, err := ask(ctx, do.CommitRepair, mend)
	// A probe's repairs go when it does, so they are not told.
	told := b.Bisection == nil
	if made.Refusal != "" && told {
		b.Attempts.Refusals = append(b.Attempts.Refusals, made.Refusal)
		b.record(ctx, bump.Event{Kind: bump.EventUnrepaired, Detail: made.Refusal})
	}
	if err != nil || made.SHA == "" {
		return head, err
	}
	if told {
		b.record(ctx, bump.Event{Kind: bump.EventRepaired, Detail: made.SHA})
	}
	head.SHA, b.Spec.Repairs = made.SHA, append(b.Spec.Repairs, made.Repair)
	return head, nil
}

// leaveSweep makes the branch safe to push to: a draft, without the sweep label.
func (b *bumpState) leaveSweep(ctx workflow.Context) error {
	if _, err := b.observe(ctx, bump.ObserveInput{}); err != nil || !b.Head.Logged {
		return err
	}
	return b.toDraft(ctx)
}

// blame tells the other families of an image that this one could not get past.
func (b *bumpState) blame(ctx workflow.Context, failing measure.Selection, diagnosis triage.Diagnosis) {
	for _, subject := range bump.Subjects(failing) {
		// With a person's edits on the branch, the fault may be theirs.
		if move, moved := bump.MoveOf(b.Change, subject.Key); moved && !b.Foreign {
			b.Failed = failing
			b.learn(ctx, bump.Blame(failing, move.To, move.Digest, diagnosis))
		}
	}
}

func (b *bumpState) blameCluster(ctx workflow.Context, failing measure.Selection, diagnosis triage.Diagnosis) {
	if subjects := bump.Subjects(failing); len(subjects) > 0 && bump.ClustersFault(diagnosis) {
		lesson := subjects[0].Lesson(bump.ClusterFault, "", "")
		lesson.Cause = diagnosis.Signature
		b.learn(ctx, lesson)
	}
}
