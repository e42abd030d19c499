package workflows

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/converter"
	sdklog "go.temporal.io/sdk/log"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/workflow"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/config"
	"github.com/nightbump/nightbump/internal/fleet"
	"github.com/nightbump/nightbump/internal/pin"
)

// harbour is the fleet workflow in virtual time, with bumps that only sit there.
type harbour struct {
	t       *testing.T
	env     *testsuite.TestWorkflowEnvironment
	events  []string      // starts, signals and answers
	lingers time.Duration // how long each runs
	down    atomic.Bool   // GitHub
	replies atomic.Int32
}

func newHarbour(t *testing.T) *harbour {
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(sdklog.NewStructuredLogger(slog.New(slog.DiscardHandler)))
	h := &harbour{t: t, env: suite.NewTestWorkflowEnvironment(), lingers: 5 * time.Hour}
	h.env.SetTestTimeout(time.Minute)
	h.env.RegisterWorkflowWithOptions(runFleet, workflow.RegisterOptions{Name: bump.FleetWorkflow})
	h.env.RegisterWorkflowWithOptions(func(ctx workflow.Context, start bump.Start) error {
		name := strings.TrimPrefix(workflow.GetInfo(ctx).WorkflowExecution.ID, bump.WorkflowID("o/r", ""))
		h.events = append(h.events, strings.TrimSpace("start "+name+" "+start.AskedBy))
		for _, signal := range []string{bump.PermitSignal, bump.CommandSignal} {
			workflow.Go(ctx, func(ctx workflow.Context) {
				for workflow.GetSignalChannel(ctx, signal).Receive(ctx, nil) {
					h.events = append(h.events, signal+" "+name)
				}
			})
		}
		return workflow.Sleep(ctx, h.lingers)
	}, workflow.RegisterOptions{Name: bumpWorkflow})
	for name, fake := range map[string]any{
		"Watch": func(context.Context) error { return nil },
		"Census": func(context.Context, fleet.WorkflowsQuery) (fleet.WorkflowList, error) {
			return fleet.WorkflowList{}, nil
		},
		"PostRefusal": func(context.Context, fleet.Reply) error { h.replies.Add(1); return nil },
		"Recall": func(context.Context, fleet.PullsQuery) (found fleet.PullList, err error) {
			if h.down.Load() {
				err = errors.New("502")
			}
			return found, err
		},
		"Resolve": func(_ context.Context, query fleet.ResolveQuery) (resolution fleet.Resolution, _ error) {
			for _, wish := range query.Items {
				name := wish.Family
				if name == "" {
					name = wish.Manual.Keys[0]
				}
				resolution.Found = append(resolution.Found, fleet.Found{Proposal: new(familyNamed(name))})
			}
			return resolution, nil
		},
	} {
		h.env.RegisterActivityWithOptions(fake, activity.RegisterOptions{Name: name})
	}
	return h
}

func familyNamed(name string) fleet.Proposal {
	return fleet.Proposal{Change: pin.Change{Family: name, Keys: []string{name}, Moves: []pin.Move{{Key: name, Digest: name}}}}
}

func (h *harbour) offer(families ...string) {
	offer := fleet.Offer{Setup: fleet.Setup{Settings: bump.SettingsOf("o/r", config.Default(), false)}, Read: h.env.Now()}
	for _, name := range families {
		offer.Proposals = append(offer.Proposals, familyNamed(name))
	}
	h.env.SignalWorkflow(fleet.OfferSignal, offer)
}

func (h *harbour) tell(name string, summary bump.Summary) {
	summary.Change = familyNamed(name).Change
	h.env.SignalWorkflow(bump.SummarySignal, summary)
}

func (h *harbour) command(updateID string, command bump.Command) {
	command.By = "ops"
	h.env.UpdateWorkflow(fleet.CommandUpdate, updateID, &testsuite.TestUpdateCallback{
		OnAccept: func() {},
		OnReject: func(err error) { h.t.Error(err) },
		OnComplete: func(result any, err error) {
			if refusal, _ := result.(*bump.Refusal); refusal != nil || err != nil {
				h.events = append(h.events, "refuse "+string(command.Verb))
			}
		},
	}, command)
}

