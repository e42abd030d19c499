package workflows

import (
	"slices"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/engine/triage"
	"github.com/nightbump/nightbump/internal/github/resource"
	"github.com/nightbump/nightbump/internal/measure"
	"github.com/nightbump/nightbump/internal/results"
)

// maxPreemptions bounds how often one run is taken up again.
const maxPreemptions = 10

// trial is the one run that a bump has at a time, over all its attempts.
type trial struct {
	Stage bump.Stage
	Plan  measure.Dispatch // a sweep has no command

	Request   bump.Request // zero between attempts
	Permitted bool
	Wait      bump.Wait

	RunID       int64
	URL         string
	Attempt     int // the last that was collected
	Evidence    results.Evidence
	Missing     measure.Selection // what those attempts left unmeasured
	Preemptions int
}

// plan makes a new run the next thing to do.
func (b *bumpState) plan(stage bump.Stage, plan measure.Dispatch) {
	b.Trial = trial{Stage: stage, Plan: plan}
	b.request(plan.Expected)
	if i := slices.Index(b.Reserved, stage); i >= 0 {
		b.Trial.Request.Reserved, b.Reserved = true, slices.Delete(b.Reserved, i, i+1)
	}
}

func (b *bumpState) planSweep() { b.plan(bump.Sweep, measure.Dispatch{Expected: b.Spec.Sweep}) }

// planRerun makes the jobs that the trial's run still lacks the next thing to do.
func (b *bumpState) planRerun() { b.request(b.Trial.Missing) }

func (b *bumpState) request(jobs measure.Selection) {
	b.Requests++
	b.Trial.Request, b.Trial.Permitted, b.Trial.Wait = bump.NewRequest(b.Requests, b.Trial.Stage, jobs), false, bump.Wait{}
	b.Step = queueing
}

// occupy takes the clusters, and charges the estimate until the true cost is known.
func (b *bumpState) occupy(ctx workflow.Context) {
	b.Trial.Permitted, b.Trial.Wait = true, bump.Wait{}
	b.Charges = append(b.Charges, bump.Charge{Number: b.Trial.Request.Number, At: workflow.Now(ctx), GPUHours: b.Trial.Request.GPUHours})
}

// settle corrects the charge for the attempt that holds the clusters.
func (b *bumpState) settle(hours float64) {
	if b.Trial.Permitted {
		b.Charges[len(b.Charges)-1].GPUHours = hours
	}
}

func (b *bumpState) release() { b.Trial.Request, b.Trial.Permitted = bump.Request{}, false }

// awaitPermit parks until the fleet has room for the run. A lack of room ends
// the bump only when it has lasted too long to be a passing one.
func (b *bumpState) awaitPermit(ctx workflow.Context) error {
	t, now := &b.Trial, workflow.Now(ctx)
	if t.Wait.Reason == "" {
		t.Wait = bump.Wait{Reason: bump.WaitTurn, Since: now, Until: now.Add(b.Settings.Timing.Capacity)}
		if b.Recover != 0 && t.RunID == 0 {
			if id, err := b.findOrphan(ctx); err != nil {
				return err
			} else if id != 0 && !slices.Contains(b.RunIDs, id) {
				b.occupy(ctx)
				b.follow(id)
				return nil
			}
		}
	}
	state := bump.Parked
	if t.Wait.Reason == bump.WaitTurn {
		state = bump.Working // the answer mostly takes an instant
	}
	if err := b.sleep(ctx, state, t.Wait, bump.ObserveInput{}); err != nil {
		return err
	}
	waited := t.Wait
	for permit, permits := (bump.Permit{}), workflow.GetSignalChannel(ctx, bump.PermitSignal); permits.ReceiveAsync(&permit); permit = (bump.Permit{}) {
		if permit.Number == t.Request.Number {
			t.Wait.Reason, t.Wait.Detail = permit.Wait.Reason, permit.Wait.Detail
		}
	}
	if t.Wait.Reason == "" {
		b.occupy(ctx)
		b.Step = starting
		return nil
	}
	if _, err := b.observe(ctx, bump.ObserveInput{}); err != nil {
		return err
	}
	// People may pause for as long as they like.
	if waited.Reason == bump.WaitPaused {
		t.Wait.Until = t.Wait.Until.Add(workflow.Now(ctx).Sub(now))
	}
	if !workflow.Now(ctx).Before(t.Wait.Until) {
		return &ending{Name: bump.Deferred, Reason: bump.ReasonNoCapacity, Detail: t.Wait.Detail}
	}
	if t.Wait.Reason == waited.Reason {
		return nil
	}
	return b.note(ctx, bump.Event{Kind: bump.EventWaiting, Stage: t.Stage, Wait: t.Wait})
}

