package workflows

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"testing"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/converter"
	sdklog "go.temporal.io/sdk/log"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/workflow"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/inferencex"
	"github.com/nightbump/nightbump/internal/plan"
)

func TestFleetAdmitsWithinItsLimits(t *testing.T) {
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(sdklog.NewStructuredLogger(slog.New(slog.DiscardHandler)))
	env := suite.NewTestWorkflowEnvironment()
	env.SetTestTimeout(time.Minute)
	var started []string
	env.RegisterWorkflowWithOptions(fleet, workflow.RegisterOptions{Name: bump.FleetWorkflow})
	env.RegisterWorkflowWithOptions(func(ctx workflow.Context, b ledger) error {
		started = append(started, workflow.GetInfo(ctx).WorkflowExecution.ID+" "+b.Settings.Repo)
		return nil
	}, workflow.RegisterOptions{Name: bumpWorkflow})
	env.RegisterActivityWithOptions(func(context.Context) error { return nil }, activity.RegisterOptions{Name: "Watch"})
	env.RegisterActivityWithOptions(func(context.Context, []string) ([]string, error) {
		return []string{"b"}, nil
	}, activity.RegisterOptions{Name: "Stopped"})

	offer := func(families ...string) {
		offer := bump.Offer{Settings: settings()}
		offer.Settings.Limits.ActiveBumps = 1
		for _, family := range families {
			offer.Proposals = append(offer.Proposals, plan.Proposal{Change: inferencex.Change{Family: family, Moves: make([]inferencex.Move, 1)}})
		}
		env.SignalWorkflow(bump.OfferSignal, offer)
	}
	expect := func(when string, families ...string) {
		var want []string
		for _, family := range families {
			want = append(want, bump.WorkflowID("o/r", family)+" o/r")
		}
		if !slices.Equal(started, want) {
			t.Errorf("%s: started %q, want %q", when, started, want)
		}
	}
	for i, step := range []func(){
		func() { offer("a", "b", "c") },
		func() {
			expect("at first", "a")
			env.SignalWorkflow(bump.SummarySignal, bump.Summary{Change: inferencex.Change{Family: "a"}, State: bump.Awaiting})
		},
		func() {
			expect("once the first awaits people", "a", "b")
			offer("a", "c", "d")
		},
		func() {
			expect("once the second is found dead", "a", "b", "c")
			env.SetContinueAsNewSuggested(true)
			env.SignalWorkflow(bump.SummarySignal, bump.Summary{Change: inferencex.Change{Family: "c"}, State: bump.Parked})
		},
	} {
		env.RegisterDelayedCallback(step, time.Duration(i+1)*time.Hour)
	}
	env.ExecuteWorkflow(bump.FleetWorkflow, bump.Fleet{})

	next, ok := errors.AsType[*workflow.ContinueAsNewError](env.GetWorkflowError())
	if !ok {
		t.Fatalf("ended with %v", env.GetWorkflowError())
	}
	var carried bump.Fleet
	if err := converter.GetDefaultDataConverter().FromPayloads(next.Input, &carried); err != nil {
		t.Fatal(err)
	}
	if live := carried.Live(); !slices.Equal(live, []string{"a", "c"}) || len(carried.Queue) != 1 {
		t.Errorf("carried the bumps %q and the queue %v", live, carried.Queue)
	}
}
