package results

import "slices"

// slack keeps a value that lies exactly on a limit from failing by rounding.
const slack = 1e-9

func (a *Assessment) applyGate(gate Gate) {
	for i := range a.Points {
		a.Points[i].Breaches = gate.pointBreaches(a.Points[i])
	}
	for i := range a.Evals {
		a.Evals[i].Breaches = gate.evalBreaches(a.Evals[i])
	}
	a.GatePassed = a.passesGate()
}

// firstDelta returns the first of the metrics that was compared.
func (p PointResult) firstDelta(metrics ...Metric) (Delta, bool) {
	for _, m := range metrics {
		if d, ok := p.Delta(m); ok {
			return d, true
		}
	}
	return Delta{}, false
}

// loss is how much worse a metric got, as a fraction of the baseline.
func (d Delta) loss() float64 {
	if d.Metric.IsTime() {
		return d.Change
	}
	return -d.Change
}

func (g Gate) pointBreaches(p PointResult) []Breach {
	var breaches []Breach
	// Each test takes the first metric that both sides have, so that a row
	// without tails is held to its means and not waved through.
	test := func(rule Rule, limit float64, metrics ...Metric) {
		if d, ok := p.firstDelta(metrics...); ok && d.loss() > limit+slack {
			breaches = append(breaches, Breach{rule, d.Metric, d.Change, limit})
		}
	}
	test(ThroughputLoss, g.ThroughputLoss, OutputThroughput, TotalThroughput)
	test(LatencyLoss, g.LatencyLoss, P90TTFT, MeanTTFT, MedianTTFT)
	test(LatencyLoss, g.LatencyLoss, P90FullInteractivity, P90Interactivity, MeanTPOT, MedianTPOT)
	test(LatencyLoss, g.LatencyLoss, P90EndToEnd)
	test(LatencyLoss, g.LatencyLoss, P90NormInteractivity)
	if share := float64(p.Errors) / float64(max(p.Requests, 1)); share > g.RequestErrors+slack {
		breaches = append(breaches, Breach{Rule: RequestErrors, Value: share, Limit: g.RequestErrors})
	}
	return breaches
}

func (g Gate) evalBreaches(e EvalResult) []Breach {
	var breaches []Breach
	floor := g.evalFloor(e)
	if e.Verified() && e.New.Value < floor-slack {
		breaches = append(breaches, Breach{Rule: EvalFloor, Value: e.New.Value, Limit: floor})
	}
	if e.Compared() {
		if change := e.New.Value/e.Old.Value - 1; -change > g.EvalLoss+slack {
			breaches = append(breaches, Breach{Rule: EvalLoss, Value: change, Limit: g.EvalLoss})
		}
	}
	return breaches
}

// Confirm folds in second measurements of what failed the gate. A breach holds
// unless its point was measured again, could be put to the same tests, and
// passed them all. The first values and their verdict stay: they are what a
// merge would publish.
func (a Assessment) Confirm(again ...Assessment) Assessment {
	a.Points, a.Evals = slices.Clone(a.Points), slices.Clone(a.Evals)
	var points []PointResult
	var evals []EvalResult
	for _, b := range again {
		if !slices.ContainsFunc(b.Problems, func(c Cause) bool { return c.Reason == WrongCommit }) {
			points, evals = append(points, b.Points...), append(evals, b.Evals...)
		}
	}
	for i, p := range a.Points {
		var second []Standing
		for _, q := range points {
			if idOf(q.Point) == idOf(p.Point) && q.Verified() && len(q.Deltas) >= len(p.Deltas) && (q.Requests > 0 || p.Requests == 0) {
				second = append(second, q.Standing)
			}
		}
		a.Points[i].retest(second)
	}
	for i, e := range a.Evals {
		var second []Standing
		for _, f := range evals {
			if f.Same(e.Eval) && f.Task == e.Task && f.Verified() && (f.Compared() || !e.Compared()) {
				second = append(second, f.Standing)
			}
		}
		a.Evals[i].retest(second)
	}
	a.GatePassed = a.passesGate()
	return a
}

func (s *Standing) retest(second []Standing) {
	switch {
	case !s.Fails() || s.Retest == Held:
	case len(second) == 0:
		s.Retest = Untested
	case slices.ContainsFunc(second, Standing.Fails):
		s.Retest = Held
	default:
		s.Retest = Cleared
	}
}
