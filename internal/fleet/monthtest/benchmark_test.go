package monthtest

import (
	"flag"
	"math"
	"slices"
	"testing"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/config"
	"github.com/nightbump/nightbump/registry"
)

var seeds = flag.Int("seeds", 12, "the months that each case of BenchmarkMonth simulates")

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

// arms begins with the one that the others are compared with.
var arms = []struct {
	name string
	safeguards
	lapses []lapse
}{
	{"all-off", safeguards{}, nil},
	{"all-on", allOn, nil},
	{"no-preflight", safeguards{false, true, true, true}, nil},
	{"no-canary", safeguards{true, false, true, true}, nil},
	{"no-memory", safeguards{true, true, false, true}, nil},
	{"no-bisect", safeguards{true, true, true, false}, nil},
	{"no-doubling", allOn, []lapse{steadyRests}},
	{"no-suspect", allOn, []lapse{noSuspects}},
	{"lessons-only", allOn, []lapse{steadyRests, noSuspects}},
}

// months are the records of one arm, by seed.
type months []record

func replay(s *setting, worlds []world, c config.Config, lapses ...lapse) (all months) {
	for _, w := range worlds {
		all = append(all, simulate(s, w, c, lapses...))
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
			var off months
			for _, arm := range arms {
				b.Run(arm.name, func(b *testing.B) {
					var all months
					for b.Loop() {
						all = replay(s, worlds, arm.config(), arm.lapses...)
					}
					if arm.safeguards == (safeguards{}) {
						off = all
					} else if off == nil {
						off = replay(s, worlds, safeguards{}.config())
					}
					reportFigures(b, all, off)
				})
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

func reportFigures(b *testing.B, all, off months) {
	wasted, base := all.each(record.wasted), off.each(record.wasted)
	ratio := mean(wasted) / mean(base)
	// The standard error of a ratio of paired means.
	var squares []float64
	for i := range wasted {
		residual := wasted[i] - ratio*base[i]
		squares = append(squares, residual*residual)
	}
	stage := func(stages ...bump.Stage) float64 {
		return all.mean(func(r record) float64 { return r.wastedIn(stages...) })
	}
	for unit, value := range map[string]float64{
		"gpu-h":                all.mean(record.total),
		"gpu-h/validated":      all.mean(record.total) / all.mean(record.validated),
		"validated":            all.mean(record.validated),
		"validated-least":      slices.Min(all.each(record.validated)),
		"validated-most":       slices.Max(all.each(record.validated)),
		"bumps":                all.mean(func(r record) float64 { return float64(r.bumps) }),
		"firsts-with-drift":    all.mean(func(r record) float64 { return r.met(true) }),
		"firsts-with-fault":    all.mean(func(r record) float64 { return r.met(false) }),
		"good-probe-gpu-h":     all.mean(record.goodProbes),
		"wasted-gpu-h":         mean(wasted),
		"wasted-least":         slices.Min(wasted),
		"wasted-most":          slices.Max(wasted),
		"wasted-vs-off":        ratio,
		"wasted-vs-off-error":  math.Sqrt(mean(squares)/float64(max(len(all)-1, 1))) / mean(base),
		"wasted-on-drift":      all.mean(record.wastedOnDrift),
		"wasted-again":         all.mean(record.wastedAgain),
		"wasted-in-smoke":      stage(bump.Smoke, bump.Retest),
		"wasted-in-sweep":      stage(bump.Sweep),
		"wasted-in-remeasure":  stage(bump.Remeasure),
		"wasted-in-probe":      stage(bump.Probe),
		"days-behind":          all.mean(record.medianBehind),
		"days-behind-least":    slices.Min(all.each(record.medianBehind)),
		"days-behind-most":     slices.Max(all.each(record.medianBehind)),
		"days-behind-all-mean": all.mean(record.meanBehind),
	} {
		b.ReportMetric(value, unit)
	}
}
