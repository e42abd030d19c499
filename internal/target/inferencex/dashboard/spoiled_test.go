package dashboard_test

import (
	"testing"
	"time"

	"github.com/nightbump/nightbump/internal/files/input"
	"github.com/nightbump/nightbump/internal/measure"
	"github.com/nightbump/nightbump/internal/sandbox"
	"github.com/nightbump/nightbump/internal/sandbox/sandboxtest"
	"github.com/nightbump/nightbump/internal/target/inferencex/dashboard"
	"github.com/nightbump/nightbump/internal/target/inferencex/scheduler"
)

func TestASpoiledDashboardOrSchedulerIsAnOutage(t *testing.T) {
	var spoiler sandboxtest.Spoiler
	world, err := sandbox.Start(t.Context(), sandbox.Options{Dir: t.TempDir(), Middleware: spoiler.Wrap})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = world.Close() })
	read := func(limit time.Duration) []error {
		unpublished := measure.Selection{Points: []measure.Point{{}}}
		_, baselineErr := dashboard.New(world.Dashboard, nil).WithIdleLimit(limit).Baseline(t.Context(), unpublished)
		_, statusErr := scheduler.New(world.Scheduler, world.SchedulerKey).WithTimeout(limit).Status(t.Context(), time.Now())
		return []error{baselineErr, statusErr}
	}
	for i, err := range read(time.Minute) {
		if err != nil {
			t.Fatalf("unspoiled, service %d gave %v", i, err)
		}
	}
	for _, way := range sandboxtest.Ways {
		spoiler.SpoilShare(1, 1, way)
		for i, err := range read(300 * time.Millisecond) {
			if err == nil || input.IsError(err) {
				t.Errorf("under %s, service %d gave %v", way, i, err)
			}
		}
	}
}
