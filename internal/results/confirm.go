package results

import (
	"slices"

	"github.com/nightbump/nightbump/internal/lists"
)

// Confirm folds in second measurements of what failed the gate. A breach holds
// unless its point was measured again, could be put to the same tests, and
// passed them. A typical loss holds if the median of the second measurements is
// over the limit too. The first values and their verdict stay: they are what a
// merge would publish.
//
// Workflows call Confirm, so its answer for a stored assessment must never change.
func (a Assessment) Confirm(again ...Assessment) Assessment {
	a.Points, a.Evals = slices.Clone(a.Points), slices.Clone(a.Evals)
	var points []PointResult
	var evals []EvalResult
	for _, b := range again {
		// The points of a second run were picked for being bad, so its own medians are not typical.
		b = b.WithoutTypicalBreaches()
		if !slices.ContainsFunc(b.Problems, func(c Cause) bool { return c.Reason == WrongCommit }) {
			points, evals = append(points, b.Points...), append(evals, b.Evals...)
		}
	}
	for _, setup := range a.setups() {
		for _, p := range setup {
			second := secondMeasurements(*p, points)
			typicalHolds := slices.ContainsFunc(p.Breaches, func(b Breach) bool {
				return b.IsTypical() && typicalLossRepeats(b, setup, points)
			})
			p.retest(len(second) > 0, typicalHolds || slices.ContainsFunc(second, PointResult.Fails))
		}
	}
	for i, e := range a.Evals {
		second := lists.Filter(evals, func(f EvalResult) bool {
			return f.Same(e.Eval) && f.Task == e.Task && f.Verified() && (f.Compared() || !e.Compared())
		})
		a.Evals[i].retest(len(second) > 0, slices.ContainsFunc(second, EvalResult.Fails))
	}
	a.GatePassed = a.passesGate()
	return a
}

// secondMeasurements returns the results of a point that can be put to all the tests of its first.
func secondMeasurements(first PointResult, again []PointResult) []PointResult {
	return lists.Filter(again, func(q PointResult) bool {
		return idOf(q.Point) == idOf(first.Point) && q.Verified() &&
			len(q.Deltas) >= len(first.Deltas) && (q.Requests > 0 || first.Requests == 0)
	})
}

// typicalLossRepeats reports whether the points that represent a breach show it again.
// Where one of them lacks the metric this time, the breach stands.
func typicalLossRepeats(breach Breach, setup []*PointResult, again []PointResult) bool {
	var deltas []Delta
	for _, p := range setup {
		if !slices.Contains(p.Breaches, breach) {
			continue
		}
		for _, q := range secondMeasurements(*p, again) {
			d, compared := q.Delta(breach.Metric)
			if !compared {
				return true
			}
			deltas = append(deltas, d)
		}
	}
	return len(deltas) > 0 && medianDelta(deltas).exceeds(breach.Limit)
}

func (s *Standing) retest(measured, failed bool) {
	switch {
	case !s.Fails() || s.Retest == Held:
	case !measured:
		s.Retest = Untested
	case failed:
		s.Retest = Held
	default:
		s.Retest = Cleared
	}
}
