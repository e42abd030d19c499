package fleet

import (
	"slices"
	"testing"
	"time"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/engine/preflight"
	"github.com/nightbump/nightbump/internal/pin"
	"github.com/nightbump/nightbump/internal/plan"
)

func TestOrderAndLimits(t *testing.T) {
	r := newRig(t)
	r.setup.Settings.Limits.ActiveBumps, r.setup.Settings.Limits.AwaitingPeople = 1, 2
	r.offer(
		proposal("fresh", 1, behind(1)), proposal("old", 1, behind(30)), proposal("last", 1),
		proposal("deleted", 1, func(p *Proposal) { p.Expired = true }), proposal("urgent", 1, func(p *Proposal) { p.Priority = 1 }),
	)
	r.expect("urgent | deleted:slot old:slot fresh:slot last:slot")
	r.obeys(bump.Command{Verb: bump.BumpNow, Family: "last"})
	r.discover()
	r.expect("urgent | last:slot deleted:slot old:slot fresh:slot")
	r.tell("urgent", awaits(bump.Validated))
	r.tell("last", awaits(bump.Validated))
	r.expect("last urgent | deleted:reviewers old:reviewers fresh:reviewers")
	r.tell("last", ends(bump.Merged))
	r.expect("deleted urgent | old:slot fresh:slot")
}

func TestOneAtATimeWhereNothingProtectsPeople(t *testing.T) {
	r := newRig(t)
	r.setup.LowPriority = false
	r.offer(proposal("a", 1), proposal("b", 1))
	r.expect("a | b:slot")
	if o := r.fleet.Overview(r.now); !o.OneAtATime || o.Limits.ActiveBumps != 1 {
		t.Errorf("the overview says %t and %+v", o.OneAtATime, o.Limits)
	}
}

func TestBusyClusterCostsNoSlot(t *testing.T) {
	r := newRig(t)
	r.setup.Settings.Limits.ActiveBumps = 3
	r.offer(proposal("a", 1, on("cluster:h200-a")), proposal("broad", 1, on("h200")), proposal("b", 1, on("cluster:h200-b")), proposal("c", 1))
	// The broad label is first in line for both of its clusters.
	r.expect("a c | broad:cluster b:cluster")
	r.tell("a", awaits(bump.Validated))
	r.expect("a broad c | b:cluster")
}

func TestLargeBumpIsNotStarvedOfBudget(t *testing.T) {
	r := newRig(t)
	r.offer(proposal("first", 200), proposal("large", 400), proposal("small", 50), proposal("huge", 501))
	r.expect("first | large:budget small:budget huge:too-large")
	r.tell("first", r.spent(120), awaits(bump.Validated))
	if o := r.fleet.Overview(r.now); o.Spent != 120 || o.Reserved != 0 {
		t.Errorf("spent %v and reserved %v", o.Spent, o.Reserved)
	}
	r.tell("first", ends(bump.Merged))
	r.pass(day - time.Second)
	r.expect("| large:budget small:budget huge:too-large")
	r.pass(time.Second)
	r.expect("large small | huge:too-large")
	r.obeys(bump.Command{Verb: bump.BumpNow, Family: "huge"})
	r.expect("huge large small |")
	if o := r.fleet.Overview(r.now); o.Spent != 0 || o.Reserved != 951 || o.SpentEver != 120 {
		t.Errorf("spent %v of %v, and reserved %v", o.Spent, o.SpentEver, o.Reserved)
	}
}

func TestRestsByOutcome(t *testing.T) {
	for outcome, rest := range map[bump.OutcomeName]time.Duration{
		bump.Failed: day, bump.Deferred: day, bump.ClosedByMaintainer: 5 * day, bump.Merged: 7 * day,
	} {
		r := newRig(t)
		r.setup.Settings.Timing.RestClosed = 5 * day
		r.offer(proposal("a", 1))
		r.tell("a", ends(outcome))
		r.offer(proposal("a", 1, to("next")))
		r.pass(rest - time.Second)
		r.expect("| a:rest")
		r.pass(time.Second)
		r.expect("a |")
	}
}

func TestSupersededGoesAgainOnce(t *testing.T) {
	r := newRig(t)
	r.offer(proposal("a", 1))
	r.proposals = []Proposal{proposal("a", 1, to("next"))}
	r.pass(time.Minute)
	r.tell("a", ends(bump.Superseded))
	if got := r.lastStart().Change.Moves[0].Digest; got != "sha256:next" {
		t.Errorf("went again with %s", got)
	}
	r.tell("a", ends(bump.Superseded))
	r.expect("|")
}

func TestABumpThatThePreflightHoldsWaitsUntilTheNextDiscovery(t *testing.T) {
	r := newRig(t)
	r.offer(proposal("a", 1))
	r.tell("a", ends(""), func(s *bump.Summary) { s.Reason = bump.ReasonHeld })
	r.pass(time.Hour)
	r.expect("| a:held")
	r.discover()
	r.expect("a |")
}

