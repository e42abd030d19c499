package fleet

import (
	"fmt"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/plan"
)

func TestDeltaGivesTheQueueThatTheWholeOfferDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		whole, lean := newRig(t), newRig(t)
		for range rapid.IntRange(1, 8).Draw(t, "discoveries") {
			offer := Offer{Setup: whole.setup, Read: whole.now}
			for i := range 8 {
				name := fmt.Sprint("f", i)
				state := rapid.SampledFrom([]string{"current", "failed", "m", "n"}).Draw(t, name)
				offer.Pins = append(offer.Pins, bump.PinView{Pin: plan.Pin{Key: name, Reason: state}})
				if state == "failed" {
					offer.Unsure = append(offer.Unsure, name)
				} else if state != "current" {
					offer.Proposals = append(offer.Proposals, proposal(name, 1, to(state+name), behind(i)))
				}
			}
			whole.fleet.Accept(offer, whole.now)
			lean.fleet.Accept(throughJSON(t, offer.Without(lean.fleet.Holdings())), lean.now)
			ending := rapid.Bool().Draw(t, "ending")
			for _, r := range []*rig{whole, lean} {
				r.proposals = offer.Proposals
				r.settle()
				if ending && len(r.fleet.Live) > 0 {
					r.tell(r.fleet.Live[0].name(), ends(bump.Failed))
				}
				r.pass(time.Minute)
			}
			if digestOf(whole.fleet.Overview(whole.now)) != digestOf(lean.fleet.Overview(lean.now)) {
				t.Fatalf("got  %+v\nwant %+v", lean.fleet.Overview(lean.now), whole.fleet.Overview(whole.now))
			}
		}
	})
}

func TestFailedPinLeavesItsFamilyQueued(t *testing.T) {
	r := newRig(t)
	r.obeys(bump.Command{Verb: bump.Pause})
	r.offer(proposal("a", 1), proposal("b", 1))
	r.fleet.Accept(Offer{Setup: r.setup, Read: r.now, Unsure: []string{"a"}}.Without(r.fleet.Holdings()), r.now)
	r.settle()
	r.expect("| a:paused")
}

func TestAttemptsLastAsLongAsDoubt(t *testing.T) {
	timing := newRig(t).setup.Settings.Timing
	var attempt Attempt
	for pause := time.Duration(-1); pause != 0; attempt.Waited += pause {
		pause = attempt.Failed("502", timing).Pause
	}
	if attempt.Waited < timing.Doubt || attempt.Waited > timing.Doubt*7/6 {
		t.Errorf("gave up after %v", attempt.Waited)
	}
}
