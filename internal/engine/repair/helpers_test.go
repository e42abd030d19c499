package repair

import (
	"testing"

	"github.com/nightbump/nightbump/internal/pin"
	"github.com/nightbump/nightbump/internal/target/inferencex"
	"github.com/nightbump/nightbump/internal/target/inferencex/repotest"
)

const (
	scriptKey, scriptPath = "fox-fp8-mi300x-sglang", "benchmarks/single_node/fixed_seq_len/fox_fp8_mi300x.sh"
	recipeKey, recipePath = "fox-fp4-gb200-dynamo-trt", "benchmarks/multi_node/srt-slurm-recipes/fox/wide.yaml"
	// Two keys on different images launch through this one.
	sharedPath = "benchmarks/single_node/fixed_seq_len/fox_fp8_mi355x.sh"
	newImage   = "lmsysorg/sglang:v0.5.17"
)

const script = `#!/usr/bin/env bash
source "$(dirname "$0")/../../benchmark_lib.sh"

export SGLANG_USE_AITER=1
export SGLANG_LAUNCHER=python3
FRACTION=0.85
PROMPTS=10
EXTRA_ARGS="--stream-interval 10"
echo "fraction $FRACTION"

eval "$SGLANG_LAUNCHER -m sglang.launch_server --model-path $MODEL $EXTRA_ARGS --help"
$SGLANG_LAUNCHER -m sglang.launch_server --model-path "$MODEL" \
    --tensor-parallel-size "$TP" \
    --mem-fraction-static "$FRACTION" \
    --max-running-requests "$PROMPTS" \
    --cuda-graph-max-bs 512 \
    --disable-radix-cache \
    $EXTRA_ARGS > "$SERVER_LOG" 2>&1 &

run_benchmark_serving --input-len "$ISL" --num-prompts $((CONC * PROMPTS)) --max-concurrency "$CONC"

if [ "$RUN_EVAL" = true ]; then
    run_eval --framework lm-eval
fi
`

const recipeText = `base:
  model: { path: fox, container: dynamo-vllm }
  resources: { decode_workers: 2 }
  backend:
    decode_environment:
      VLLM_USE_V2: "1"
    vllm_config:
      decode: &decode
        tensor-parallel-size: 16
        gpu-memory-utilization: 0.9
        max-cudagraph-capture-size: 2048
        speculative-config: '{"num_speculative_tokens":3}'
  benchmark:
    isl: 8192
    concurrencies: [512, 1024]
    env: { EVAL_THRESHOLD: "0.9" }
override_small:
  name: small
`

func tree() repotest.Tree {
	return repotest.Configs().Set(scriptPath, script).Set(sharedPath, script).Set(recipePath, recipeText)
}

// bumped returns a repository whose keys have moved to one new image.
func bumped(tb testing.TB, files repotest.Tree, keys ...string) (*inferencex.Repo, pin.Change) {
	tb.Helper()
	repo := repotest.Must(inferencex.Load(files.FS()))(tb)
	var moves []pin.Move
	for _, key := range keys {
		pinned, _ := repo.Pin(key)
		moves = append(moves, pin.Move{Key: key, From: pinned.Image, To: newImage})
	}
	change := repotest.Must(repo.NewJointChange(moves))(tb)
	return repotest.Must(repo.With(repotest.Must(repo.Apply(change))(tb)))(tb), change
}
