package results

import (
	"encoding/csv"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/nightbump/nightbump/internal/lists"
	"github.com/nightbump/nightbump/internal/measure"
	"github.com/nightbump/nightbump/internal/testkit/sharedtest"
)

// The verdict and the gate on published GPU runs: InferenceX's nightlies by SemiAnalysis, and ROCm/ATOM's.

// night is one run of a series.
type night []Sample

// nightPair is a run, and the runs of its series that came before it.
type nightPair struct {
	series  string
	history []night
	latest  night
}

// readNights returns each series' runs by date, or skips the test if the file is absent.
func readNights(t *testing.T, name string) map[string]map[string]night {
	t.Helper()
	file, err := os.Open(sharedtest.Path(t, "data/"+name))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = file.Close() }()
	records, err := csv.NewReader(file).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	series := map[string]map[string]night{}
	for _, record := range records[1:] {
		text := func(column string) string {
			if i := slices.Index(records[0], column); i >= 0 {
				return record[i]
			}
			return ""
		}
		number := func(column string) float64 {
			value, err := strconv.ParseFloat(text(column), 64)
			if err != nil {
				t.Fatal(err)
			}
			return value
		}
		s := Sample{Identity: measure.Identity{
			ISL: int(number("isl")), OSL: int(number("osl")), Conc: int(number("conc")), Router: text("topology"),
		}}
		s.Values[OutputThroughput] = number("output_tok_s")
		s.Values[MeanTTFT], s.Values[MeanTPOT] = number("ttft_ms")/1e3, number("tpot_ms")/1e3
		if series[text("series")] == nil {
			series[text("series")] = map[string]night{}
		}
		series[text("series")][text("date")] = append(series[text("series")][text("date")], s)
	}
	return series
}

// nightPairs pairs each run that shares four points with the one before it, forwards and backwards in time.
func nightPairs(series map[string]map[string]night) []nightPair {
	var pairs []nightPair
	for _, name := range slices.Sorted(maps.Keys(series)) {
		var nights []night
		for _, date := range slices.Sorted(maps.Keys(series[name])) {
			nights = append(nights, series[name][date])
		}
		backwards := slices.Clone(nights)
		slices.Reverse(backwards)
		for _, nights := range [][]night{nights, backwards} {
			for i := 1; i < len(nights); i++ {
				if shared := nights[i].sharedWith(nights[i-1]); len(shared) >= 4 {
					pairs = append(pairs, nightPair{name, nights[max(0, i-5):i], shared})
				}
			}
		}
	}
	return pairs
}

func (n night) sharedWith(other night) night {
	return lists.Filter(n, func(s Sample) bool {
		return slices.ContainsFunc(other, func(o Sample) bool { return o.Identity == s.Identity })
	})
}

// slower returns the run with its last points slowed by a share.
func (n night) slower(loss float64, points int) night {
	n = slices.Clone(n)
	for i := len(n) - points; i < len(n); i++ {
		n[i].Values[OutputThroughput] *= 1 - loss
		n[i].Values[MeanTPOT] /= 1 - loss
	}
	return n
}

func (n night) withTTFTTimes(factor float64) night {
	n = slices.Clone(n)
	for i := range n {
		n[i].Values[MeanTTFT] *= factor
	}
	return n
}

func compareNights(history []night, latest night, policy Policy) Assessment {
	var baseline, measured Rows
	for day, n := range history {
		for _, s := range n {
			s.Image = "o/engine:v1"
			s.Origin = Origin{Run: strconv.Itoa(day + 1), Date: "2026-01-0" + strconv.Itoa(day+1)}
			baseline.Samples = append(baseline.Samples, s)
		}
	}
	for _, s := range latest {
		s.Image, s.Origin = "o/engine:v2", Origin{Run: "28", Date: "2026-01-28"}
		measured.Samples = append(measured.Samples, s)
	}
	return Compare(baseline, measured, policy)
}

// plantedTrial is a change made to a run, and the answer that it should get.
type plantedTrial struct {
	name  string
	plant func(night) night
	right func(Assessment) bool
	least float64 // share of right answers on repeats of one image
}

func passes(a Assessment) bool { return a.GatePassed }
func fails(a Assessment) bool  { return !a.GatePassed }

var plantedTrials = []plantedTrial{
	{"unchanged passes the gate", asMeasured, passes, 0.97},
	{"unchanged is neither better nor worse", asMeasured,
		func(a Assessment) bool { return a.Verdict == Unchanged || a.Verdict == Unknown }, 0.97},
	{"5% slower is regressed", func(n night) night { return n.slower(0.05, len(n)) },
		func(a Assessment) bool { return a.Verdict == Regressed }, 0.93},
	{"15% slower fails", func(n night) night { return n.slower(0.15, len(n)) }, fails, 0.98},
	{"one point at half speed fails", func(n night) night { return n.slower(0.5, 1) }, fails, 0.98},
	{"doubled TTFT fails", func(n night) night { return n.withTTFTTimes(2) }, fails, 0.98},
}