// start begins the trial's run, or its next attempt.
func (b *bumpState) start(ctx workflow.Context) error {
	b.tellWorking(ctx)
	switch err := b.holdImages(ctx, bump.ReasonImageGone, bump.ReasonImageMoved); {
	case isEnding(err) && b.Trial.Stage == bump.Probe:
		b.settle(0)
		b.release()
		return b.skipProbe(ctx)
	case err != nil:
		return err
	case b.Trial.RunID != 0:
		return b.rerun(ctx)
	case b.Trial.Stage == bump.Sweep:
		return b.startSweep(ctx)
	default:
		return b.dispatch(ctx)
	}
}

// holdImages ends the bump if a candidate has one of the faults.
func (b *bumpState) holdImages(ctx workflow.Context, fatal ...bump.Reason) error {
	fault, err := ask(ctx, do.CheckImages, b.Change.Moves)
	if slices.Contains(fatal, fault.Reason) {
		return &ending{Name: bump.Superseded, Reason: fault.Reason, Detail: fault.Image}
	}
	return err
}

// follow makes a run the trial's, and parks on it.
func (b *bumpState) follow(id int64) {
	if !slices.Contains(b.RunIDs, id) {
		b.RunIDs = append(b.RunIDs, id)
	}
	if id != b.Trial.RunID {
		b.Trial.RunID, b.Trial.Attempt, b.Trial.Evidence = id, 0, results.Evidence{}
	}
	b.Trial.Wait, b.Step = bump.Wait{}, parked
}

// park waits for the run to end.
func (b *bumpState) park(ctx workflow.Context) error {
	t, target := &b.Trial, bump.ObserveInput{RunID: b.Trial.RunID}
	seen, err := b.observe(ctx, target)
	if err != nil {
		return err
	}
	now := workflow.Now(ctx)
	if t.Wait.Reason == "" {
		t.URL, t.Wait = seen.Run.URL, bump.Wait{Reason: bump.WaitRun, Since: now, Until: now.Add(b.Settings.Timing.Run)}
		if err := b.note(ctx, b.runEvent(bump.EventParked, seen.Run)); err != nil {
			return err
		}
	}
	if err := b.cancelDuplicates(ctx); err != nil {
		return err
	}
	switch {
	case seen.Run.Ended && seen.Run.Attempt > t.Attempt:
		return b.collect(ctx, seen.Run)
	case !now.Before(t.Wait.Until):
		return &ending{Name: bump.Deferred, Reason: bump.ReasonRunTimedOut, Detail: t.URL}
	default:
		return b.sleep(ctx, bump.Parked, t.Wait, target)
	}
}

func (b *bumpState) runEvent(kind bump.EventKind, run resource.Run) bump.Event {
	return bump.Event{Kind: kind, Stage: b.Trial.Stage, RunID: run.ID, Attempt: run.Attempt, RunURL: run.URL, Wait: b.Trial.Wait}
}

// collect gathers an attempt's artifacts at once, as a rerun can drop them.
func (b *bumpState) collect(ctx workflow.Context, run resource.Run) error {
	t := &b.Trial
	b.tellWorking(ctx)
	basis := results.Trial{Commit: b.Head.SHA, Expected: t.Plan.Expected, Evidence: t.Evidence, Baseline: b.Spec.Baseline, Policy: b.Settings.Policy}
	if t.Stage == bump.Sweep {
		basis.Earlier = b.Smoke
	}
	collected, err := ask(ctx, do.Collect, bump.CollectInput{Run: run, Stage: t.Stage, Trial: basis})
	if err != nil {
		return err
	}
	measured := collected.Report
	t.Attempt, t.Evidence, t.Wait = run.Attempt, collected.Evidence, bump.Wait{}
	if t.Missing = bump.Missing(measured.Assessment); len(bump.Subjects(t.Missing)) == 0 {
		t.Missing = t.Plan.Expected
	}
	b.settle(measured.GPUHours)
	b.recordRun(measured)
	switch {
	case collected.Overtaken:
		b.followRerun(ctx, t.RunID)
		return nil
	case measured.Diagnosis.Class == triage.Preemption:
		return b.yield(ctx, run)
	}
	b.release()
	if err := b.note(ctx, b.runEvent(bump.EventResumed, run)); err != nil {
		return err
	}
	return b.judge(ctx, measured, collected.Failing)
}

