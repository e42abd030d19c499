package monthtest

import (
	"flag"
	"math"
	"slices"
	"testing"

	"github.com/nightbump/nightbump/internal/config"
	"github.com/nightbump/nightbump/registry"
)

var seeds = flag.Int("seeds", 16, "the months that each case of BenchmarkMonth simulates")

// safeguards says which of the four are on.
type safeguards struct{ preflight, canary, memory, bisect bool }

var allOn = safeguards{true, true, true, true}

func (s safeguards) config() config.Config {
	c := config.Default()
	c.Repair.Preflight, c.Repair.Canary, c.Repair.Bisect = s.preflight, s.canary, s.bisect
	if !s.memory {
		c.Timing.Memory = 0
	}
	return c
}

// arm is one way to run the agent.
type arm struct {
	name string
	safeguards
	lapses       []lapse
	releasedGate bool
	heavySmoke   bool
}

// arms begins with the two that the others are compared with.
var arms = []arm{
	{name: "all-off"},
	{name: "all-on", safeguards: allOn},
	{name: "released-gate", safeguards: allOn, releasedGate: true},
	{name: "released-gate-all-off", releasedGate: true},
	{name: "heavy-smoke", safeguards: allOn, heavySmoke: true},
	{name: "no-preflight", safeguards: safeguards{false, true, true, true}},
	{name: "no-canary", safeguards: safeguards{true, false, true, true}},
	{name: "no-memory", safeguards: safeguards{true, true, false, true}},
	{name: "no-bisect", safeguards: safeguards{true, true, true, false}},
	{name: "no-doubling", safeguards: allOn, lapses: []lapse{steadyRests}},
	{name: "no-suspect", safeguards: allOn, lapses: []lapse{noSuspects}},
}

// months are the records of one arm, by seed.
type months []record

func (a arm) replay(s *setting, worlds []world, c config.Config) (all months) {
	if a.releasedGate {
		c.Policy = releasedPolicy()
	}
	if a.heavySmoke {
		s = s.withHeavySmoke()
	}
	for _, w := range worlds {
		all = append(all, simulate(s, w, c, a.lapses...))
	}
	return all
}

func (all months) each(figure func(record) float64) (values []float64) {
	for _, r := range all {
		values = append(values, figure(r))
	}
	return values
}

func (all months) mean(figure func(record) float64) float64 { return mean(all.each(figure)) }

func worldsOf(s *setting, count int) (worlds []world) {
	for seed := range count {
		worlds = append(worlds, newWorld(s, seed+1))
	}
	return worlds
}

// BenchmarkMonth reports simulated figures, each a mean over the seeds. Its time means nothing.
func BenchmarkMonth(b *testing.B) {
	for _, channel := range []registry.Channel{registry.Same, registry.Nightly} {
		b.Run(string(channel), func(b *testing.B) {
			s := reference(b, channel)
			worlds := worldsOf(s, *seeds)
			describe(b, s)
			played := map[string]months{}
			play := func(a arm) months {
				if played[a.name] == nil {
					played[a.name] = a.replay(s, worlds, a.config())
				}
				return played[a.name]
			}
			for _, a := range arms {
				b.Run(a.name, func(b *testing.B) { reportFigures(b, play(a), play(arms[0]), play(arms[1])) })
			}
		})
	}
}

func describe(b *testing.B, s *setting) {
	var nightly, blocked int
	var behind []float64
	for _, t := range s.tracks {
		if behind = append(behind, float64(t.behind(t.pinned, days-1))); t.nightly {
			nightly++
		}
		if t.blocked {
			blocked++
		}
	}
	b.Logf("%d pins, %d on a line, in %d families: %d follow nightlies, %d are blocked; with no bump the median ends %.1f days behind",
		len(s.repo.Pins()), len(s.tracks), len(s.families), nightly, blocked, median(behind))
}

// ratio divides the means of two figures that are paired by seed, and gives the standard error.
func ratio(values, base []float64) (ratio, standardError float64) {
	ratio = mean(values) / mean(base)
	var squares []float64
	for i := range values {
		residual := values[i] - ratio*base[i]
		squares = append(squares, residual*residual)
	}
	return ratio, math.Sqrt(mean(squares)/float64(max(len(values)-1, 1))) / mean(base)
}

func reportFigures(b *testing.B, all, off, on months) {
	for unit, figure := range map[string]func(record) float64{
		"gpu-h":             record.total,
		"bumps":             func(r record) float64 { return float64(r.bumps) },
		"firsts-with-drift": func(r record) float64 { return r.met(true) },
		"firsts-with-fault": func(r record) float64 { return r.met(false) },
		"bad-image-gpu-h":   record.onBadImages,
		"bad-sweep-gpu-h":   record.onBadSweeps,
		"bad-again-gpu-h":   record.onBadImagesAgain,
		"false-alarm-gpu-h": record.onFalseAlarms,
		"safeguard-gpu-h":   record.onSafeguards,
		"false-regressions": func(r record) float64 { return float64(r.falseRegressions) },
		"slow-validated":    func(r record) float64 { return float64(r.slowValidated) },
	} {
		b.ReportMetric(all.mean(figure), unit)
	}
	for unit, figure := range map[string]func(record) float64{
		"wasted": record.wasted, "validated": record.validated, "days-behind": record.medianBehind,
	} {
		b.ReportMetric(all.mean(figure), unit)
		b.ReportMetric(slices.Min(all.each(figure)), unit+"-least")
		b.ReportMetric(slices.Max(all.each(figure)), unit+"-most")
	}
	b.ReportMetric(all.mean(record.total)/all.mean(record.validated), "gpu-h/validated")

	compare := func(unit string, base months, figure func(record) float64) {
		value, standardError := ratio(all.each(figure), base.each(figure))
		b.ReportMetric(value, unit)
		b.ReportMetric(standardError, unit+"-error")
	}
	compare("wasted-vs-off", off, record.wasted)
	compare("wasted-vs-on", on, record.wasted)
	compare("validated-vs-on", on, record.validated)
	compare("overhead-vs-on", on, func(r record) float64 { return r.wasted() + r.onSafeguards() })
}
