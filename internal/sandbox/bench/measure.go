package bench

import (
	"crypto/sha256"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
)

const (
	slightNoise = 0.005 // between two runs of one point
	imageSpread = 0.008 // among points, in what an image changes
)

// Traits are how an image differs from the pinned ones. The zero value is not at all.
type Traits struct {
	Speedup      float64 // 0.05 is 5% more throughput, -0.4 is 40% less
	AccuracyLoss float64
	Crashes      bool // at start-up, however it is launched
	RenamesFlag  bool // the one that the engine package names
	// MemoryCeiling is the largest share of GPU memory with which it starts; 0 for any.
	MemoryCeiling float64
}

// Sample is one measurement of one point.
type Sample struct {
	Conc          int
	TTFT, TPOT    float64 // means, in seconds
	Input, Output float64 // tokens a second, over all GPUs
	perRequest    float64 // output tokens
}

// random returns a generator that depends on its seeds alone.
func random(seeds ...any) *rand.Rand {
	return rand.New(rand.NewChaCha8(sha256.Sum256(fmt.Appendln(nil, seeds...)))) //nolint:gosec // it must be repeatable
}

// Measure simulates a point with slight noise. The same run, named by seed, gives the same sample.
func Measure(r Row, conc int, traits Traits, seed string) Sample {
	rng := random(seed, r.pointName(conc))
	jitter := func() float64 { return 1 + slightNoise*rng.NormFloat64() }
	return simulate(r, conc, traits, Noise{Throughput: jitter(), TTFT: jitter(), TPOT: jitter()})
}

// MeasureNoisily is Measure with RealNoise. All the points of a run must give it the same name.
func MeasureNoisily(r Row, conc int, traits Traits, run string) Sample {
	// A row's hash would not do, as a point must be as steady in a smoke run as in a sweep.
	point := fmt.Sprintln(r.Spec, r.ISL, r.OSL, r.Offloading, r.Prefill, r.Decode, conc)
	return simulate(r, conc, traits, RealNoise(r.Family(), point, run))
}

func (r Row) pointName(conc int) string { return fmt.Sprint(r.Hash("image", "exp-name", "conc"), conc) }

// simulate makes each token take longer as the batch per GPU grows, so that throughput
// flattens out. The constants put DeepSeek V4 on eight MI355X near its published curve.
func simulate(r Row, conc int, traits Traits, noise Noise) Sample {
	speed := 1 + traits.Speedup
	if traits.Speedup != 0 {
		tag, _, _ := strings.Cut(r.Image, "@")
		speed *= 1 + imageSpread*random(tag, r.pointName(conc)).NormFloat64()
	}
	fastest := 0.0038 + 0.001*random(r.Prefix, r.Hardware(), r.Framework, r.Precision).Float64()
	comfortableBatch := 1.6 * float64(r.decodeGPUs())
	if r.Spec == "none" {
		fastest *= 1.6
	}
	if r.Prefill.DPAttention || r.Decode.DPAttention {
		fastest, comfortableBatch = fastest*1.5, comfortableBatch*1.8
	}
	// An agent spends half its time in tools, and sends a long, mostly cached context.
	decoding, prompt, answer, firstToken := 0.52, 99_000.0, 720.0, 0.7
	if !r.Agentic() {
		decoding, prompt, answer, firstToken = 0.95, float64(r.ISL), float64(r.OSL), 0.05+float64(r.ISL)/30_000
	}

	tpot := fastest * (1 + math.Pow(float64(conc)/comfortableBatch, 0.95)) / speed
	output := decoding * float64(conc) / tpot * noise.Throughput
	return Sample{
		Conc:   conc,
		TTFT:   firstToken * (1 + float64(conc)/float64(4*r.Prefill.gpus())) / speed * noise.TTFT,
		TPOT:   tpot * noise.TPOT,
		Output: output, Input: output * prompt / answer, perRequest: answer,
	}
}

// Score is one eval's result.
type Score struct {
	Task    string
	Value   float64
	Samples int
}

// StandardError returns the score's sampling error.
func (s Score) StandardError() float64 {
	return math.Sqrt(s.Value * (1 - s.Value) / float64(s.Samples))
}

// Evaluate simulates an eval row.
func Evaluate(r Row, traits Traits, seed string) Score {
	s := Score{Task: "gsm8k", Samples: 1319}
	if r.Suite != "" && r.Suite != s.Task {
		s = Score{Task: r.Suite, Samples: 400}
	}
	usual := 0.96 + 0.015*random(r.Prefix, r.Precision).Float64()
	value := usual - traits.AccuracyLoss + 0.002*random(seed, r.Hash("image")).NormFloat64()
	s.Value = math.Round(min(max(value, 0), 1)*float64(s.Samples)) / float64(s.Samples)
	return s
}

// spread is each statistic of a latency as a multiple of its mean.
var spread = map[string]float64{"mean": 1, "median": 0.94, "p50": 0.94, "p75": 1.15, "p90": 1.4, "p95": 1.6, "p99": 2.1, "std": 0.3}

// latencies returns statistics by metric. Interactivity is the inverse of a time per token.
func (s Sample) latencies(statistics ...string) map[string]map[string]float64 {
	e2el := s.TTFT + s.TPOT*s.perRequest
	all := map[string]map[string]float64{}
	for metric, mean := range map[string]float64{
		"ttft": s.TTFT, "tpot": s.TPOT, "itl": s.TPOT, "e2el": e2el, "intvty": s.TPOT, "e2e_norm_intvty": e2el / s.perRequest,
	} {
		all[metric] = map[string]float64{}
		for _, name := range statistics {
			value := mean * spread[name]
			if strings.HasSuffix(metric, "intvty") {
				value = 1 / value
			}
			all[metric][name] = round(value)
		}
	}
	return all
}

func round(x float64) float64 { return math.Round(x*1e5) / 1e5 }