func TestBumpsThatUseNoGPURunSideBySide(t *testing.T) {
	r := newRig(t)
	r.setup.Scheduler, r.setup.LowPriority, r.setup.Settings.ChecksOnly = false, false, true
	a, b := proposal("a", 0), proposal("b", 0)
	a.Runners, b.Runners = nil, nil
	r.offer(a, b)
	r.expect("a b |")
}

func TestFaultOfTheAgentKeepsTheQueueForTheNextDiscovery(t *testing.T) {
	r := newRig(t)
	r.setup.Settings.Limits.ActiveBumps = 1
	r.offer(proposal("a", 1), proposal("b", 1), proposal("c", 1))
	r.tell("a", ends(""))
	r.tell("b", ends(bump.Deferred), func(s *bump.Summary) { s.Reason = bump.ReasonError })
	r.expect("| c:unresolved")
	r.pass(time.Hour)
	r.discover()
	r.expect("c | a:slot b:rest")
}

func TestClosedImageDoesNotReturnWithASibling(t *testing.T) {
	r := newRig(t)
	r.offer(proposal("a", 1))
	r.tell("a", ends(bump.ClosedByMaintainer))
	r.pass(100 * day)
	r.discover()
	r.expect("| a:rejected")
	r.offer(proposal("a", 1, func(p *Proposal) {
		p.Change.Keys = append(p.Change.Keys, "sibling")
		p.Change.Moves = append(p.Change.Moves, pin.Move{Key: "sibling", To: "x/engine:new", Digest: "sha256:a"})
	}))
	if got := movedKeys(r.lastStart().Change); !slices.Equal(got, []string{"sibling"}) {
		t.Errorf("moved %q", got)
	}
}

func TestRolledBackImageIsNotProposedAgain(t *testing.T) {
	pinned := func(key, image string) bump.PinView { return bump.PinView{Pin: plan.Pin{Key: key, Current: image}} }
	r := newRig(t)
	r.pins = []bump.PinView{pinned("tag", "host#x/engine:nightly-tag1"), pinned("digest", "x/engine:sha256:digest"), pinned("onward", "x/engine:older")}
	r.offer(proposal("merged", 1))
	r.tell("merged", ends(bump.Merged))
	r.pass(8 * day)
	r.pins = []bump.PinView{pinned("tag", "x/engine:old"), pinned("digest", "x/engine:old"), pinned("onward", "x/engine:old")}
	r.offer(proposal("merged", 1), proposal("tag", 1), proposal("digest", 1), proposal("onward", 1),
		proposal("logged", 1, func(p *Proposal) { p.Subjects[0].RolledBack = true }))
	r.expect("onward | merged:rejected tag:rejected digest:rejected logged:rejected")
}

func TestHoldsAndOthersPulls(t *testing.T) {
	holds := []preflight.Hold{{Kind: preflight.EnginePatch, Detail: "patches the engine"}}
	r := newRig(t)
	r.github.Claims = []Claim{{Key: "claimed", PR: 7, URL: "pull/7"}}
	r.offer(proposal("claimed", 1), proposal("held", 1, func(p *Proposal) { p.Holds = holds }), proposal("broken", 1, func(p *Proposal) { p.Problem = "line 3" }))
	r.expect("| claimed:other-pull held:held broken:unresolved")
	if list := r.fleet.Watchlist(); list.Claims != list.ClaimsDigest(r.github.Claims) || list.Claims == list.ClaimsDigest(nil) {
		t.Error("the watch cannot tell when the claims change")
	}
	r.obeys(bump.Command{Verb: bump.BumpNow, Family: "held"})
	if start := r.lastStart(); start.AskedBy != "ops" || !slices.Equal(start.Overridden, holds) {
		t.Errorf("started %+v", start)
	}
	r.fleet.SetClaims(nil)
	r.settle()
	r.expect("claimed held | broken:unresolved")
}

func TestResolvesAgainOnlyWhatHasWaited(t *testing.T) {
	r := newRig(t)
	r.setup.Settings.Limits.ActiveBumps = 1
	r.offer(proposal("a", 1), proposal("down", 1), proposal("gone", 1), proposal("moved", 1), proposal("later", 1))
	r.pass(time.Hour)
	if r.resolved != nil {
		t.Errorf("resolved %q before any was due", r.resolved)
	}
	r.resolve = func(wish ResolveItem, _ []bump.Lesson) Found {
		if wish.Family == "moved" {
			return Found{Proposal: new(proposal("moved", 1, to("next")))}
		}
		return Found{Detail: "no answer", Transient: wish.Family == "down"}
	}
	r.tell("a", awaits(bump.Validated))
	r.expect("a moved | down:unresolved later:slot")
	if got := r.lastStart().Change.Moves[0].Digest; got != "sha256:next" || slices.Contains(r.resolved, "later") {
		t.Errorf("started %s, having resolved %q", got, r.resolved)
	}
	r.pass(5 * time.Minute)
	r.expect("a moved | down:slot later:slot")
}
