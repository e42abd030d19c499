package control

import (
	"context"
	"testing"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/nightbump/nightbump/activities"
	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/sandbox/sandboxtest"
	"github.com/nightbump/nightbump/internal/target/inferencex/repotest"
)

// wedgeFleet replaces the fleet by one whose history the real workflow cannot replay.
func (s *station) wedgeFleet() {
	ctx, temporal := s.tb.Context(), s.effects.Temporal
	options := client.StartWorkflowOptions{ID: bump.FleetID(s.world.Repo), TaskQueue: bump.UrgentQueue(s.world.Repo)}
	succeed(s.tb, temporal.TerminateWorkflow(ctx, options.ID, "", "replaced"))
	other := worker.New(temporal, options.TaskQueue, worker.Options{})
	sleep := func(ctx workflow.Context) error { return workflow.Sleep(ctx, time.Hour) }
	other.RegisterWorkflowWithOptions(sleep, workflow.RegisterOptions{Name: bump.FleetWorkflow})
	succeed(s.tb, other.Start())
	repotest.Must(temporal.ExecuteWorkflow(ctx, options, bump.FleetWorkflow))(s.tb)
	const eventsUpToTheTimer = 5
	sandboxtest.Eventually(s.tb, "its timer", func() bool {
		found, _ := temporal.DescribeWorkflowExecution(ctx, options.ID, "")
		return found.GetWorkflowExecutionInfo().GetHistoryLength() >= eventsUpToTheTimer
	})
	other.Stop()
	worker.PurgeStickyWorkflowCache()
}

func TestCloseReachesItsBumpPastAStuckFleet(t *testing.T) {
	for _, way := range []string{"webhook", "poll"} {
		t.Run(way, func(t *testing.T) {
			s := newStation(t)
			stop := s.serve()
			defer func() { stop() }()
			parked := s.await("a run", onRun)
			sandboxtest.Eventually(t, "its job", func() bool { return len(s.world.Hub.Running()) > 0 })
			stop()
			s.wedgeFleet()
			if way == "poll" {
				s.Close() // which ends the reads after webhooks
				s.effects.Config.Timing.Poll = 200 * time.Millisecond
			}
			stop = s.serve()
			s.close(parked.PR)
			sandboxtest.Eventually(t, "the cancel", func() bool { return len(s.world.Hub.Running()) == 0 })
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			if _, err := activities.Overview(ctx, s.effects); err == nil {
				t.Error("the fleet is not stuck")
			}
		})
	}
}
