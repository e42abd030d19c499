package fleet

import (
	"testing"
	"time"

	"github.com/nightbump/nightbump/internal/bump"
)

func TestPermitsShareAClusterInTurn(t *testing.T) {
	r := newRig(t)
	r.offer(proposal("a", 1), proposal("b", 1), proposal("c", 1))
	r.tell("a", wants(1, 1, true, "cluster:h200-a"))
	r.pass(time.Second)
	r.tell("c", wants(1, 1, true, "h200"))
	r.pass(time.Second)
	r.tell("b", wants(1, 1, true, "cluster:h200-b"))
	r.expectPermits("a1 c1:cluster b1:cluster")
	r.tell("b")
	r.tell("a")
	r.expectPermits("a1")
	r.tell("b", func(s *bump.Summary) { s.Execution = "continued" })
	r.expectPermits("b1:cluster")
	r.pass(time.Second)
	r.continueAsNew()
	r.tell("a", func(s *bump.Summary) { s.Running = true })
	r.expectPermits("")
	r.tell("a", wants(2, 1, true, "cluster:h200-a"))
	r.expectPermits("c1 a2:cluster")
	r.tell("c", ends(bump.Failed))
	r.expectPermits("b1 a2")
}

func TestRunWithoutAPermitHoldsItsCluster(t *testing.T) {
	r := newRig(t)
	r.offer(proposal("a", 1), proposal("b", 1))
	r.tell("a", func(s *bump.Summary) { s.Running = true })
	r.tell("b", wants(1, 1, true, "cluster:a"))
	r.expectPermits("b1:cluster")
}

func TestPauseStopsAdmissionsAndPermits(t *testing.T) {
	r := newRig(t)
	r.offer(proposal("a", 1), proposal("b", 1))
	r.tell("a", wants(1, 1, true))
	r.obeys(bump.Command{Verb: bump.Pause})
	r.tell("b", wants(1, 1, true))
	r.offer(proposal("c", 1))
	r.expect("a b | c:paused")
	r.expectPermits("a1 b1:paused")
	r.obeys(bump.Command{Verb: bump.Resume})
	r.expect("a b c |")
	r.expectPermits("b1")
}

func TestExtraRunWaitsForBudgetButNotForEver(t *testing.T) {
	reserves := func(s *bump.Summary) { s.Reserve = 240 }
	r := newRig(t)
	r.offer(proposal("a", 250), proposal("b", 250), proposal("c", 10))
	r.tell("a", r.spent(10), reserves, wants(2, 30, false))
	r.tell("b", r.spent(10), reserves, wants(2, 30, false))
	r.expectPermits("a2:budget b2:budget")
	// Each waits for what the other has reserved, and no more can be gained by waiting.
	r.pass(day)
	r.expectPermits("a2")
	r.expect("a b | c:budget")
	r.tell("a", r.spent(30), wants(3, 240, true), func(s *bump.Summary) { s.Reserve = 0 })
	r.expectPermits("a3")
	r.tell("a", r.spent(100), awaits(bump.Validated))
	r.expectPermits("b2")
	r.expect("a b c |")
}

func TestSchedulerParksAndNeverCloses(t *testing.T) {
	r := newRig(t)
	r.setup.Scheduler, r.setup.Settings.Limits.RunsPerCluster = true, 2
	r.free = map[string]int{"h200-a": 3, "full": 0}
	r.offer(proposal("a", 1, on("h200")), proposal("b", 1, on("h200")), proposal("full", 1), proposal("unlisted", 1))
	r.expect("a b | full:capacity unlisted:capacity")
	r.tell("a", wants(1, 1, true))
	r.tell("b", wants(1, 1, true))
	r.expectPermits("a1 b1:capacity") // a has taken two of the three nodes

	r.pass(3 * day)
	r.continueAsNew()
	r.expectPermits("")
	needs := r.fleet.Watchlist().Needs
	if len(needs) != 3 || r.capacity().Short(needs[0]) != "" || r.capacity().Short(needs[1]) != needs[1].Short {
		t.Errorf("the watch is to look for %+v", needs)
	}
	for _, useless := range []Capacity{{At: r.now}, {At: r.now.Add(-time.Hour), Free: r.free}} {
		r.fleet.SetCapacity(useless, r.now)
		r.settle()
		r.expectPermits("")
	}
	r.setup.Settings.Timing.Poll = time.Second
	r.discover()
	r.fleet.SetCapacity(r.capacity(), r.now)
	r.now = r.now.Add(2 * time.Second)
	r.settle()
	r.expectPermits("b1")

	// Room that was there once is no ground for a later run.
	r.pass(time.Hour)
	r.free = nil
	r.tell("a", wants(2, 1, true))
	r.expectPermits("a2:capacity")
}
