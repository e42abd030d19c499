package results_test

import (
	"flag"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/nightbump/nightbump/internal/measure"
	"github.com/nightbump/nightbump/internal/results"
	rt "github.com/nightbump/nightbump/internal/results/resultstest"
)

func TestVerdicts(t *testing.T) {
	all := func(factor float64) func(*sweep) {
		return func(s *sweep) { s.points, _ = rt.Measure(s.expected, factor) }
	}
	one := func(s *sweep) { s.setSpeed(5, rt.Typical(s.expected.Points[5]).Times(0.8)) }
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
		"one point slower":               {[]func(*sweep){one}, results.Regressed},
		"faster but for one point":       {[]func(*sweep){all(1.1), one}, results.Mixed},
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

func TestTrendIsTheGeometricMean(t *testing.T) {
	s := newSweep()
	s.setSpeed(2, rt.Typical(s.expected.Points[2]).Times(4))
	s.setSpeed(7, rt.Typical(s.expected.Points[7]).Times(0.5))
	a := s.assess(t)
	if throughput, ttft := a.Trends[0], a.Trends[1]; !near(throughput.Change, math.Pow(2, 1.0/12)-1) || !near(ttft.Change, math.Pow(2, -1.0/12)-1) {
		t.Errorf("trends %+v", a.Trends)
	}
	if w := a.Worst; w.Point != 7 || w.Metric != results.OutputThroughput || w.Signal != results.Worse {
		t.Errorf("worst %+v, want point 7's throughput", w)
	}
}

func TestNoiseSources(t *testing.T) {
	// Two runs that lie a factor of e^step apart have this standard deviation.
	const step = 0.01
	sigma := step / math.Sqrt2
	repeat := func(s *sweep, pub rt.Publication, points int, step float64) []rt.Row {
		var rows []rt.Row
		for _, p := range s.old.Points[:points] {
			rows = append(rows, pub.Result(p, rt.Typical(p).Times(math.Exp(step))))
		}
		return rows
	}
	august := rt.Publication{Run: 800, Date: "2026-08-01"}
	floor := results.Noise{Sigma: 0.02, Source: results.FromFloor}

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

var trials = flag.Int("trials", 500, "simulated sweeps for each figure of docs/verdict.md")

type tally map[results.Verdict]int

// simulation draws sweeps of twelve points with 2% noise on every value. The
// baseline is the last of five runs, and the five give the estimate of noise.
type simulation struct {
	loss        func(point int) float64
	latencyToo  bool    // the loss slows requests too, and not only throughput
	sharedNoise float64 // moves all the points of a run together
}

func (s simulation) verdicts(seed uint64) tally {
	random := rand.New(rand.NewPCG(seed, 1)) //nolint:gosec // a simulation must repeat
	old, family := rt.Family("engine:1"), rt.Family("engine:2")
	old.Evals, family.Evals = nil, nil
	measure := func(points []measure.Point, run int, loss func(int) float64) []results.Sample {
		shared := s.sharedNoise * random.NormFloat64()
		noisy := func(value float64) float64 { return value * (1 + shared + 0.02*random.NormFloat64()) }
		samples := make([]results.Sample, len(points))
		for i, p := range points {
			speed := rt.Typical(p)
			if s.latencyToo {
				speed = speed.Times(1 - loss(i))
			} else {
				speed.Output *= 1 - loss(i)
			}
			samples[i] = results.Sample{
				Identity: p.Identity, Origin: results.Origin{Run: strconv.Itoa(run)}, Image: p.Image, Dataset: rt.Dataset, Requests: 1000,
				Values: results.Values{results.OutputThroughput: noisy(speed.Output), results.MeanTTFT: noisy(speed.TTFT), results.MeanTPOT: noisy(speed.TPOT)},
			}
		}
		return samples
	}

	counts := tally{}
	for range *trials {
		var published results.Published
		for run := range 5 {
			published.Current = measure(old.Points, run+1, everywhere(0))
			published.History = append(published.History, published.Current...)
		}
		upload := results.Upload{Name: "results_bmk", Rows: results.Rows{Samples: measure(family.Points, 6, s.loss)}}
		trial := rt.Trial(family, results.Evidence{Uploads: []results.Upload{upload}}, results.NewBaseline(old, published))
		counts[results.Assess(trial).Verdict]++
	}
	return counts
}

func everywhere(loss float64) func(int) float64 { return func(int) float64 { return loss } }

func atOnePoint(loss float64) func(int) float64 {
	return func(point int) float64 {
		if point == 5 {
			return loss
		}
		return 0
	}
}

func TestSimulatedErrorRates(t *testing.T) {
	called := func(counts tally) int { return *trials - counts[results.Unchanged] }
	caught := func(counts tally) int { return counts[results.Regressed] }
	for seed, c := range []struct {
		name string
		simulation
		count     func(tally) int
		low, high float64
	}{
		{"unchanged, called anything else", simulation{loss: everywhere(0)}, called, 0, 0.01},
		{"5% less throughput everywhere, caught", simulation{loss: everywhere(0.05)}, caught, 0.95, 1},
		{"5% slower in all metrics everywhere, caught", simulation{loss: everywhere(0.05), latencyToo: true}, caught, 0.95, 1},
		{"15% less throughput at one point, caught", simulation{loss: atOnePoint(0.15)}, caught, 0.85, 0.95},
		{"16% less throughput at one point, caught", simulation{loss: atOnePoint(0.16)}, caught, 0.92, 1},
		{"13% slower in all metrics at one point, caught", simulation{loss: atOnePoint(0.13), latencyToo: true}, caught, 0.94, 1},
		{"unchanged with 1% noise shared by a run, called anything else", simulation{loss: everywhere(0), sharedNoise: 0.01}, called, 0.02, 0.15},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			share := float64(c.count(c.verdicts(uint64(seed)))) / float64(*trials) //nolint:gosec // an index is not negative
			t.Logf("%.2f%% of %d", share*100, *trials)
			if share < c.low || share > c.high {
				t.Errorf("want %g%% to %g%%", c.low*100, c.high*100)
			}
		})
	}
}
