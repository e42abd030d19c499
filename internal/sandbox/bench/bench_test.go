package bench_test

import (
	"flag"
	"fmt"
	"math"
	"testing"

	"pgregory.net/rapid"

	"github.com/nightbump/nightbump/internal/sandbox/bench"
)

// The property sees the same cases on every run, unless -rapid.seed says otherwise.
func init() { _ = flag.Set("rapid.seed", "1") }

// published is a row whose point key InferenceX has published.
const published = `{"conc":1,"dcp-size":1,"dp-attn":false,"duration":3600,"ep":1,"framework":"vllm","kv-offloading":"none",
"model":"deepseek-ai/DeepSeek-V4-Pro-0813","model-prefix":"dsv4","pcp-size":1,"pp":1,"precision":"fp4","runner":"cluster:mi355x-amds",
"scenario-type":"agentic-coding","spec-decoding":"draft_model","total-cpu-dram-gb":0,"tp":8,"image":"a:1",
"srt-recipe":"benchmarks/single_node/srt-slurm-recipes/dsv4/vllm/mi355x-fp4-mtp/agentic.yaml"}`

func parse(t *testing.T, text string) bench.Row {
	t.Helper()
	row, err := bench.ParseRow([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return row
}

func TestHash(t *testing.T) {
	if got := parse(t, published).Hash("image"); got != "8ccc669e5360da923ee6e9bb6a906e49dc08ac87a3ae943437f90400c8e4e075" {
		t.Errorf("got %s", got)
	}
	// The hash of what Python's json.dumps writes.
	if got := (bench.Row{Fields: map[string]any{"a": "<é😀>"}}).Hash(); got != "a25db35e6e4d9f7caa211d8c7b3a01ee525dd9e342409bc15db40e9b83e68d4b" {
		t.Errorf("text beyond ASCII: got %s", got)
	}
}

func TestMoreLoadIsSlowerAndYieldsMore(t *testing.T) {
	row := parse(t, published)
	rapid.Check(t, func(t *rapid.T) {
		conc, seed := rapid.IntRange(1, 32).Draw(t, "conc"), rapid.String().Draw(t, "seed")
		low, high := bench.Measure(row, conc, bench.Traits{}, seed), bench.Measure(row, 4*conc, bench.Traits{}, seed)
		if low.Output >= high.Output || low.TPOT >= high.TPOT || low.TTFT >= high.TTFT {
			t.Errorf("%+v, and with four times the load %+v", low, high)
		}
		if again := bench.Measure(row, conc, bench.Traits{}, seed); again != low {
			t.Errorf("one seed gave %+v and %+v", low, again)
		}
	})
}

func TestNoiseIsHalfAPercent(t *testing.T) {
	const runs = 500
	row := parse(t, published)
	var sum, squares float64
	for seed := range runs {
		x := math.Log(bench.Measure(row, 8, bench.Traits{}, fmt.Sprint(seed)).Output)
		sum, squares = sum+x, squares+x*x
	}
	if deviation := math.Sqrt(squares/runs - sum*sum/runs/runs); deviation < 0.004 || deviation > 0.006 {
		t.Errorf("deviation %.4f", deviation)
	}
}

func TestDisaggregatedOutputPerGPU(t *testing.T) {
	const sizes = `"tp":8,"pp":1,"pcp-size":1`
	row := parse(t, `{"scenario-type":"agentic-coding","conc":[4],"prefill":{"num-worker":3,`+sizes+`},"decode":{"num-worker":1,`+sizes+`}}`)
	sample := bench.Sample{Conc: 4, Output: 3200, TTFT: 1, TPOT: 1}
	perGPU := row.Result(sample, true)["request_metrics"].(bench.Record)["throughput"].(bench.Record)["per_gpu"].(bench.Record)
	if artifact, dashboard := perGPU["output_tput_tps"], row.Metrics(sample)["output_tput_per_gpu"]; artifact != 100.0 || dashboard != 400.0 {
		t.Errorf("got %v over all GPUs and %v over decode GPUs, want 100 and 400", artifact, dashboard)
	}
}

func FuzzParseRow(f *testing.F) {
	f.Add(published)
	f.Add(`{"conc":[],"prefill":{}}`)
	f.Fuzz(func(t *testing.T, text string) {
		if row, err := bench.ParseRow([]byte(text)); err == nil && (len(row.Concs) == 0 || len(row.Hash()) != 64) {
			t.Errorf("accepted %+v", row)
		}
	})
}
