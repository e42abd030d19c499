package fleet

import (
	"encoding/json"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/measure"
)

// failsAt has a bump find some images bad at the point of its first key that has a hash.
func (r *rig) failsAt(hash string, digests ...string) func(*bump.Summary) {
	return func(s *bump.Summary) {
		s.Failed = measure.Selection{Points: []measure.Point{{Key: s.Change.Keys[0], Hash: hash}}}
		for _, digest := range digests {
			r.learns(bump.Lesson{Kind: bump.BadImage, Digest: digest, Hardware: "h200"})(s)
		}
	}
}

// suspecting has the family a, whose live bump has failed at the point "high" on two images.
func suspecting(t *testing.T) *rig {
	r := newRig(t)
	r.setup.Settings.Timing.Rest, r.setup.Settings.Timing.RestMerged = 0, 0
	r.offer(proposal("a", 1))
	r.tell("a", r.failsAt("high", "sha256:first", "sha256:second"))
	return r
}

// bumpAgain ends the live bump of a, starts another, and returns the hash of its suspect.
func (r *rig) bumpAgain(edits ...func(*Proposal)) string {
	r.t.Helper()
	r.tell("a", ends(bump.Failed))
	r.pass(time.Second)
	r.continueAsNew()
	r.offer(proposal("a", 1, append(edits, to(strconv.Itoa(len(r.starts))))...))
	r.expect("a |")
	if points := r.lastStart().Suspect.Points; len(points) > 0 {
		return points[0].Hash
	}
	return ""
}

func TestSuspectLastsUntilItIsDisprovedOrForgotten(t *testing.T) {
	forget := func(r *rig) { r.obeys(bump.Command{Verb: bump.Forget, Memory: r.fleet.Memory[0].ID}) }
	older := func(p *Proposal) { p.Subjects[0].Older = true }
	otherKey := func(p *Proposal) { p.Change.Moves[0].Key, p.Subjects[0].Key = "a-mtp", "a-mtp" }
	validated := awaits(bump.Validated)
	for name, c := range map[string]struct {
		then func(*rig)
		want string
	}{
		"nothing":                        {func(*rig) {}, "high"},
		"its time is nearly up":          {func(r *rig) { r.pass(14*day - 2*time.Second) }, "high"},
		"its time is up":                 {func(r *rig) { r.pass(14*day - time.Second) }, ""},
		"one bad image is forgotten":     {forget, "high"},
		"both are":                       {func(r *rig) { forget(r); forget(r) }, ""},
		"all is":                         {func(r *rig) { r.obeys(bump.Command{Verb: bump.Forget, Memory: "all"}) }, ""},
		"its own bisection is validated": {func(r *rig) { r.tell("a", validated) }, "high"},
		"that is, after a recovery":      {func(r *rig) { r.tell("a", validated, func(s *bump.Summary) { s.Failed = measure.Selection{} }) }, "high"},
		"a newer image is validated":     {func(r *rig) { r.bumpAgain(); r.tell("a", validated) }, ""},
		"a newer image is only smoked":   {func(r *rig) { r.bumpAgain(); r.tell("a", smoked) }, "high"},
		"an older image is validated":    {func(r *rig) { r.bumpAgain(older); r.tell("a", validated) }, "high"},
		"only another key is validated":  {func(r *rig) { r.bumpAgain(otherKey); r.tell("a", validated) }, "high"},
		"a later bump fails elsewhere":   {func(r *rig) { r.bumpAgain(); r.tell("a", r.failsAt("low", "sha256:third"), validated) }, "low"},
	} {
		t.Run(name, func(t *testing.T) {
			r := suspecting(t)
			c.then(r)
			if got := r.bumpAgain(); got != c.want {
				t.Errorf("the next bump suspects %q, want %q", got, c.want)
			}
		})
	}
}

func TestSuspectGoesOnlyToABumpThatMovesItsKey(t *testing.T) {
	r := suspecting(t)
	r.offer(proposal("b", 1))
	if start := r.lastStart(); start.Change.Family != "b" || start.Suspect.Points != nil {
		t.Errorf("%s suspects %v", start.Change.Family, start.Suspect)
	}
	r.tell("b", ends(bump.Failed))
	if got := r.bumpAgain(func(p *Proposal) { p.Change.Moves[0].Key = "a-mtp" }); got != "" {
		t.Errorf("a bump that leaves the key where it is suspects %q", got)
	}
}

func TestFailedPointIsKeptOnce(t *testing.T) {
	r := suspecting(t)
	for _, state := range []bump.State{bump.Working, bump.Ended} {
		r.tell("a", func(s *bump.Summary) { s.State = state })
		data, err := json.Marshal(r.fleet)
		if count := strings.Count(string(data), `"high"`); err != nil || count != 1 {
			t.Errorf("once its bump is %s, the state holds it %d times: %v", state, count, err)
		}
	}
}

func TestOnlyASweepClearsAnImageThatFailedOne(t *testing.T) {
	for stage, stillBad := range map[bump.Stage]bool{bump.Smoke: true, bump.Sweep: false} {
		r := newRig(t)
		r.offer(proposal("a", 1))
		lesson := bump.Lesson{Kind: bump.BadImage, Digest: "sha256:n", Hardware: "h200", Stage: bump.Sweep}
		r.tell("a", r.failsAt("high"), r.learns(lesson))
		lesson.Kind, lesson.Stage = bump.GoodImage, stage
		r.tell("a", r.learns(lesson))
		if bad, suspected := foundBadImage(r.fleet.Memory, "a"), len(r.fleet.Suspects) > 0; bad != stillBad || suspected != stillBad {
			t.Errorf("after a good %s run, the image is bad: %t, and its point suspected: %t", stage, bad, suspected)
		}
	}
}
