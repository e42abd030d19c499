package workflows

import (
	"slices"

	"go.temporal.io/sdk/workflow"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/github"
	"github.com/nightbump/nightbump/internal/inferencex"
	"github.com/nightbump/nightbump/internal/report"
	"github.com/nightbump/nightbump/internal/results"
)

// measureDispatch runs the smoke workflow and assesses what it left.
func (b *ledger) measureDispatch(ctx workflow.Context, stage report.Stage, plan inferencex.Dispatch) (report.RunReport, error) {
	if err := b.holdImages(ctx, report.ReasonImageGone, report.ReasonImageMoved); err != nil {
		return report.RunReport{}, err
	}
	id, err := b.dispatch(ctx, plan.Command)
	if err != nil {
		return report.RunReport{}, err
	}
	run, collected, err := b.finish(ctx, stage, id)
	if err != nil {
		return report.RunReport{}, err
	}
	return b.assess(stage, run, collected, plan.Expected, nil), nil
}

// measureSweep runs the full sweep and assesses what it left.
func (b *ledger) measureSweep(ctx workflow.Context, smoke *results.Assessment) (report.RunReport, error) {
	if err := b.holdImages(ctx, report.ReasonImageGone, report.ReasonImageMoved); err != nil {
		return report.RunReport{}, err
	}
	id, err := b.startSweep(ctx)
	if err != nil {
		return report.RunReport{}, err
	}
	for {
		run, collected, err := b.finish(ctx, report.Sweep, id)
		if err != nil {
			return report.RunReport{}, err
		}
		// A maintainer's label, such as skip_queue, cancels the sweep and starts it again.
		if run.Conclusion == bump.Cancelled && len(collected.Failures) == 0 {
			again, err := b.findSweep(ctx, run.Created, id)
			if err != nil {
				return report.RunReport{}, err
			}
			if id = again.Started; id != 0 {
				continue
			}
		}
		// Had the tag moved during the sweep, nobody could say which image was measured.
		return b.assess(report.Sweep, run, collected, b.Spec.Sweep, smoke), b.holdImages(ctx, report.ReasonImageMoved)
	}
}

// holdImages ends the bump if a candidate has one of the faults.
func (b *ledger) holdImages(ctx workflow.Context, fatal ...report.Reason) error {
	fault, err := ask(ctx, do.CheckImages, b.Change.Moves)
	if slices.Contains(fatal, fault.Reason) {
		return &ending{Name: report.Superseded, Reason: fault.Reason, Detail: fault.Image}
	}
	return err
}

// finish parks until a run has ended for good, and gathers the artifacts of
// each attempt at once, as a rerun can drop them.
func (b *ledger) finish(ctx workflow.Context, stage report.Stage, id int64) (run github.Run, all bump.Collected, err error) {
	for first := true; ; first = false {
		if run, err = b.park(ctx, stage, id); err != nil {
			return run, all, err
		}
		collected, err := ask(ctx, do.Collect, id)
		if err != nil {
			return run, all, err
		}
		if !first {
			collected.Evidence = results.Merge(all.Evidence, collected.Evidence)
		}
		all = collected
		if seen, err := b.observe(ctx, id); err != nil || seen.Run.Ended && seen.Run.Attempt == run.Attempt {
			return run, all, err
		}
	}
}

func (b *ledger) assess(stage report.Stage, run github.Run, collected bump.Collected, expected inferencex.Selection, earlier *results.Assessment) report.RunReport {
	facts := results.Run{ID: run.ID, Attempt: run.Attempt, URL: run.URL, Sweep: stage == report.Sweep, Commit: run.Head, Ended: run.Updated}
	if !facts.Sweep {
		// GitHub shows main's commit for a dispatch; the one measured is the one it was given.
		facts.Commit = b.head()
	}
	assessment := results.Assess(results.Trial{
		Run: facts, Commit: b.head(), Expected: expected, Evidence: collected.Evidence,
		Baseline: b.Spec.Baseline, Policy: b.Settings.Policy, Earlier: earlier,
	})
	if assessment.Measured {
		b.Measured = append(b.Measured, facts)
	}
	return report.RunReport{Stage: stage, Assessment: assessment, Conclusion: run.Conclusion, Failures: collected.Failures}
}

// judge reports a run, and returns its assessment if the bump may go on to next.
// What fails the gate is measured once more before it counts.
func (b *ledger) judge(ctx workflow.Context, measured report.RunReport, next report.Next) (results.Assessment, error) {
	assessment := measured.Assessment
	if err := b.requireSound(ctx, measured); err != nil {
		return assessment, err
	}
	if assessment.GatePassed {
		return assessment, b.post(ctx, measured, next)
	}
	if err := b.post(ctx, measured, report.NextRemeasure); err != nil {
		return assessment, err
	}
	plans, err := ask(ctx, do.PlanRemeasure, bump.Recheck{Commit: b.head(), Failing: assessment.Failing()})
	if err != nil {
		return assessment, err
	}
	var repeats []results.Assessment
	for i, plan := range plans {
		again, err := b.measureDispatch(ctx, report.Remeasure, plan)
		if err == nil {
			err = b.requireSound(ctx, again)
		}
		if err != nil {
			return assessment, err
		}
		repeats = append(repeats, again.Assessment)
		assessment = measured.Assessment.Confirm(repeats...)
		step := next
		if i < len(plans)-1 {
			step = report.NextRemeasure
		} else if !assessment.GatePassed {
			step = report.NextDecision
		}
		if err := b.post(ctx, again, step); err != nil {
			return assessment, err
		}
	}
	if !assessment.GatePassed {
		return assessment, &ending{Name: report.Regressed, Final: &assessment}
	}
	return assessment, nil
}

// requireSound ends the bump, with a report, when a run failed or left something unmeasured.
func (b *ledger) requireSound(ctx workflow.Context, measured report.RunReport) error {
	fault := bump.Fault(measured.Conclusion, measured.Failures, measured.Assessment)
	if fault == "" {
		return nil
	}
	if err := b.post(ctx, measured, report.NextStop); err != nil {
		return err
	}
	return &ending{Name: report.Failed, Reason: fault, Final: &measured.Assessment}
}

func (b *ledger) post(ctx workflow.Context, measured report.RunReport, next report.Next) error {
	measured.Next, measured.Passed = next, next != report.NextStop && measured.Assessment.GatePassed
	return act(ctx, do.PostReport, bump.RunReport{PR: b.Pull.Number, Bump: b.Spec.Bump, Report: measured})
}
