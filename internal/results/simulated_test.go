package results

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/nightbump/nightbump/internal/measure"
)

// The verdict and the gate on seeded noise of the size and shape of real runs.

// rate counts how often something happened.
type rate struct{ times, of int }

func (r *rate) add(happened bool) {
	r.of++
	if happened {
		r.times++
	}
}

func (r rate) share() float64 { return float64(r.times) / float64(r.of) }

func (r rate) String() string { return fmt.Sprintf("%.1f%% of %d", r.share()*100, r.of) }

// simulatedNight draws a run with about 1% of noise in speed and 10% in TTFT. The
// tails are Student's t with three degrees of freedom, and a tenth of the variance is drift.
func simulatedNight(random *rand.Rand, points int) night {
	heavyTailed := func() float64 {
		length := math.Hypot(math.Hypot(random.NormFloat64(), random.NormFloat64()), random.NormFloat64())
		return random.NormFloat64() / (length / math.Sqrt(3))
	}
	speedDrift, ttftDrift := 0.003*random.NormFloat64(), 0.03*random.NormFloat64()
	run := make(night, points)
	for i := range run {
		speed := math.Exp(speedDrift + 0.008*heavyTailed())
		run[i].Identity = measure.Identity{ISL: 1024, OSL: 1024, Conc: i + 1}
		run[i].Values[OutputThroughput], run[i].Values[MeanTPOT] = 100*speed, 0.01/speed
		run[i].Values[MeanTTFT] = math.Exp(ttftDrift + 0.08*heavyTailed())
	}
	return run
}

const simulatedRuns = 300

func TestSimulatedSweepsAreJudgedRightly(t *testing.T) {
	for _, repeats := range []int{1, 4} {
		random := rand.New(rand.NewPCG(1, 1)) //nolint:gosec // a simulation must repeat
		pairs := make([]nightPair, simulatedRuns)
		for i := range pairs {
			for range repeats {
				pairs[i].history = append(pairs[i].history, simulatedNight(random, 12))
			}
			pairs[i].latest = simulatedNight(random, 12)
		}
		for _, trial := range plantedTrials {
			right, _ := trial.share(pairs, DefaultPolicy())
			t.Logf("%d runs of the baseline: %5.1f%%: %s", repeats, right*100, trial.name)
			if right < trial.least {
				t.Errorf("%d runs of the baseline: %s: %.1f%%", repeats, trial.name, right*100)
			}
		}
	}
}

func TestSimulatedSmokeRunsRarelyFailForGood(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 1)) //nolint:gosec // a simulation must repeat
	for points := 1; points <= 4; points++ {
		failed := map[float64]*rate{0: {}, 0.15: {}, 0.40: {}}
		for range simulatedRuns {
			baseline := []night{simulatedNight(random, points)}
			first, second := simulatedNight(random, points), simulatedNight(random, points)
			for loss, count := range failed {
				a := compareNights(baseline, first.slower(loss, points), DefaultPolicy())
				count.add(fails(a.Confirm(compareNights(baseline, second.slower(loss, points), DefaultPolicy()))))
			}
		}
		t.Logf("%d points fail twice: unchanged %v, 15%% slower %v, 40%% slower %v",
			points, failed[0], failed[0.15], failed[0.40])
		if failed[0].share() > 0.03 || failed[0.15].share() < 0.95 || failed[0.40].share() < 1 {
			t.Errorf("%d points: a share is out of bounds", points)
		}
	}
}

func TestABaselineThatDriftsWidensTheVerdict(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 1)) //nolint:gosec // a simulation must repeat
	var calm, drifting []night
	for _, drift := range []float64{0, 0.04, -0.03, 0.03, 0} {
		run := simulatedNight(random, 12)
		calm, drifting = append(calm, run), append(drifting, run.slower(drift, 12))
	}
	latest := simulatedNight(random, 12).slower(0.05, 12)
	if got := compareNights(calm, latest, DefaultPolicy()).Verdict; got != Regressed {
		t.Errorf("5%% slower than a calm baseline is %s", got)
	}
	if got := compareNights(drifting, latest, DefaultPolicy()).Verdict; got != Unknown {
		t.Errorf("5%% slower than a baseline that drifts as far is %s", got)
	}
}
