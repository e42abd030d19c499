package workflows

import (
	"errors"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/plan"
)

// watchLifetime is only there because Temporal wants a limit; the watch is then started again.
const watchLifetime = 365 * 24 * time.Hour

// fleet holds one repository's queue and limits, and keeps the one poll of GitHub going.
func fleet(ctx workflow.Context, state bump.Fleet) error {
	ctx = trying(ctx, briefly)
	if err := workflow.SetQueryHandler(ctx, bump.BumpsQuery, func() ([]bump.Summary, error) { return state.Bumps, nil }); err != nil {
		return err
	}
	workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		StartToCloseTimeout: watchLifetime,
		HeartbeatTimeout:    heartbeatTimeout,
		RetryPolicy:         &temporal.RetryPolicy{BackoffCoefficient: 1},
	}), do.Watch)

	news := workflow.NewSelector(ctx)
	news.AddReceive(workflow.GetSignalChannel(ctx, bump.SummarySignal), func(c workflow.ReceiveChannel, _ bool) {
		var summary bump.Summary
		if c.ReceiveAsync(&summary) {
			state.Record(summary)
		}
	})
	news.AddReceive(workflow.GetSignalChannel(ctx, bump.OfferSignal), func(c workflow.ReceiveChannel, _ bool) {
		var offer bump.Offer
		if c.ReceiveAsync(&offer) {
			reconcile(ctx, &state)
			state.Accept(offer, workflow.Now(ctx))
		}
	})
	news.AddReceive(ctx.Done(), func(workflow.ReceiveChannel, bool) {})

	// A signal that is not read before continuing as new is lost.
	for !workflow.GetInfo(ctx).GetContinueAsNewSuggested() || news.HasPending() {
		if news.Select(ctx); ctx.Err() != nil {
			return ctx.Err()
		}
		for proposal, ok := state.Admit(workflow.Now(ctx)); ok; proposal, ok = state.Admit(workflow.Now(ctx)) {
			launch(ctx, &state, proposal)
		}
	}
	return workflow.NewContinueAsNewError(ctx, bump.FleetWorkflow, state)
}

// reconcile frees the slots of bumps that were terminated or have failed.
func reconcile(ctx workflow.Context, state *bump.Fleet) {
	live := state.Live()
	if len(live) == 0 {
		return
	}
	stopped, err := ask(ctx, do.Stopped, live)
	if err != nil {
		workflow.GetLogger(ctx).Warn("could not tell which bumps are running", "error", cause(err))
	}
	for _, family := range stopped {
		state.Lose(family, workflow.Now(ctx))
	}
}

// launch starts a bump that outlives this run of the fleet.
func launch(ctx workflow.Context, state *bump.Fleet, proposal plan.Proposal) {
	family := proposal.Change.Family
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	ctx = workflow.WithChildOptions(ctx, workflow.ChildWorkflowOptions{
		WorkflowID:        bump.WorkflowID(state.Settings.Repo, family),
		ParentClosePolicy: enums.PARENT_CLOSE_POLICY_ABANDON,
	})
	child := workflow.ExecuteChildWorkflow(ctx, bumpWorkflow, ledger{Settings: state.Settings, Change: proposal.Change})
	err := child.GetChildWorkflowExecution().Get(ctx, nil)
	// One that runs already keeps the slot, until it reports or is found to have stopped.
	var running *temporal.ChildWorkflowExecutionAlreadyStartedError
	if err != nil && !errors.As(err, &running) {
		workflow.GetLogger(ctx).Error("could not start a bump", "family", family, "error", err)
		state.Lose(family, workflow.Now(ctx))
	}
}
