package cluster

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/nightbump/nightbump/internal/measure"
	"github.com/nightbump/nightbump/internal/results"
	rt "github.com/nightbump/nightbump/internal/results/resultstest"
	"github.com/nightbump/nightbump/internal/sandbox/bench"
	"github.com/nightbump/nightbump/internal/target/inferencex"
	"github.com/nightbump/nightbump/internal/target/inferencex/repotest"
	"github.com/nightbump/nightbump/internal/testkit/sharedtest"
)

// uploadedRows returns the results that the jobs of a key's sweep upload.
func uploadedRows(t *testing.T, tree *Tree, key string) (rows []rt.Row) {
	t.Helper()
	for _, row := range repotest.Must(tree.sweepRows([]string{key}, nil))(t) {
		if row.EvalOnly {
			continue
		}
		for _, upload := range (gpuJob{execution: &execution{tree: tree}, row: row}).benchmark(bench.Traits{}, "") {
			for name, data := range upload.Files {
				var result rt.Row
				if strings.HasSuffix(name, ".json") && json.Unmarshal(data, &result) == nil {
					rows = append(rows, result)
				}
			}
		}
	}
	return rows
}

// requireProof holds what the agent expects of a key to what the jobs upload.
func requireProof(t *testing.T, files fs.FS, keys ...string) {
	t.Helper()
	tree := NewTree(files)
	repo := repotest.Must(inferencex.Load(files))(t)
	for _, key := range keys {
		points := repotest.Must(repo.Matrix([]string{key}, inferencex.Filter{}))(t).Selection().Points
		evidence := rt.Evidence(t, uploadedRows(t, tree, key), nil)
		a := results.Assess(rt.Trial(measure.Selection{Points: points}, evidence, results.Baseline{}))
		if !a.Complete {
			t.Errorf("%s is not proven; rows too many: %+v", key, a.Strays)
		}
	}
}

func TestJobsMeasureTheRecipesConcurrencies(t *testing.T) {
	const key, recipe = "fox-fp4-gb200-dynamo-trt", "benchmarks/multi_node/srt-slurm-recipes/fox/narrow.yaml"
	for selector, text := range map[string]string{
		"":                   "benchmark: {concurrencies: 2x4x16}",
		":override_a":        "base: {benchmark: {concurrencies: 9}}\noverride_a: {benchmark: {concurrencies: [2, 4, 16]}}",
		":zip_override_a[1]": "base: {}\nzip_override_a: {benchmark: {concurrencies: [[9], [2, 4, 16]]}}",
	} {
		files := repotest.Configs().Set(recipe, text).
			Swap(t, "configs/nvidia-master.yaml", "narrow.yaml", "narrow.yaml"+selector).FS()
		var concs []float64
		for _, row := range uploadedRows(t, NewTree(files), key) {
			concs = append(concs, row["conc"].(float64))
		}
		slices.Sort(concs)
		if !slices.Equal(concs, []float64{2, 4, 16, 512, 1024}) {
			t.Errorf("%q measures %v", text, concs)
		}
		requireProof(t, files, key)
	}
}

func TestAggregatedRecipeUploadsSingleNodeRows(t *testing.T) {
	const key = "owl-fp4-gb300-dynamo-vllm-agentic"
	files := repotest.E2E().
		Swap(t, "inferencex-e2e/configs/nvidia-master.yaml", "{ tp: 4, ep: 1,", "{ tp: 4, ep: 4,").
		Swap(t, "inferencex-e2e/benchmarks/multi_node/srt-slurm-recipes/owl/variants.yaml",
			"base:\n", "base:\n  benchmark: {env: {IS_MULTINODE: 'false', TP: '4'}}\n").FS()
	row := uploadedRows(t, NewTree(files), key)[0]
	if got := fmt.Sprint(row["is_multinode"], row["tp"], row["ep"], row["prefill_tp"]); got != "false 4 1 <nil>" {
		t.Errorf("is_multinode, tp, ep and prefill_tp are %s", got)
	}
	requireProof(t, files, key)
}

// The agent and the cluster each read the recipes with their own code.
func TestRealJobsUploadWhatTheAgentExpects(t *testing.T) {
	files := os.DirFS(sharedtest.Path(t, "inferencex/checkout"))
	var keys []string
	for _, pinned := range repotest.Must(inferencex.Load(files))(t).Pins() {
		keys = append(keys, pinned.Key)
	}
	requireProof(t, files, keys...)
}
