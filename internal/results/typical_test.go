package results_test

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/measure"
	"github.com/nightbump/nightbump/internal/results"
	rt "github.com/nightbump/nightbump/internal/results/resultstest"
)

// sweepAt returns a sweep whose first points run at these shares of the baseline's speed.
func sweepAt(factors ...float64) *sweep {
	s := newSweep()
	for i, factor := range factors {
		s.setSpeed(i, rt.Typical(s.expected.Points[i]).Times(factor))
	}
	return s
}

func times(n int, factor float64) []float64 { return slices.Repeat([]float64{factor}, n) }

// measureAgain assesses a run of the selection alone, with a share of the baseline's speed for each point.
func measureAgain(t *testing.T, selection measure.Selection, factors ...float64) results.Assessment {
	t.Helper()
	var rows []rt.Row
	for i, factor := range factors {
		rows = append(rows, rt.Result(selection.Points[i], rt.Typical(selection.Points[i]).Times(factor)))
	}
	trial := newSweep().trial(t)
	trial.Run.Sweep, trial.Expected, trial.Evidence = false, selection, rt.Evidence(t, rows, nil)
	return results.Assess(trial)
}

func TestTheDefaultGate(t *testing.T) {
	ttft := func(points int, factor float64) *sweep {
		s := newSweep()
		for i := range points {
			speed := rt.Typical(s.expected.Points[i])
			speed.TTFT *= factor
			s.setSpeed(i, speed)
		}
		return s
	}
	for name, c := range map[string]struct {
		sweep   *sweep
		failing int
	}{
		"9% slower":                  {sweepAt(times(12, 0.91)...), 0},
		"11% slower":                 {sweepAt(times(12, 0.89)...), 3},
		"28% slower":                 {sweepAt(times(12, 0.72)...), 3},
		"most points 15% slower":     {sweepAt(times(7, 0.85)...), 3},
		"a few points 25% slower":    {sweepAt(times(5, 0.75)...), 0},
		"one point 35% slower":       {sweepAt(0.65), 1},
		"TTFT 29% longer":            {ttft(12, 1.29), 0},
		"TTFT 31% longer":            {ttft(12, 1.31), 3},
		"one point's TTFT sixfold":   {ttft(1, 6), 0},
		"one point's TTFT ten times": {ttft(1, 10), 1},
	} {
		a := c.sweep.assess(t)
		if got := len(a.Failing().Points); got != c.failing || a.GatePassed != (c.failing == 0) {
			t.Errorf("%s: %d points to measure again, want %d; GatePassed = %t", name, got, c.failing, a.GatePassed)
		}
	}
}

func TestAStoredPolicyTestsNoMedian(t *testing.T) {
	s := newSweep()
	for i, p := range s.expected.Points {
		speed := rt.Typical(p)
		speed.Output *= 0.72
		s.setSpeed(i, speed)
	}
	trial := s.trial(t)
	if results.Assess(trial).GatePassed {
		t.Error("the default gate passed 28% less throughput")
	}
	trial.Policy = releasedPolicy(t)
	if !results.Assess(trial).GatePassed {
		t.Error("a running bump's gate has changed")
	}
}

func TestTypicalPointsRepresentALoss(t *testing.T) {
	s := sweepAt(0.72, 0.75, 0.80, 0.82, 0.84, 0.85, 0.85, 0.86, 0.95, 1, 1, 1.1)
	a := s.assess(t)
	want := []measure.Point{s.expected.Points[5], s.expected.Points[6], s.expected.Points[7]}
	if diff := cmp.Diff(want, a.Failing().Points); diff != "" {
		t.Errorf("to measure again (-want +got):\n%s", diff)
	}
	if b := a.Points[5].Breaches[0]; b.Rule != results.ThroughputLoss || !near(b.Value, -0.15) || b.MedianOf != 12 {
		t.Errorf("breach %+v", b)
	}
	if !bump.Passes(a, bump.BreachedRules(a)) || bump.Passes(a, []results.Rule{results.EvalLoss}) {
		t.Error("accepting the broken rules, and only those, must let a typical loss through")
	}

	probe, _ := bump.WorstRegression(a)
	if len(probe.Points) != 1 || measureAgain(t, probe, 0.85).GatePassed || !measureAgain(t, probe, 0.97).GatePassed {
		t.Errorf("a probe of %+v cannot tell a slow image from a good one", probe)
	}
}

func TestConfirmATypicalLoss(t *testing.T) {
	first := sweepAt(times(12, 0.85)...).assess(t)
	for name, c := range map[string]struct {
		second []float64
		passes bool
	}{
		"it was a slow night":       {[]float64{1, 0.99, 1.01}, true},
		"one point dips again":      {[]float64{0.8, 1, 1}, true},
		"it is slow again":          {[]float64{0.85, 0.86, 0.84}, false},
		"one point is lucky":        {[]float64{1, 0.85, 0.85}, false},
		"one point collapses":       {[]float64{0.5, 1, 1}, false},
		"one point has no result":   {[]float64{1, 1}, false},
		"it is just within a limit": {[]float64{0.92, 0.92, 0.92}, true},
	} {
		if got := first.Confirm(measureAgain(t, first.Failing(), c.second...)).GatePassed; got != c.passes {
			t.Errorf("%s: GatePassed = %t", name, got)
		}
	}
}

func TestOnePointMeasuredAgainIsNotItsSetupsMedian(t *testing.T) {
	first := sweepAt(0.6).assess(t)
	if !first.Confirm(measureAgain(t, first.Failing(), 0.85)).GatePassed {
		t.Error("a point that is back within its own limit was held to the median's")
	}
}

func TestASlowKeyCannotHideInItsFamily(t *testing.T) {
	for name, c := range map[string]struct {
		moved bool
		want  results.Verdict
	}{
		"on the new image":  {true, results.Regressed},
		"on the pinned one": {false, results.Unchanged},
	} {
		old, family := rt.Family(rt.OldImage), rt.Family(rt.NewImage)
		old.Evals, family.Evals = nil, nil
		var published, rows []rt.Row
		for i := range family.Points {
			factor := 1.0
			if i >= 9 {
				factor = 0.88
				old.Points[i].Key, family.Points[i].Key = "sibling", "sibling"
				if !c.moved {
					family.Points[i] = old.Points[i]
				}
			}
			p := family.Points[i]
			pinned := rt.Publication{Run: 900, Date: "2026-09-01"}
			published = append(published, pinned.Result(old.Points[i], rt.Typical(p)))
			rows = append(rows, rt.Result(p, rt.Typical(p).Times(factor)))
		}
		s := newSweep()
		s.old, s.expected, s.published, s.points, s.evals = old, family, published, rows, nil
		a := s.assess(t)
		if !slices.Equal(a.Failing().Points, family.Points[9:]) || a.Verdict != c.want {
			t.Errorf("%s: %s, with %d points failing", name, a.Verdict, len(a.Failing().Points))
		}
		if probe, _ := bump.WorstRegression(a); (len(probe.Points) > 0) != c.moved {
			t.Errorf("%s: would bisect on %+v", name, probe)
		}
	}
}