func (b *bumpState) recordRun(measured bump.RunReport) {
	record := bump.RunRecord{
		Run: measured.Assessment.Run, Stage: measured.Stage, Conclusion: measured.Conclusion, Measured: measured.Assessment.Measured,
		Passed: bump.Fault(measured) == "" && measured.Assessment.GatePassed, Class: string(measured.Diagnosis.Class), GPUHours: measured.GPUHours,
	}
	if measured.Stage == bump.Probe {
		record.Image = b.Bisection.Options[b.Bisection.Next()].Image
	}
	b.Runs = append(b.Runs, record)
}

// followRerun parks on an attempt or a sweep that someone else has started in place of ours.
func (b *bumpState) followRerun(ctx workflow.Context, id int64) {
	b.planRerun()
	b.occupy(ctx)
	b.follow(id)
}

// yield gives the scheduler time to run a preempted run again by itself.
func (b *bumpState) yield(ctx workflow.Context, run resource.Run) error {
	t, now := &b.Trial, workflow.Now(ctx)
	if t.Preemptions++; t.Preemptions > maxPreemptions {
		return &ending{Name: bump.Deferred, Reason: bump.ReasonPreempted, Detail: t.URL}
	}
	t.Wait, b.Step = bump.Wait{Reason: bump.WaitPreemption, Since: now, Until: now.Add(b.Settings.Timing.Preemption)}, preempted
	return b.note(ctx, b.runEvent(bump.EventPreempted, run))
}

func (b *bumpState) awaitScheduler(ctx workflow.Context) error {
	t, target := &b.Trial, bump.ObserveInput{RunID: b.Trial.RunID}
	seen, err := b.observe(ctx, target)
	if err != nil {
		return err
	}
	switch id, err := b.replacement(ctx, seen); {
	case err != nil:
		return err
	case id != 0:
		b.followRerun(ctx, id)
	case workflow.Now(ctx).Before(t.Wait.Until):
		return b.sleep(ctx, bump.Parked, t.Wait, target)
	default:
		b.planRerun()
	}
	return nil
}

// replacement returns the run that goes on where the trial's has ended, or 0.
// A maintainer's label, such as skip_queue, cancels a sweep and starts another.
func (b *bumpState) replacement(ctx workflow.Context, seen bump.Observation) (int64, error) {
	switch {
	case seen.Run.Attempt > b.Trial.Attempt:
		return seen.Run.ID, nil
	case b.Trial.Stage != bump.Sweep:
		return 0, nil
	case !seen.Pull.HasLabel(b.Settings.Bot.SweepLabel):
		return 0, &ending{Name: bump.HandedOff, Reason: bump.ReasonUnlabelled, Detail: b.Settings.Bot.SweepLabel}
	}
	search := b.sweepSearch(seen.Run.Created, seen.Run.ID)
	start, err := ask(ctx, do.FindSweep, search)
	if err == nil && start.Started == 0 && start.Pending {
		start, err = b.findSweep(ctx, search)
	}
	return start.Started, err
}

// rerun runs again the jobs that did not succeed. Only a higher attempt proves that it has begun.
func (b *bumpState) rerun(ctx workflow.Context) error {
	t, target := &b.Trial, bump.ObserveInput{RunID: b.Trial.RunID}
	seen, err := b.observe(ctx, target)
	if err != nil {
		return err
	}
	if id, err := b.replacement(ctx, seen); err != nil {
		return err
	} else if id != 0 {
		b.follow(id)
		return nil
	}
	err = act(ctx, do.Rerun, bump.RerunInput{RunID: t.RunID, Attempt: t.Attempt})
	if b.Unlisted = workflow.Now(ctx).Add(b.Settings.Timing.RunAppear); err != nil {
		return err
	}
	begun, err := b.until(ctx, b.Unlisted, target, func(seen bump.Observation) (bool, error) { return seen.Run.Attempt > t.Attempt, nil })
	if err != nil {
		return err
	}
	if !begun {
		return neverStarted(t.URL)
	}
	b.Unlisted = time.Time{}
	b.record(ctx, b.runEvent(bump.EventRerun, b.seen.Run))
	b.follow(t.RunID)
	return nil
}
