package monthtest

import (
	"slices"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/engine/triage"
	"github.com/nightbump/nightbump/internal/measure"
	"github.com/nightbump/nightbump/internal/pin"
	"github.com/nightbump/nightbump/registry"
)

const maxStrays = 2

type bisection struct {
	bump.Search
	failing measure.Selection
	strays  int
	// What the bump goes back to if no image is good.
	change    pin.Change
	end       bump.OutcomeName
	diagnosis triage.Diagnosis
}

func (c *course) bisect(failing measure.Selection, end bump.OutcomeName, diagnosis triage.Diagnosis) bool {
	if !c.Settings.Bisect || c.bisected || len(bump.Subjects(failing)) == 0 {
		return false
	}
	between := map[string][]registry.Build{}
	for _, move := range c.Change.Moves {
		var builds []registry.Build
		for _, b := range c.byKey[move.Key].newer(c.pins[move.Key].day, c.today()) {
			if b.day < c.built[move.Digest] {
				builds = append(builds, b.Build)
			}
		}
		between[move.From] = builds
	}
	move, _ := bump.MoveOf(c.Change, bump.Subjects(failing)[0].Key)
	options := bump.Options(c.Change, move, between)
	if len(options) < 2 || len(c.remeasure(c.spec, failing)) == 0 {
		return false
	}
	c.bisection, c.smoked = &bisection{bump.NewSearch(options, c.Good, c.Bad), failing, 0, c.Change, end, diagnosis}, false
	c.mended = slices.DeleteFunc(c.mended, func(r repair) bool { return r.fingerprint == diagnosis.Fingerprint })
	c.probe()
	return true
}

func (c *course) probe() {
	switch s := c.bisection; {
	case s.Done() || s.strays > maxStrays:
		c.endBisection()
	case c.retarget(s.Options[s.Next()], bump.CommitProbe):
		c.plan(bump.Probe, c.remeasure(c.spec, s.failing)[0])
	default:
		c.skipProbe()
	}
}

func (c *course) skipProbe() {
	c.bisection.Search = c.bisection.Without(c.bisection.Next())
	c.probe()
}

func (c *course) retarget(option bump.Option, kind bump.CommitKind) (usable bool) {
	if slices.ContainsFunc(option.Moves, c.gone) {
		return false
	}
	c.Change.Moves = option.Moves
	c.pin(kind)
	return true
}

func (c *course) judgeProbe(measured result) {
	s := c.bisection
	if measured.fault != nil && (s.end == bump.Regressed || diagnose(c.signatures, measured.fault).Class != s.diagnosis.Class) {
		s.strays++
		c.skipProbe()
		return
	}
	s.Search = s.With(measured.fault == nil && (s.end != bump.Regressed || c.assess().GatePassed))
	c.probe()
}

func (c *course) endBisection() {
	s := c.bisection
	for _, option := range s.Options[s.Bad:] {
		c.failed = s.failing
		c.learn(bump.Blame(s.failing, option.Image, option.Digest, s.diagnosis))
	}
	c.bisection, c.bisected, c.attempts.Repaired = nil, true, nil
	switch {
	case s.Good < 0:
		c.Change = s.change
		c.end(s.end)
	case c.retarget(s.Options[s.Good], bump.CommitRetarget):
		c.plan(bump.Smoke, c.spec.smoke)
	default:
		c.end(bump.Superseded)
	}
}
