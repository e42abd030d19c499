package workflows

import (
	"go.temporal.io/sdk/workflow"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/engine/launch"
	"github.com/nightbump/nightbump/internal/engine/triage"
	"github.com/nightbump/nightbump/internal/report"
	"github.com/nightbump/nightbump/internal/target/inferencex"
)

// mended is a repair that an older image will need as well.
type mended struct {
	Fingerprint string
	Class       triage.Class
	Edits       []launch.Edit
}

// respond answers a failed run with the cheapest remedy that comes to anything, or gives up.
func (b *ledger) respond(ctx workflow.Context, measured report.RunReport, failing inferencex.Selection) error {
	diagnosis := measured.Diagnosis
	end := report.Outcome{Name: report.Failed, Reason: bump.Fault(measured), Final: &measured.Assessment, Diagnosis: diagnosis}
	if bump.ClustersFault(diagnosis) {
		end.Name, end.Reason = report.Deferred, report.ReasonInfrastructure
	}
	b.blameCluster(ctx, failing, diagnosis)
	for _, remedy := range bump.Remedies(diagnosis, len(bump.Subjects(failing)) > 0, b.Attempts, b.Settings) {
		var begun bool
		var err error
		switch remedy {
		case bump.RemedyRerun:
			b.retry(diagnosis)
			return b.post(ctx, measured, report.NextRerun)
		case bump.RemedyEdit:
			begun, err = b.repair(ctx, measured, failing, report.FromSignature)
		case bump.RemedyCommand:
			begun, err = b.repair(ctx, measured, failing, report.FromCommand)
		case bump.RemedyBisect:
			begun, err = b.bisect(ctx, measured, failing, end, nil)
		}
		if begun || err != nil {
			return err
		}
	}
	if diagnosis.Class != triage.Infrastructure {
		b.blame(ctx, failing, diagnosis)
	}
	if err := b.post(ctx, measured, report.NextStop); err != nil {
		return err
	}
	return (*ending)(&end)
}

func (b *ledger) retry(diagnosis triage.Diagnosis) {
	b.Attempts.Retried = append(b.Attempts.Retried, diagnosis.Fingerprint)
	b.planRerun()
}

// repair commits a repair, if there is one, and tries it on the failing point first.
func (b *ledger) repair(ctx workflow.Context, measured report.RunReport, failing inferencex.Selection, source report.RepairSource) (bool, error) {
	diagnosis, failed := measured.Diagnosis, b.Spec.Bump
	head, err := b.mend(ctx, b.Head, bump.Mend{Source: source, Edits: diagnosis.Edits, Diagnosis: diagnosis})
	if err != nil || head == b.Head {
		return false, err
	}
	b.Attempts.Repaired = append(b.Attempts.Repaired, diagnosis.Fingerprint)
	b.Attempts.Repairs++
	if edits := bump.Timeless(diagnosis.Edits); source == report.FromSignature && len(edits) > 0 {
		b.Mended = append(b.Mended, mended{diagnosis.Fingerprint, diagnosis.Class, edits})
	}
	measured.Next = report.NextRepair
	if err := act(ctx, do.PostReport, bump.RunReport{PR: b.Pull.Number, Bump: failed, Report: measured}); err != nil {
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
func (b *ledger) planRetest(ctx workflow.Context, failing inferencex.Selection) (err error) {
	var plans []inferencex.Dispatch
	if len(bump.Subjects(failing)) > 0 {
		// The config may no longer have that point.
		if plans, err = ask(ctx, do.PlanRemeasure, bump.Recheck{Commit: b.Head.SHA, Failing: failing}); err != nil && !permanent(err) {
			return err
		}
	}
	if len(plans) > 0 && (b.Smoke != nil || bump.WorthRetest(plans[0].Expected, b.Spec.Smoke.Expected)) {
		b.plan(report.Retest, plans[0])
	} else {
		b.Smoke = nil
		b.plan(report.Smoke, b.Spec.Smoke)
	}
	return nil
}

// mend writes a repair's commit on top of another, which it returns where nothing changes.
func (b *ledger) mend(ctx workflow.Context, head bump.Head, mend bump.Mend) (bump.Head, error) {
	mend.Edit = b.edit(ctx, report.CommitRepair, head)
	if mend.Source == report.FromCommand {
		ctx = workflow.WithStartToCloseTimeout(trying(ctx, briefly), activityTimeout+b.Settings.RepairTimeout)
	}
	made, err := ask(ctx, do.CommitRepair, mend)
	// A probe's repairs go when it does, so they are not told.
	told := b.Bisection == nil
	if made.Refusal != "" && told {
		b.Attempts.Refusals = append(b.Attempts.Refusals, made.Refusal)
		b.record(ctx, report.Event{Kind: report.Unrepaired, Detail: made.Refusal})
	}
	if err != nil || made.SHA == "" {
		return head, err
	}
	if told {
		b.record(ctx, report.Event{Kind: report.Repaired, Detail: made.SHA})
	}
	head.SHA, b.Spec.Repairs = made.SHA, append(b.Spec.Repairs, made.Repair)
	return head, nil
}

// leaveSweep makes the branch safe to push to: a draft, without the sweep label.
func (b *ledger) leaveSweep(ctx workflow.Context) error {
	if _, err := b.observe(ctx, bump.Target{}); err != nil || !b.Head.Logged {
		return err
	}
	return b.toDraft(ctx)
}

// blame tells the other families of an image that this one could not get past.
func (b *ledger) blame(ctx workflow.Context, failing inferencex.Selection, diagnosis triage.Diagnosis) {
	for _, subject := range bump.Subjects(failing) {
		// With a person's edits on the branch, the fault may be theirs.
		if move, moved := bump.MoveOf(b.Change, subject.Key); moved && !b.Foreign {
			b.Failed = failing
			b.learn(ctx, bump.Blame(failing, move.To, move.Digest, diagnosis))
		}
	}
}

func (b *ledger) blameCluster(ctx workflow.Context, failing inferencex.Selection, diagnosis triage.Diagnosis) {
	if subjects := bump.Subjects(failing); len(subjects) > 0 && bump.ClustersFault(diagnosis) {
		lesson := subjects[0].Lesson(bump.ClusterFault, "", "")
		lesson.Cause = diagnosis.Signature
		b.learn(ctx, lesson)
	}
}
