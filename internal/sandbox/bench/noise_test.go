package bench_test

import (
	"encoding/csv"
	"fmt"
	"maps"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/nightbump/nightbump/internal/measure"
	"github.com/nightbump/nightbump/internal/results"
	"github.com/nightbump/nightbump/internal/sandbox/bench"
	"github.com/nightbump/nightbump/internal/testkit/sharedtest"
)

// change is the ratio of a point's second run to its first.
type change = bench.Noise

// pair is two runs of one setup, on an image that has not changed.
type pair []change

func ratio(second, first bench.Noise) change {
	return change{
		Throughput: second.Throughput / first.Throughput,
		TTFT:       second.TTFT / first.TTFT,
		TPOT:       second.TPOT / first.TPOT,
	}
}

// modelPairs have eight points each, as the real ones do on average.
func modelPairs() []pair {
	pairs := make([]pair, 1000)
	for i := range pairs {
		for j := range 8 {
			setup, point := fmt.Sprint(i), fmt.Sprint(j)
			pairs[i] = append(pairs[i], ratio(bench.RealNoise(setup, point, "2"), bench.RealNoise(setup, point, "1")))
		}
	}
	return pairs
}

// realPairs sets each real run beside the one before it.
func realPairs(t *testing.T) (pairs []pair) {
	data, err := os.ReadFile(sharedtest.Path(t, "data/repeats.csv"))
	if err != nil {
		t.Fatal(err)
	}
	rows, err := csv.NewReader(strings.NewReader(string(data))).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	number := func(text string) float64 {
		value, err := strconv.ParseFloat(text, 64)
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
	runs := map[[2]string]map[string]bench.Noise{} // by series and date, then by point
	for _, row := range rows[1:] {
		run, point := [2]string(row), strings.Join(row[2:6], " ")
		if runs[run] == nil {
			runs[run] = map[string]bench.Noise{}
		}
		runs[run][point] = bench.Noise{Throughput: number(row[6]), TTFT: number(row[7]), TPOT: number(row[8])}
	}
	order := slices.SortedFunc(maps.Keys(runs), func(a, b [2]string) int { return slices.Compare(a[:], b[:]) })
	for i, second := range order[1:] {
		var p pair
		for point, values := range runs[second] {
			if first, both := runs[order[i]][point]; both && order[i][0] == second[0] {
				p = append(p, ratio(values, first))
			}
		}
		if len(p) > 0 {
			pairs = append(pairs, p)
		}
	}
	return pairs
}

func throughput(c change) float64 { return math.Log(c.Throughput) }
func ttft(c change) float64       { return math.Log(c.TTFT) }
func tpot(c change) float64       { return math.Log(c.TPOT) }

// throughputAlone is the move of throughput that TPOT does not mirror.
func throughputAlone(c change) float64 { return throughput(c) + tpot(c) }

func quantile(values []float64, q float64) float64 {
	slices.Sort(values)
	return values[int(math.Round(q*float64(len(values)-1)))]
}

// pointMove is a quantile of the size of single points' moves.
func pointMove(pairs []pair, metric func(change) float64, q float64) float64 {
	var moves []float64
	for _, c := range slices.Concat(pairs...) {
		moves = append(moves, math.Abs(metric(c)))
	}
	return quantile(moves, q)
}

// runMove is a quantile of the size of whole runs' median moves.
func runMove(pairs []pair, metric func(change) float64, q float64) float64 {
	var medians []float64
	for _, p := range pairs {
		var moves []float64
		for _, c := range p {
			moves = append(moves, metric(c))
		}
		slices.Sort(moves)
		medians = append(medians, math.Abs(moves[(len(moves)-1)/2]+moves[len(moves)/2])/2)
	}
	return quantile(medians, q)
}

// perPointFailures is how often a gate of 30% on throughput and 10% on latency at every point
// fails a pair. Either of its runs may be the baseline.
func perPointFailures(pairs []pair) float64 {
	policy := results.Policy{
		Gate:  results.Gate{ThroughputLoss: 0.30, LatencyLoss: 0.10},
		Noise: results.DefaultPolicy().Noise,
	}
	var failed float64
	for _, p := range pairs {
		var first, second results.Rows
		for i, c := range p {
			first.Samples = append(first.Samples, sample(i+1, "a:1", change{Throughput: 1, TTFT: 1, TPOT: 1}))
			second.Samples = append(second.Samples, sample(i+1, "a:2", c))
		}
		if !results.Compare(first, second, policy).GatePassed {
			failed++
		}
		if !results.Compare(second, first, policy).GatePassed {
			failed++
		}
	}
	return failed / float64(2*len(pairs))
}

func sample(conc int, image string, c change) results.Sample {
	return results.Sample{
		Identity: measure.Identity{ISL: 1024, OSL: 1024, Conc: conc, Prefill: measure.Role{TP: 8}},
		Image:    image,
		Values: results.Values{
			results.OutputThroughput: c.Throughput, results.MeanTTFT: c.TTFT, results.MeanTPOT: c.TPOT,
		},
	}
}

func TestRealNoiseIsAsLargeAsThatOfRealRuns(t *testing.T) {
	observed, model := realPairs(t), modelPairs()
	// The far quantiles of the real runs rest on a handful of points, so a closer match would mean nothing.
	const factor = 1.6
	compare := func(what string, observed, model float64) {
		t.Logf("%s: %.2f%% in real runs, %.2f%% in the model", what, 100*observed, 100*model)
		if model < observed/factor || model > observed*factor {
			t.Errorf("%s is off by more than a factor of %v", what, factor)
		}
	}
	for name, metric := range map[string]func(change) float64{"throughput": throughput, "TTFT": ttft, "TPOT": tpot} {
		for _, q := range []float64{0.5, 0.75, 0.9, 0.95, 0.99} {
			what := fmt.Sprint("a point's ", name, " at ", q)
			compare(what, pointMove(observed, metric, q), pointMove(model, metric, q))
		}
		compare("a run's "+name+" at 0.5", runMove(observed, metric, 0.5), runMove(model, metric, 0.5))
	}
	compare("a run's throughput at 0.9", runMove(observed, throughput, 0.9), runMove(model, throughput, 0.9))
	compare("a run's TTFT at 0.9", runMove(observed, ttft, 0.9), runMove(model, ttft, 0.9))

	want, got := perPointFailures(observed), perPointFailures(model)
	t.Logf("a gate on every point fails %.3f of %d real pairs, and %.3f of the model's", want, len(observed), got)
	standardError := math.Sqrt(want * (1 - want) / float64(len(observed)))
	if math.Abs(got-want) > standardError {
		t.Errorf("the shares differ by more than the real one's standard error, %.3f", standardError)
	}
}

func TestRealNoiseHasTheShapeOfRealRuns(t *testing.T) {
	pairs := modelPairs()
	typical := pointMove(pairs, throughput, 0.5)
	if far := pointMove(pairs, throughput, 0.99); far < 10*typical {
		t.Errorf("the tail is light: %.4f, and %.4f at the median", far, typical)
	}
	if got := pointMove(pairs, ttft, 0.5); got < 3*typical {
		t.Errorf("TTFT moves by %.4f, and throughput by %.4f", got, typical)
	}
	if alone, all := pointMove(pairs, throughputAlone, 0.99), pointMove(pairs, throughput, 0.99); alone > all/3 {
		t.Errorf("%.4f of throughput's %.4f is not in TPOT", alone, all)
	}
	if got := perPointFailures(pairs); got < 0.35 || got > 0.5 {
		t.Errorf("a gate on every point fails %.2f of the runs", got)
	}
}

func TestRunSharesAPartOfItsNoise(t *testing.T) {
	// Without a shared part, about half of a run's points would be slow, give or take 0.025.
	const runs, points = 40, 400
	var offHalf []float64
	for run := range runs {
		var slow float64
		for point := range points {
			if bench.RealNoise("setup", fmt.Sprint(point), fmt.Sprint(run)).TPOT > 1 {
				slow++
			}
		}
		offHalf = append(offHalf, math.Abs(slow/points-0.5))
	}
	if got := quantile(offHalf, 0.5); got < 0.035 {
		t.Errorf("a run's share of slow points is typically %.3f off a half", got)
	}
}

func TestNoisyRunIsRepeatableAndDiffersFromTheNext(t *testing.T) {
	row := parse(t, published)
	first := bench.MeasureNoisily(row, 8, bench.Traits{}, "1")
	if again := bench.MeasureNoisily(row, 8, bench.Traits{}, "1"); again != first {
		t.Errorf("one run gave %+v and %+v", first, again)
	}
	if next := bench.MeasureNoisily(row, 8, bench.Traits{}, "2"); next == first {
		t.Errorf("two runs gave %+v", first)
	}
}
