package fleet

import (
	"testing"
	"time"

	"github.com/nightbump/nightbump/internal/bump"
)

func (r *rig) loseState() {
	own := func(pr int, name string, closedAgo time.Duration, outcome bump.OutcomeName) OwnPull {
		pull := OwnPull{PR: pr, Change: proposal(name, 1).Change, Outcome: outcome}
		if closedAgo != 0 {
			pull.Closed = r.now.Add(-closedAgo)
		}
		return pull
	}
	r.github = PullList{Claims: []Claim{{Key: "open", PR: 1}}, Pulls: []OwnPull{
		own(1, "open", 0, ""), own(2, "unsaid", time.Hour, ""), own(3, "merged", day, bump.Merged),
		own(4, "closed", 30*day, bump.ClosedByMaintainer), own(5, "failed", 30*day, bump.Failed),
	}}
	r.offer(proposal("open", 1), proposal("unsaid", 1), proposal("merged", 1, to("next")), proposal("closed", 1), proposal("failed", 1))
}

func TestLostStateIsRecalledBeforeAnythingStarts(t *testing.T) {
	r := newRig(t)
	r.setup.Settings.Limits.ActiveBumps, r.failure = 1, "502"
	r.loseState()
	r.pass(time.Hour)
	r.expect("| open:unresolved unsaid:unresolved merged:unresolved closed:unresolved failed:unresolved")
	r.failure = ""
	r.pass(5 * time.Minute)
	r.expect("open unsaid | merged:rest closed:rejected failed:slot")
	r.discover()
	if len(r.starts) != 2 || r.starts[0].Recover != 1 || r.starts[1].Recover != 2 {
		t.Errorf("started %+v", r.starts)
	}
	// A recovery that fails leaves the pull request open, and so the family held.
	r.tell("open", ends(""))
	r.tell("unsaid", ends(bump.ClosedByMaintainer))
	r.pass(time.Second)
	r.discover()
	if len(r.starts) != 4 || r.lastStart().Recover != 1 {
		t.Errorf("started %+v", r.starts)
	}
}

func TestDryRunRecoversNothing(t *testing.T) {
	r := newRig(t)
	r.setup.Settings.DryRun = true
	r.loseState()
	r.expect("failed | open:other-pull unsaid:rest merged:rest closed:rejected")
}

func TestNewFleetLearnsOfRunningBumps(t *testing.T) {
	r := newRig(t)
	r.setup.Settings.Limits.ActiveBumps = 1
	running := bump.Summary{Change: proposal("a", 1).Change, State: bump.Parked, Started: r.now, PR: 9}
	r.census.Unknown, r.github.Pulls = []bump.Summary{running}, []OwnPull{{PR: 9, Change: running.Change}}
	r.offer(proposal("a", 1), proposal("b", 1))
	r.expect("a | b:slot")
	if r.starts != nil {
		t.Errorf("started %+v", r.starts)
	}
	r.census.Stopped = []string{"a"}
	r.pass(time.Hour)
	if len(r.starts) != 1 || r.lastStart().Recover != 9 {
		t.Errorf("for the pull request of a lost workflow, started %+v", r.starts)
	}
	r.tell("a", smoked)
	r.census.Stopped, r.github.Pulls = []string{"a"}, nil
	r.pass(time.Hour)
	r.expect("b |")
}

func TestBumpFoundRunningLeavesNoPhantom(t *testing.T) {
	r := newRig(t)
	r.setup.Settings.Limits.ActiveBumps = 1
	r.offer(proposal("a", 1), proposal("b", 1))
	r.fleet.NotStarted(r.lastStart(), "already started", r.now)
	r.settle()
	r.expect("b | a:unresolved")
	r.tell("b", ends(""))
	r.pass(time.Minute)
	r.expect("a |")
}

func TestRepeatedSummaryOfAnEndedBumpChangesNothing(t *testing.T) {
	r := newRig(t)
	r.offer(proposal("a", 1))
	r.tell("a", r.spent(5), ends(bump.Failed))
	old := *r.bumps["a"]
	r.pass(time.Minute)
	r.obeys(bump.Command{Verb: bump.Retry, PR: old.PR})
	r.fleet.Record(old, r.now)
	r.expect("a |")
	if o := r.fleet.Overview(r.now); o.SpentEver != 5 || len(o.Bumps) != 2 {
		t.Errorf("spent %v over %d bumps", o.SpentEver, len(o.Bumps))
	}
}
