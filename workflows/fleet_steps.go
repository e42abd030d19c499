package workflows

import (
	"context"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/workflow"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/fleet"
)

// carryOut waits only for Temporal itself. Reads go on beside the loop, which hears of their answers.
func (s *steward) carryOut(ctx workflow.Context, steps fleet.Steps) {
	if steps.Census != nil {
		inBackground(ctx, s, do.Census, *steps.Census, s.state.Counted)
	}
	if steps.Recall != nil {
		inBackground(ctx, s, do.Recall, *steps.Recall, s.state.Recalled)
	}
	if steps.Resolve != nil {
		inBackground(ctx, s, do.Resolve, *steps.Resolve, s.state.Resolved)
	}
	if steps.ReadCapacity {
		s.aside(ctx, func(ctx workflow.Context) {
			var capacity fleet.Capacity // without a reading, no cluster has room
			_ = workflow.ExecuteActivity(ctx, do.ReadCapacity).Get(ctx, &capacity)
			s.state.CapacityRead(capacity, workflow.Now(ctx))
		})
	}
	if steps.Reply != nil {
		s.aside(ctx, func(ctx workflow.Context) {
			if err := act(ctx, do.PostRefusal, *steps.Reply); err != nil {
				workflow.GetLogger(ctx).Warn("could not answer a command", "pr", steps.Reply.Command.PR, "error", messageOf(err))
			}
			s.state.Replied()
		})
	}
	s.setAlarm(ctx, steps.Wake)
	s.launch(ctx, steps.Starts)
	s.signal(ctx, steps.Signals)
}

func (s *steward) aside(ctx workflow.Context, work func(workflow.Context)) {
	s.reads++
	workflow.Go(ctx, func(ctx workflow.Context) {
		work(ctx)
		s.reads--
		s.stirred = true
	})
}

func inBackground[In, Out any](ctx workflow.Context, s *steward, activity func(context.Context, In) (Out, error), in In, take func(In, Out, string, time.Time)) {
	s.aside(ctx, func(ctx workflow.Context) {
		out, err := ask(ctx, activity, in)
		failure := ""
		if err != nil {
			failure = messageOf(err)
			workflow.GetLogger(ctx).Warn("a read of the fleet's failed, and will be tried again", "error", failure)
		}
		// A bump that the census finds gone may have sent its last summary first.
		s.readInboxes()
		take(in, out, failure, workflow.Now(ctx))
	})
}

// setAlarm leaves a timer that is too early, as waking for nothing is cheaper than a new one at each event.
func (s *steward) setAlarm(ctx workflow.Context, wake time.Time) {
	if wake.IsZero() || !s.alarm.IsZero() && !wake.Before(s.alarm) {
		return
	}
	if s.unset != nil {
		s.unset()
	}
	timing, unset := workflow.WithCancel(ctx)
	timer := workflow.NewTimer(timing, max(wake.Sub(workflow.Now(ctx)), time.Millisecond))
	s.alarm, s.unset = wake, unset
	workflow.Go(ctx, func(ctx workflow.Context) {
		_ = timer.Get(ctx, nil) // it fails only when it is unset
		if s.alarm.Equal(wake) {
			s.alarm, s.stirred = time.Time{}, true
		}
	})
}

// launch starts bumps that outlive this run of the fleet.
func (s *steward) launch(ctx workflow.Context, starts []bump.Start) {
	if len(starts) == 0 {
		return
	}
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	children := make([]workflow.ChildWorkflowFuture, len(starts))
	for i, start := range starts {
		children[i] = workflow.ExecuteChildWorkflow(workflow.WithChildOptions(ctx, workflow.ChildWorkflowOptions{
			WorkflowID:        bump.WorkflowID(s.state.Repo(), start.Change.Family),
			TaskQueue:         bump.TaskQueue(s.state.Repo()),
			ParentClosePolicy: enums.PARENT_CLOSE_POLICY_ABANDON,
		}), bumpWorkflow, start)
	}
	for i, child := range children {
		if err := child.GetChildWorkflowExecution().Get(ctx, nil); err != nil {
			s.state.NotStarted(starts[i], "its workflow could not be started: "+messageOf(err), workflow.Now(ctx))
			s.stirred = true
		}
	}
}

func (s *steward) signal(ctx workflow.Context, signals []fleet.Signal) {
	sent := make([]workflow.Future, len(signals))
	for i, signal := range signals {
		id := bump.WorkflowID(s.state.Repo(), signal.Family)
		if signal.Permit != nil {
			sent[i] = workflow.SignalExternalWorkflow(ctx, id, "", bump.PermitSignal, *signal.Permit)
		} else {
			sent[i] = workflow.SignalExternalWorkflow(ctx, id, "", bump.CommandSignal, *signal.Command)
		}
	}
	for _, future := range sent {
		if future.Get(ctx, nil) != nil {
			s.state.Unreachable()
			s.stirred = true
		}
	}
}
