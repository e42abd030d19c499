package workflows

import (
	"fmt"

	"go.temporal.io/sdk/workflow"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/engine/triage"
	"github.com/nightbump/nightbump/internal/measure"
	"github.com/nightbump/nightbump/internal/results"
)

// doubt is a failure of the gate, which counts only once it has been measured again.
type doubt struct {
	First   results.Assessment
	Plans   []measure.Dispatch // still to run
	Repeats []results.Assessment
}

// judge reports a run that has ended for good, and chooses the next step.
func (b *bumpState) judge(ctx workflow.Context, measured bump.RunReport, failing measure.Selection) error {
	if _, err := b.observe(ctx, bump.ObserveInput{}); err != nil {
		return err
	}
	assessment, stage := measured.Assessment, measured.Stage
	if stage == bump.Probe {
		return b.judgeProbe(ctx, measured, failing)
	}
	if stage != bump.Remeasure {
		b.Latest, b.Gated, b.Doubt = &assessment, stage, nil
	}
	if bump.Fault(measured) != "" {
		return b.respond(ctx, measured, failing)
	}
	switch stage {
	case bump.Remeasure:
		b.Doubt.Repeats = append(b.Doubt.Repeats, assessment)
		assessment = b.Doubt.First.Confirm(b.Doubt.Repeats...)
		b.Latest = &assessment
	case bump.Sweep:
		// Had the tag moved during the sweep, nobody could say which image was measured.
		if err := b.holdImages(ctx, bump.ReasonImageMoved); err != nil {
			return err
		}
	}
	return b.applyGate(ctx, measured, assessment)
}

func (b *bumpState) applyGate(ctx workflow.Context, measured bump.RunReport, assessment results.Assessment) error {
	passes := bump.Passes(assessment, b.Accepted)
	if !passes && b.Doubt == nil {
		plans, err := ask(ctx, do.PlanRemeasure, bump.RemeasureInput{Commit: b.Head.SHA, Failing: assessment.Failing()})
		if err != nil {
			return err
		}
		b.Doubt = &doubt{First: assessment, Plans: plans}
	}
	if b.Doubt != nil && len(b.Doubt.Plans) > 0 {
		b.plan(bump.Remeasure, b.Doubt.Plans[0])
		b.Doubt.Plans = b.Doubt.Plans[1:]
		return b.post(ctx, measured, bump.NextRemeasure)
	}
	b.Doubt = nil
	if !passes {
		return b.regress(ctx, measured, assessment)
	}
	if err := b.post(ctx, measured, b.next()); err != nil {
		return err
	}
	return b.proceed(ctx, assessment)
}

// regress looks for an older image without the loss, or else leaves the decision to people.
func (b *bumpState) regress(ctx workflow.Context, measured bump.RunReport, assessment results.Assessment) error {
	end := bump.Outcome{Name: bump.Regressed, Final: &assessment}
	worst, loss := bump.WorstRegression(assessment)
	if begun, err := b.bisect(ctx, measured, worst, end, loss); begun || err != nil {
		return err
	}
	b.blame(ctx, worst, triage.Diagnosis{})
	if err := b.post(ctx, measured, bump.NextDecision); err != nil {
		return err
	}
	return (*ending)(&end)
}

// next is what follows the run that has passed the gate.
func (b *bumpState) next() bump.Next {
	switch {
	case b.Gated == bump.Sweep:
		return bump.NextReview
	case b.Gated == bump.Retest && b.Smoke == nil:
		return bump.NextSmoke
	default:
		return bump.NextSweep
	}
}

// proceed goes on from a run that passed, or whose loss a person has accepted.
func (b *bumpState) proceed(ctx workflow.Context, assessment results.Assessment) error {
	if b.Gated != bump.Retest {
		b.vouch(ctx, assessment)
	}
	if b.Gated == bump.Smoke {
		b.Smoke = &assessment
	}
	switch b.next() {
	case bump.NextSmoke:
		b.plan(bump.Smoke, b.Spec.Smoke)
	case bump.NextSweep:
		b.planSweep()
	default:
		return b.deliver(ctx, assessment)
	}
	return nil
}

// vouch tells the other families of the images and repairs that have worked.
func (b *bumpState) vouch(ctx workflow.Context, assessment results.Assessment) {
	for _, subject := range bump.Subjects(b.Spec.Smoke.Expected) {
		move, moved := bump.MoveOf(b.Change, subject.Key)
		if !moved || !assessment.GatePassed {
			continue
		}
		b.learn(ctx, subject.Lesson(bump.GoodImage, move.To, move.Digest))
		for _, repair := range b.Spec.Repairs {
			if repair.Source == bump.FromSignature || repair.Source == bump.FromPreflight {
				lesson := subject.Lesson(bump.GoodRepair, move.To, move.Digest)
				// How much memory is left depends on the model.
				lesson.Edits, lesson.ModelOnly = repair.Edits, repair.Class == triage.OutOfMemory
				b.learn(ctx, lesson)
			}
		}
	}
}

// deliver hands the validated pull request to its reviewers, provided that the
// default branch has not changed the family during the sweep.
func (b *bumpState) deliver(ctx workflow.Context, sweep results.Assessment) error {
	if err := b.holdImages(ctx, bump.ReasonImageGone); err != nil {
		return err
	}
	_, err := b.until(ctx, workflow.Now(ctx).Add(b.Settings.Timing.Run), bump.ObserveInput{}, func(bump.Observation) (bool, error) { return b.upkeep(ctx, false) })
	if err != nil || b.Step == queueing {
		return err
	}
	if err := act(ctx, do.SetDraft, bump.DraftInput{PR: b.Pull.Number, Draft: false}); err != nil {
		return err
	}
	outcome := bump.Outcome{Name: bump.Validated, Final: &sweep, Reuse: fmt.Sprintf("%s %d", b.Spec.Contract.ReuseCommand, sweep.Run.ID)}
	if !sweep.GatePassed {
		outcome.AcceptedBy = b.AcceptedBy
	}
	return (*ending)(&outcome)
}

func (b *bumpState) post(ctx workflow.Context, measured bump.RunReport, next bump.Next) error {
	measured.Next, measured.Passed = next, bump.Fault(measured) == "" && measured.Assessment.GatePassed
	return act(ctx, do.PostReport, bump.ReportPost{PR: b.Pull.Number, Bump: b.Spec.Bump, Report: measured})
}
