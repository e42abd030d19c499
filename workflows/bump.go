package workflows

import (
	"errors"

	"go.temporal.io/sdk/workflow"

	"github.com/nightbump/nightbump/internal/bump"
)

// step is where a bump goes on from. A long wait is a step that repeats.
// Temporal stores the names, so running workflows depend on them.
type step string

const (
	preparing step = ""
	rehearsed step = "rehearsed" // a dry run, stopped before its first write
	opening   step = "opening"
	queueing  step = "queueing" // for leave to start the trial's run
	starting  step = "starting"
	parked    step = "parked"
	preempted step = "preempted"
	reviewing step = "reviewing" // with people
	finished  step = "finished"
)

// runBump takes one family from a candidate to a merged or closed pull request.
func runBump(ctx workflow.Context, b bumpState) error {
	ctx = withAttempts(withBackoffFor(ctx, b.Settings.Timing.Poll), retryLong)
	if err := workflow.SetQueryHandler(ctx, bump.DetailQuery, b.detail); err != nil {
		return err
	}
	var failure error
	for b.Step != finished {
		if reason := b.advance(ctx); reason != nil {
			// Clean-up runs even when the workflow is cancelled.
			cleanup, _ := workflow.NewDisconnectedContext(withAttempts(ctx, retryForever))
			if failure = errors.Join(b.conclude(cleanup, reason), ctx.Err()); failure != nil {
				b.Step = finished
			}
		}
		if b.Step != finished && workflow.GetInfo(ctx).GetContinueAsNewSuggested() {
			b.clearSignals(ctx)
			return workflow.NewContinueAsNewError(ctx, bumpWorkflow, b)
		}
	}
	if failure != nil && b.Detail == "" {
		b.Detail = messageOf(failure)
	}
	b.Reserved = nil
	b.release()
	last, _ := workflow.NewDisconnectedContext(ctx)
	b.tell(last, b.summary(last, bump.Ended))
	b.clearSignals(last)
	return failure
}

// clearSignals keeps the commands, which would be lost. Hints and permits come again.
func (b *bumpState) clearSignals(ctx workflow.Context) {
	b.receiveCommands(ctx)
	for _, signal := range []string{bump.ChangedSignal, bump.ClosedSignal, bump.PermitSignal} {
		drain(workflow.GetSignalChannel(ctx, signal))
	}
}

// advance takes one step. Any way out of the usual course is an error, for conclude.
func (b *bumpState) advance(ctx workflow.Context) error {
	ctx, stop := workflow.WithCancel(ctx)
	defer stop()
	workflow.Go(ctx, func(ctx workflow.Context) {
		if b.interrupted(ctx) {
			stop()
		}
	})
	switch b.Step {
	case preparing:
		return b.prepare(ctx)
	case rehearsed:
		return b.rest(ctx)
	case opening:
		return b.open(ctx)
	case queueing:
		return b.awaitPermit(ctx)
	case starting:
		return b.start(ctx)
	case parked:
		return b.park(ctx)
	case preempted:
		return b.awaitScheduler(ctx)
	default:
		return b.awaitPeople(ctx)
	}
}

// interrupted waits for a person to stop the bump or close its pull request,
// so that neither has to wait for a step that is sitting out an outage.
func (b *bumpState) interrupted(ctx workflow.Context) bool {
	closes, commands := workflow.GetSignalChannel(ctx, bump.ClosedSignal), workflow.GetSignalChannel(ctx, bump.CommandSignal)
	for workflow.Await(ctx, func() bool { return closes.Len()+commands.Len() > 0 }) == nil && ctx.Err() == nil {
		if b.receiveCommands(ctx); b.asked(bump.Stop) != nil {
			return true
		}
		if drain(closes) && b.Pull.Number != 0 {
			seen, err := ask(b.urgently(ctx), do.Observe, bump.ObserveInput{PR: b.Pull.Number})
			if err == nil && !seen.Pull.Open {
				return true
			}
		}
	}
	return false
}