// share returns the share of right answers, and the series of the wrong ones.
func (trial plantedTrial) share(pairs []nightPair, policy Policy) (right float64, missed []string) {
	for _, pair := range pairs {
		if !trial.right(compareNights(pair.history, trial.plant(pair.latest), policy)) {
			missed = append(missed, pair.series)
		}
	}
	return 1 - float64(len(missed))/float64(len(pairs)), missed
}

func TestRealRepeatsAreJudgedRightly(t *testing.T) {
	pairs := nightPairs(readNights(t, "repeats.csv"))
	for _, trial := range plantedTrials {
		right, missed := trial.share(pairs, DefaultPolicy())
		t.Logf("%5.1f%% of %d: %s; missed: %s", right*100, len(pairs), trial.name, strings.Join(missed, " "))
		if !(right >= trial.least) {
			t.Errorf("%s: %.1f%%, want at least %.0f%%", trial.name, right*100, trial.least*100)
		}
	}
}

// No one series may carry a figure. Leaving one out moves a share of some 80 cases by a few points at most.
func TestRealScoresSurviveLeavingASeriesOut(t *testing.T) {
	pairs := nightPairs(readNights(t, "repeats.csv"))
	for _, trial := range plantedTrials {
		_, missed := trial.share(pairs, DefaultPolicy())
		lowest := 1.0
		for _, series := range lists.GroupBy(pairs, func(p nightPair) string { return p.series }) {
			wrong := lists.Filter(missed, func(name string) bool { return name != series[0].series })
			lowest = min(lowest, 1-float64(len(wrong))/float64(len(pairs)-len(series)))
		}
		t.Logf("%5.1f%% at worst: %s", lowest*100, trial.name)
		if lowest < trial.least-0.01 {
			t.Errorf("%s: %.1f%% without one series", trial.name, lowest*100)
		}
	}
}

// Each stretch of one to four points stands in for a smoke run, and the next night for its second measurement.
func TestRealSmokeRunsAndProbes(t *testing.T) {
	pairs := nightPairs(readNights(t, "repeats.csv"))
	for size := 1; size <= 4; size++ {
		var first, forGood, loss15, loss40 rate
		for i, pair := range pairs {
			judge := func(n night) Assessment { return compareNights(pair.history, n, DefaultPolicy()) }
			for smoke := range slices.Chunk(pair.latest, size) {
				if len(smoke) < size {
					continue
				}
				a := judge(smoke)
				first.add(fails(a))
				loss15.add(fails(judge(smoke.slower(0.15, size))))
				loss40.add(fails(judge(smoke.slower(0.40, size))))
				if i+1 == len(pairs) || len(pairs[i+1].history) != len(pair.history)+1 {
					continue // the series has no later night
				}
				if again := pairs[i+1].latest.sharedWith(smoke); len(again) == size {
					forGood.add(fails(a.Confirm(judge(again))))
				}
			}
		}
		t.Logf("%d points: unchanged fails %v, and for good %v; 15%% slower fails %v; 40%% slower fails %v",
			size, first, forGood, loss15, loss40)
		if !(first.share() <= 0.05 && forGood.share() <= 0.02 && loss15.share() >= 0.95 && loss40.share() >= 0.99) {
			t.Errorf("%d points: a share is out of bounds", size)
		}
	}
}

// These nights are on changing builds, so some of their losses are real, and "unchanged" means only "as published".
func TestRealNightsOnChangingBuilds(t *testing.T) {
	const stride = 5 // every fifth pair keeps the test quick
	var pairs []nightPair
	for chunk := range slices.Chunk(nightPairs(readNights(t, "atom-nights.csv")), stride) {
		pairs = append(pairs, chunk[0])
	}
	for i, least := range []float64{0.85, 0.80, 0.65, 0.95, 0.95, 0.95} {
		right, _ := plantedTrials[i].share(pairs, DefaultPolicy())
		t.Logf("%5.1f%% of %d: %s", right*100, len(pairs), plantedTrials[i].name)
		if !(right >= least) {
			t.Errorf("%s: %.1f%%, want at least %.0f%%", plantedTrials[i].name, right*100, least*100)
		}
	}
}

func TestRealRepeatsOftenFailTheEveryPointGate(t *testing.T) {
	policy := DefaultPolicy()
	policy.Gate.Preset = EveryPointPreset
	policy = policy.Resolve(func(string) bool { return false })
	pairs := nightPairs(readNights(t, "repeats.csv"))
	// The first release, whose only gate this was, passed 49 of these 88.
	if _, failed := plantedTrials[0].share(pairs, policy); len(pairs) != 88 || len(failed) != 39 {
		t.Errorf("%d of %d unchanged runs fail, want 39 of 88", len(failed), len(pairs))
	}
}

func asMeasured(n night) night { return n }