func (h *harbour) expect(events ...string) {
	h.t.Helper()
	if !slices.Equal(h.events, events) {
		h.t.Errorf("got %q, want %q", h.events, events)
	}
	h.events = nil
}

// run takes a step every so often, and returns what the fleet carries on after the last.
func (h *harbour) run(state fleet.Fleet, every time.Duration, steps ...func()) (carried fleet.Fleet) {
	h.t.Helper()
	for i, step := range steps {
		h.env.RegisterDelayedCallback(func() {
			h.env.SetContinueAsNewSuggested(i == len(steps)-1)
			step()
		}, time.Duration(i+1)*(every+time.Second)) // never at once with one of its timers
	}
	h.env.ExecuteWorkflow(bump.FleetWorkflow, state)
	next, ok := errors.AsType[*workflow.ContinueAsNewError](h.env.GetWorkflowError())
	if !ok {
		h.t.Fatalf("ended with %v", h.env.GetWorkflowError())
	}
	if err := converter.GetDefaultDataConverter().FromPayloads(next.Input, &carried); err != nil {
		h.t.Fatal(err)
	}
	return carried
}

func TestFleetCarriesItsLastSignalsIntoTheNextRun(t *testing.T) {
	h := newHarbour(t)
	h.down.Store(true)
	carried := h.run(fleet.Fleet{}, time.Hour,
		func() { h.offer("a", "b", "c") },
		func() {
			h.expect()
			h.down.Store(false)
		},
		func() {
			h.expect("start a")
			h.tell("a", bump.Summary{State: bump.Parked, Run: bump.Request{Number: 1}})
		},
		func() {
			h.expect("permit a")
			h.env.SignalWorkflowSkippingWorkflowTask(fleet.CursorSignal, 7)
			h.tell("a", bump.Summary{State: bump.Awaiting})
		},
	)
	h = newHarbour(t)
	carried = h.run(carried, 24*time.Hour, func() {
		h.expect("start b")
		h.offer()
	})
	if cursor := carried.Watchlist().Cursor; cursor == nil || *cursor != 7 {
		t.Errorf("carried the cursor %v", cursor)
	}
}

func TestFleetWakesWhenARestEnds(t *testing.T) {
	h := newHarbour(t)
	h.run(fleet.Fleet{}, 10*time.Hour,
		func() { h.offer("a") },
		func() {
			h.expect("start a")
			h.tell("a", bump.Summary{State: bump.Ended, Outcome: bump.Failed, PR: 1})
			h.offer("a")
		},
		func() {},
		func() { h.expect() },
		func() {
			h.expect("start a")
			h.offer()
		},
	)
}

func TestFleetRequeuesABumpWhoseNameIsStillTaken(t *testing.T) {
	h := newHarbour(t)
	h.lingers = 25 * time.Minute
	h.run(fleet.Fleet{}, 10*time.Minute,
		func() { h.offer("a") },
		func() {
			h.expect("start a")
			h.tell("a", bump.Summary{State: bump.Ended})
			h.offer("a")
		},
		func() { h.expect() },
		func() {
			h.expect("start a")
			h.offer()
		},
	)
}

func TestFleetAnswersCommands(t *testing.T) {
	h := newHarbour(t)
	accept := bump.Command{ID: "comment-1", Verb: bump.Accept, PR: 5, Via: fleet.ViaGitHub}
	carried := h.run(fleet.Fleet{}, time.Hour,
		func() { h.command("1", bump.Command{Verb: bump.BumpNow, Keys: []string{"asked"}}) },
		func() { h.offer("a") },
		func() {
			h.expect("start asked ops")
			h.tell("asked", bump.Summary{State: bump.Parked, PR: 5})
			h.command("2", accept)
		},
		func() { h.command("3", accept) },
		func() { h.command("4", bump.Command{Verb: bump.Stop, PR: 5}) },
		func() {
			h.expect("refuse accept", "refuse accept", "command asked")
			h.command("5", bump.Command{Verb: bump.Pause})
		},
	)
	if overview := carried.Overview(h.env.Now()); overview.Paused == nil || len(overview.Commands) != 3 || h.replies.Load() != 1 {
		t.Errorf("carried %+v after %d replies", overview.Commands, h.replies.Load())
	}
}
