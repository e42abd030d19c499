package results_test

import (
	"math"
	"slices"
	"testing"

	"github.com/nightbump/nightbump/internal/measure"
	"github.com/nightbump/nightbump/internal/results"
	rt "github.com/nightbump/nightbump/internal/results/resultstest"
)

func TestVerdicts(t *testing.T) {
	all := func(factor float64) func(*sweep) {
		return func(s *sweep) { s.points, _ = rt.Measure(s.expected, factor) }
	}
	one := func(factor float64) func(*sweep) {
		return func(s *sweep) { s.setSpeed(5, rt.Typical(s.expected.Points[5]).Times(factor)) }
	}
	score := func(value float64) func(*sweep) {
		return func(s *sweep) { s.evals[0] = rt.Score(s.expected.Evals[0], value) }
	}
	for name, c := range map[string]struct {
		changes []func(*sweep)
		want    results.Verdict
	}{
		"the same":                       {nil, results.Unchanged},
		"1% faster":                      {[]func(*sweep){all(1.01)}, results.Unchanged},
		"5% faster":                      {[]func(*sweep){all(1.05)}, results.Improved},
		"5% slower":                      {[]func(*sweep){all(0.95)}, results.Regressed},
		"2.1% slower, as drift might be": {[]func(*sweep){all(0.979)}, results.Unknown},
		"one point 8% slower":            {[]func(*sweep){one(0.92)}, results.Unchanged},
		"one point 15% slower":           {[]func(*sweep){one(0.85)}, results.Unknown},
		"one point 25% slower":           {[]func(*sweep){one(0.75)}, results.Regressed},
		"faster but for one point":       {[]func(*sweep){all(1.1), one(0.75)}, results.Mixed},
		"a score within sampling error":  {[]func(*sweep){score(0.955)}, results.Unchanged},
		"a score beyond sampling error":  {[]func(*sweep){score(0.92)}, results.Regressed},
		"nothing published":              {[]func(*sweep){func(s *sweep) { s.published = nil }}, results.Unknown},
		"only the evals can be compared": {[]func(*sweep){func(s *sweep) { s.points = nil }}, results.Unknown},
	} {
		s := newSweep()
		for _, change := range c.changes {
			change(s)
		}
		if got := s.assess(t).Verdict; got != c.want {
			t.Errorf("%s: %s, want %s", name, got, c.want)
		}
	}
}

func TestTrendHasAGeometricMeanAndIsJudgedByItsMedian(t *testing.T) {
	s := newSweep()
	s.setSpeed(2, rt.Typical(s.expected.Points[2]).Times(4))
	s.setSpeed(7, rt.Typical(s.expected.Points[7]).Times(0.5))
	a := s.assess(t)
	if throughput, ttft := a.Trends[0], a.Trends[1]; !near(throughput.Change, math.Pow(2, 1.0/12)-1) || !near(ttft.Change, math.Pow(2, -1.0/12)-1) {
		t.Errorf("trends %+v", a.Trends)
	}
	if throughput := a.Trends[0]; !near(throughput.Typical(), 0) || throughput.Signal != "" {
		t.Errorf("two wild points moved the median: %+v", throughput)
	}
	if w := a.Worst; w.Point != 7 || w.Metric != results.OutputThroughput || w.Signal != results.Worse {
		t.Errorf("worst %+v, want point 7's throughput", w)
	}
}

func TestNoiseSources(t *testing.T) {
	// Runs that typically lie a factor of e^step apart have this standard deviation.
	const step = 0.005
	sigma := 1.4826 * step / math.Sqrt2
	repeat := func(s *sweep, pub rt.Publication, points int, step float64) []rt.Row {
		var rows []rt.Row
		for _, p := range s.old.Points[:points] {
			rows = append(rows, pub.Result(p, rt.Typical(p).Times(math.Exp(step))))
		}
		return rows
	}
	august := rt.Publication{Run: 800, Date: "2026-08-01"}
	floor := results.Noise{Sigma: 0.01, Source: results.FromFloor}

	for name, c := range map[string]struct {
		history func(*sweep) []rt.Row
		smoke   int
		want    results.Noise
	}{
		"no repeats":    {func(*sweep) []rt.Row { return nil }, 0, floor},
		"history":       {func(s *sweep) []rt.Row { return repeat(s, august, 12, step) }, 0, results.Noise{Sigma: sigma, Freedom: 12, Source: results.FromHistory}},
		"smoke":         {func(*sweep) []rt.Row { return nil }, 10, results.Noise{Sigma: sigma, Freedom: 10, Source: results.FromReruns}},
		"both together": {func(s *sweep) []rt.Row { return repeat(s, august, 8, step) }, 2, results.Noise{Sigma: sigma, Freedom: 10, Source: results.FromBoth}},
		"a few, calm":   {func(s *sweep) []rt.Row { return repeat(s, august, 9, step) }, 0, floor},
		"a few, wild":   {func(s *sweep) []rt.Row { return repeat(s, august, 3, 10*step) }, 0, results.Noise{Sigma: 10 * sigma, Source: results.FromRaisedFloor}},
		"one run, listed thrice": {
			func(s *sweep) []rt.Row { return slices.Concat(s.published, s.published) }, 0, floor},
		"another image": {
			func(s *sweep) []rt.Row {
				rows := repeat(s, august, 12, 1)
				for i := range rows {
					rows[i] = rows[i].With("image", "vllm/vllm-openai-rocm:v0.1.0")
				}
				return rows
			}, 0, floor},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSweep()
			s.published = append(s.published, c.history(s)...)
			trial := s.trial(t)
			smoke := trial
			smoke.Run.ID, smoke.Expected = 1001, measure.Selection{Points: s.expected.Points[:c.smoke]}
			points, _ := rt.Measure(smoke.Expected, math.Exp(step))
			smoke.Evidence = rt.Evidence(t, points, nil)
			trial.Earlier = new(results.Assess(smoke))

			got := results.Assess(trial).Trends[0].Noise
			if !near(got.Sigma, c.want.Sigma) || got.Freedom != c.want.Freedom || got.Source != c.want.Source {
				t.Errorf("noise %+v, want %+v", got, c.want)
			}
		})
	}
}
