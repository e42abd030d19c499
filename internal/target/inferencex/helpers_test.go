package inferencex_test

import (
	"errors"
	"flag"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/nightbump/nightbump/internal/files/input"
	"github.com/nightbump/nightbump/internal/pin"
	"github.com/nightbump/nightbump/internal/target/inferencex"
	"github.com/nightbump/nightbump/internal/target/inferencex/repotest"
	"github.com/nightbump/nightbump/registry"
)

// The properties see the same cases on every run, unless -rapid.seed says otherwise.
func init() { _ = flag.Set("rapid.seed", "1") }

// Files and keys of the repotest trees.
const (
	amd       = "configs/amd-master.yaml"
	nvidia    = "configs/nvidia-master.yaml"
	changelog = "perf-changelog.yaml"
	wide      = "benchmarks/multi_node/srt-slurm-recipes/fox/wide.yaml"
	narrow    = "benchmarks/multi_node/srt-slurm-recipes/fox/narrow.yaml"
	e2eNvidia = "inferencex-e2e/configs/nvidia-master.yaml"
	e2eRunner = "inferencex-e2e/configs/runners.yaml"
	variants  = "inferencex-e2e/benchmarks/multi_node/srt-slurm-recipes/owl/variants.yaml"

	fox       = "fox-fp8-mi355x-sglang"
	foxMTP    = "fox-fp8-mi355x-sglang-mtp"
	foxSmall  = "fox-fp8-mi300x-sglang"
	foxDisagg = "fox-fp4-gb200-dynamo-trt"
	owl       = "owl-fp4-mi355x-vllm-agentic"
	reference = "dsv4-fp4-mi355x-vllm-agentic-mtp"
	owlAgg    = "owl-fp4-gb300-dynamo-vllm-agentic"
	owlDisagg = "owl-fp8-gb300-dynamo-vllm"
	owlStaged = "owl-fp8-h200-dynamo-sglang"

	newSGLang = "lmsysorg/sglang:v0.5.19-rocm700-mi35x"
	pull42    = "https://github.com/acme/bench/pull/42"
)

func must[T any](value T, err error) func(testing.TB) T { return repotest.Must(value, err) }

func load(tb testing.TB, tree repotest.Tree) *inferencex.Repo {
	tb.Helper()
	return must(inferencex.Load(tree.FS()))(tb)
}

// change takes keys to images, given in pairs.
func change(tb testing.TB, repo *inferencex.Repo, pairs ...string) pin.Change {
	tb.Helper()
	var moves []pin.Move
	for i := 0; i+1 < len(pairs); i += 2 {
		pinned, _ := repo.Pin(pairs[i])
		moves = append(moves, pin.Move{Key: pairs[i], From: pinned.Image, To: pairs[i+1], Engine: registry.Engine(pairs[i+1])})
	}
	return must(repo.NewJointChange(moves))(tb)
}

func applied(tb testing.TB, repo *inferencex.Repo, c pin.Change) *inferencex.Repo {
	tb.Helper()
	return must(repo.With(must(repo.Apply(c))(tb)))(tb)
}

func equal[T any](tb testing.TB, want, got T) {
	tb.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		tb.Errorf("(-want +got):\n%s", diff)
	}
}

// refused requires an *input.Error that holds a text.
func refused(tb testing.TB, err error, text string) {
	tb.Helper()
	if _, bad := errors.AsType[*input.Error](err); !bad || !strings.Contains(err.Error(), text) {
		tb.Errorf("got error %v, want bad input with %q", err, text)
	}
}

func labels[T interface{ Label() string }](items []T) (list []string) {
	for _, item := range items {
		list = append(list, item.Label())
	}
	return list
}
