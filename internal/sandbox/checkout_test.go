package sandbox_test

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/nightbump/nightbump/internal/sandbox"
	"github.com/nightbump/nightbump/internal/sandbox/images"
	st "github.com/nightbump/nightbump/internal/sandbox/sandboxtest"
	"github.com/nightbump/nightbump/internal/testkit/sharedtest"
)

const (
	oldMaster = "configs/nvidia-master.yaml"
	oldRecipe = "benchmarks/multi_node/srt-slurm-recipes/low.yaml"
	oldImage  = "lmsysorg/sglang:v0.5.12-cu130"
	nextImage = "lmsysorg/sglang:v0.6.0-cu130"
)

// configsLayout writes a checkout with a single-node key and a disaggregated one.
func configsLayout(t *testing.T) string {
	t.Helper()
	common := "  image: " + oldImage + "\n  model: deepseek-ai/DeepSeek-R1-0528\n  model-prefix: dsr1\n  precision: fp8\n"
	dir := t.TempDir()
	err := os.CopyFS(dir, fstest.MapFS{
		"perf-changelog.yaml":  {Data: []byte(entry("single", "XXX")[1:])},
		"configs/runners.yaml": {Data: []byte("labels:\n  b200: [b200-cw_0]\n  gb200: [gb200-nv_0]\n")},
		oldRecipe:              {Data: []byte("model:\n  container: " + oldImage + "\n")},
		"runners/launch.sh":    {Data: []byte("true\n"), Mode: 0o755},
		".git/HEAD":            {Data: []byte("not copied")},
		oldMaster: {Data: []byte("single:\n" + common + `  framework: sglang
  runner: b200
  multinode: false
  scenarios:
    fixed-seq-len:
      - {isl: 8192, osl: 1024, search-space: [{tp: 8, conc-list: [4, 32]}]}
multi:
` + common + `  framework: dynamo-sglang
  runner: gb200
  multinode: true
  disagg: true
  kv-p2p-transfer: nixl
  scenarios:
    fixed-seq-len:
      - isl: 8192
        osl: 1024
        search-space:
          - conc-list: [8, 64]
            prefill: {num-worker: 1, tp: 4, ep: 1, dp-attn: false, additional-settings: [CONFIG_FILE=recipes/low.yaml]}
            decode: {num-worker: 2, tp: 8, ep: 8, dp-attn: true}
          - conc-list: [2]
            prefill: {num-worker: 1, tp: 4, ep: 1, dp-attn: false, additional-settings: [CONFIG_FILE=recipes/elsewhere.yaml]}
            decode: {num-worker: 1, tp: 4, ep: 1, dp-attn: false}
`)},
	})
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestConfigsLayoutDispatch(t *testing.T) {
	t.Parallel()
	w := start(t, sandbox.Options{Checkout: configsLayout(t)})
	equal(t, "a script's mode", w.bot.Get("git/trees/%s", w.bot.Get("contents/").Text("4.sha")).Text("tree.0.mode"), "100755")
	command := "test-config --config-files " + oldMaster + " --config-keys "
	w.bot.Want(http.StatusUnprocessableEntity, http.MethodPost, "actions/workflows/e2e-tests.yml/dispatches", st.Object{"ref": "main", "inputs": st.Object{"klaud-run": "true"}})

	noSmoke := w.bot.Dispatch("e2e-tests.yml", st.Object{"generate-cli-command": command + "single --smoke"})
	red := w.bot.Dispatch("e2e-tests.yml", st.Object{"generate-cli-command": command + "single --conc 32"})
	halfDone := w.bot.Commit("half", "Forget the recipe", map[string]string{oldMaster: strings.ReplaceAll(w.bot.File("main", oldMaster), oldImage, nextImage)})
	failFast := w.bot.Dispatch("e2e-tests.yml", st.Object{"generate-cli-command": command + "multi --no-evals", "ref": halfDone, "fail-fast": "true"})

	if _, log := w.failure(t, noSmoke); !strings.Contains(log, "unrecognized arguments: --smoke") {
		t.Errorf("--smoke was not refused:\n%s", log)
	}
	equal(t, "a run whose jobs all pass", []any{w.conclusion(red), w.ended(red, "failure"), w.ended(red, "success")["single-node"]}, []any{"failure", map[string]int{}, 1})
	equal(t, "its evals", len(w.bot.Artifacts(red, "eval_results_all")[0].List()), 0)
	equal(t, "fail-fast", []any{w.conclusion(failFast), w.ended(failFast, "failure"), w.ended(failFast, "cancelled")},
		[]any{"cancelled", map[string]int{"multi-node": 1}, map[string]int{"multi-node": 1}})
}

func TestConfigsLayoutSweepsOnceReady(t *testing.T) {
	t.Parallel()
	w := start(t, sandbox.Options{Checkout: configsLayout(t)})
	files := map[string]string{"perf-changelog.yaml": w.bot.File("main", "perf-changelog.yaml") + entry(`"*"`, "XXX")}
	for _, name := range []string{oldMaster, oldRecipe} {
		files[name] = strings.ReplaceAll(w.bot.File("main", name), oldImage, nextImage)
	}
	w.bot.Commit("bump", "Move the image", files)
	pull, draft := w.sweep(t, "bump")
	equal(t, "a draft's sweep", w.conclusion(draft), "skipped")

	run := w.next(t, func() {
		w.bot.Want(http.StatusOK, http.MethodPost, "/graphql", st.Object{
			"query":     "mutation($id: ID!) { markPullRequestReadyForReview(input: {pullRequestId: $id}) { clientMutationId } }",
			"variables": st.Object{"id": w.bot.Get("pulls/%s", pull).Text("node_id")},
		})
	})
	equal(t, "conclusion", w.conclusion(run), "success")
	equal(t, "jobs", w.ended(run, "success"), map[string]int{
		"check-changelog": 1, "setup": 1, "canary": 1, "single-node 8k1k": 1, "multi-node 8k1k": 2, "eval": 1, "multi-node eval": 1,
		"collect-results": 1, "collect-evals": 1, "upload-changelog-metadata": 1,
	})
	const name = "multi-node 8k1k / / p1.000 | dsr1 fp8 gb200 dyn-sgl 1P (TP4) x 2D (TP8/EP8/DPA) c8x64"
	if names := w.bot.Jobs(run).Each("name"); !slices.ContainsFunc(names, func(n string) bool { return strings.Join(strings.Fields(n), " ") == name }) {
		t.Errorf("no job is named %q among %q", name, names)
	}
	var points []string
	for _, row := range w.bot.Artifacts(run, "results_bmk")[0].List() {
		points = append(points, fmt.Sprintf("%s c%s %s", row.Text("hw"), row.Text("conc"), row.Text("num_decode_gpu")))
	}
	slices.Sort(points)
	equal(t, "points", points, []string{"b200 c32 null", "b200 c4 null", "gb200 c2 4", "gb200 c64 16", "gb200 c8 16"})
	equal(t, "evals' DP attention", slices.Sorted(slices.Values(w.bot.Artifacts(run, "eval_results_all")[0].Each("dp_attention"))),
		[]string{"false", "prefill=false,decode=true"})
}

func TestRealCheckout(t *testing.T) {
	t.Parallel()
	w := start(t, sandbox.Options{Checkout: sharedtest.Path(t, "inferencex/checkout")})
	web := st.Client{TB: t}
	for _, row := range web.Get("%s/latest-images", w.Dashboard).List() {
		ref := images.Parse(row.Text("image"))
		web.Want(http.StatusOK, http.MethodHead, w.Registry+"/v2/"+ref.Repository+"/manifests/"+ref.Tag, nil)
	}
	if _, err := w.Images.Pull("lmsysorg/sglang:v0.6.0-cu130-runtime", "arm64"); err != nil {
		t.Errorf("a successor: %v", err)
	}
	run := w.bot.Dispatch("e2e-tests.yml", st.Object{
		"generate-cli-command": "test-config --config-files configs/amd-master.yaml --config-keys qwen3.5-fp8-mi325x-sglang-agentic* --evals-only",
	})
	w.conclusion(run)
	equal(t, "evals", w.bot.Artifacts(run, "eval_results_all")[0].Each("hw"), []string{"CLUSTER:MI325X-AMDS"})
}
