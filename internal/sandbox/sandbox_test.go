package sandbox_test

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/nightbump/nightbump/internal/files/input"
	"github.com/nightbump/nightbump/internal/sandbox"
	"github.com/nightbump/nightbump/internal/sandbox/images"
	st "github.com/nightbump/nightbump/internal/sandbox/sandboxtest"
)

const (
	key       = "dsv4-fp4-mi355x-vllm-agentic-mtp"
	master    = "inferencex-e2e/configs/amd-master.yaml"
	changelog = "inferencex-e2e/perf-changelog.yaml"
	pinned    = "vllm/vllm-openai-rocm:nightly-e9757321527ca1ecd514c07c1418dd2c53da3d19"
	smoke     = "test-config --config-files configs/amd-master.yaml --config-keys " + key + " --scenario-type agentic-coding --smoke"
)

var newest = "vllm/vllm-openai-rocm:nightly-" + images.Commit("newest")

type world struct {
	*sandbox.World
	bot, maintainer st.Client
}

func start(t *testing.T, o sandbox.Options) world {
	t.Helper()
	o.Dir = t.TempDir()
	w, err := sandbox.Start(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := w.Close(); err != nil {
			t.Error(err)
		}
	})
	api := st.Conforming(t, w.GitHub)
	return world{w, st.Client{TB: t, API: api, Repo: w.Repo, Token: w.BotToken}, st.Client{TB: t, API: api, Repo: w.Repo, Token: w.MaintainerToken}}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func entry(key, link string) string {
	return fmt.Sprintf("\n- config-keys:\n    - %s\n  description:\n    - \"Move the image.\"\n  pr-link: %s\n", key, link)
}

// bump commits the built-in key's move to an image, with its changelog entry.
func (w world) bump(branch, image string) string {
	return w.bot.Commit(branch, "Move the image", map[string]string{
		master:    strings.Replace(w.bot.File("main", master), pinned, image, 1),
		changelog: w.bot.File("main", changelog) + entry(key, "XXX"),
	})
}

// next does something that starts one run, and returns the run's ID.
func (w world) next(t *testing.T, do func()) string {
	t.Helper()
	id := 40_000_000_001
	for w.bot.Do(http.MethodGet, "actions/runs/"+strconv.Itoa(id), nil).Status == http.StatusOK {
		id++
	}
	do()
	return strconv.Itoa(id)
}

// sweep opens a draft from a branch and labels it.
func (w world) sweep(t *testing.T, branch string) (pull, run string) {
	t.Helper()
	pull = w.bot.Open(branch, true).Text("number")
	return pull, w.next(t, func() { w.bot.Label(pull, "full-sweep-fail-fast") })
}

func (w world) conclusion(run string) string { return w.bot.Await(run, "completed").Text("conclusion") }

// ended counts a run's jobs that ended in some way, by the first part of their names.
func (w world) ended(run, conclusion string) map[string]int {
	counts := map[string]int{}
	for _, job := range w.bot.Jobs(run).List() {
		if group, _, _ := strings.Cut(job.Text("name"), " /"); job.Text("conclusion") == conclusion {
			counts[group]++
		}
	}
	return counts
}

// failure returns the failed step and the log of a run's first failed job.
func (w world) failure(t *testing.T, run string) (step, log string) {
	t.Helper()
	w.bot.Await(run, "completed")
	for _, job := range w.bot.Jobs(run).List() {
		if at := slices.Index(job.Get("steps").Each("conclusion"), "failure"); at >= 0 {
			return job.Get("steps").Each("name")[at], string(w.bot.Download("actions/jobs/" + job.Text("id") + "/logs"))
		}
	}
	t.Fatalf("no job of run %s failed", run)
	return "", ""
}

// changes returns each AgentX result's output throughput over its published value.
func (w world) changes(t *testing.T, results []st.JSON) []float64 {
	t.Helper()
	published := map[string]float64{}
	for _, row := range (st.Client{TB: t}).Get("%s/benchmarks?model=DeepSeek-V4-Pro", w.Dashboard).List() {
		published[row.Text("conc")+row.Text("prefill_dp_attention")] = row.Number("metrics.output_tput_per_gpu")
	}
	var ratios []float64
	for _, r := range results {
		ratios = append(ratios, r.Number("request_metrics.throughput.per_gpu.output_tput_tps")/published[r.Text("conc")+r.Text("dp_attention")])
	}
	return ratios
}

func within(t *testing.T, values []float64, low, high float64) {
	t.Helper()
	if len(values) == 0 || slices.Min(values) < low || slices.Max(values) > high {
		t.Errorf("got %.3f, want all between %v and %v", values, low, high)
	}
}

func TestHappy(t *testing.T) {
	t.Parallel()
	w := start(t, sandbox.Options{})
	main, head := w.bot.Get("commits/main").Text("sha"), w.bump("bump", newest)

	run := w.bot.Dispatch("e2e-tests.yml", st.Object{"ref": head, "test-name": "token", "generate-cli-command": smoke, "fail-fast": true, "klaud-run": "true"})
	got := w.bot.Await(run, "completed")
	equal(t, "smoke run", []string{got.Text("conclusion"), got.Text("display_title"), got.Text("head_sha")}, []string{"success", "e2e Test - token", main})
	equal(t, "smoke jobs", w.ended(run, "success"), map[string]int{
		"get-jobs": 1, "agentic": 2, "agentic eval": 2, "collect-results": 1, "collect-evals": 1, "calc-success-rate": 1,
	})
	equal(t, "a smoke run's fingerprints", w.bot.Artifacts(run, "results_bmk")[0].Each("recipe_fingerprint"), []string{"", ""})

	pull, run := w.sweep(t, "bump")
	got = w.bot.Await(run, "completed")
	equal(t, "sweep", []string{got.Text("conclusion"), got.Text("head_sha")}, []string{"success", head})
	results := w.bot.Artifacts(run, "bmk_agentic_")
	equal(t, "points", len(results), 12)
	for _, result := range results {
		equal(t, "image", result.Text("image"), newest)
		equal(t, "fingerprint length", len(result.Text("recipe_fingerprint")), 64)
	}
	within(t, w.changes(t, results), 1.02, 1.10)
	equal(t, "evals", slices.Sorted(slices.Values(w.bot.Artifacts(run, "eval_results_all")[0].Each("conc"))), []string{"192", "64"})
	equal(t, "manifests", len(w.bot.Artifacts(run, "klaud-sweep-manifest")), 0)

	w.maintainer.Want(http.StatusOK, http.MethodPost, "/graphql", st.Object{
		"query": fmt.Sprintf("mutation { markPullRequestReadyForReview(input: {pullRequestId: %q}) { clientMutationId } }", w.bot.Get("pulls/%s", pull).Text("node_id")),
	})
	w.maintainer.Want(http.StatusOK, http.MethodPut, "pulls/"+pull+"/merge", st.Object{"merge_method": "squash"})
	equal(t, "main's files", w.bot.File("main", master), w.bot.File(head, master))
	equal(t, "runs, as marking ready starts none", w.next(t, func() {}), "40000000003")
}

func TestRegression(t *testing.T) {
	t.Parallel()
	w := start(t, sandbox.Options{Scenario: "regression"})
	run := w.bot.Dispatch("e2e-tests.yml", st.Object{"ref": w.bump("bump", newest), "generate-cli-command": smoke})
	unchanged := w.bot.Dispatch("e2e-tests.yml", st.Object{"generate-cli-command": smoke})
	equal(t, "conclusions", []string{w.conclusion(run), w.conclusion(unchanged)}, []string{"success", "success"})
	within(t, w.changes(t, w.bot.Artifacts(run, "bmk_agentic_")), 0.57, 0.63)
	within(t, w.changes(t, w.bot.Artifacts(unchanged, "bmk_agentic_")), 0.975, 1.025)
}

func TestPartialSweep(t *testing.T) {
	t.Parallel()
	w := start(t, sandbox.Options{Scenario: "partial-sweep", BotLogin: "Klaud-Cold"})
	head := w.bump("klaud/auto-1", newest)
	_, run := w.sweep(t, "klaud/auto-1")
	equal(t, "conclusion", w.conclusion(run), "success")
	concs := w.bot.Artifacts(run, "results_bmk")[0].Each("conc")
	if len(concs) != 11 || slices.Contains(concs, "48") {
		t.Errorf("measured %v, want all but c48", concs)
	}
	manifest := w.bot.Artifacts(run, "klaud-sweep-manifest")[0]
	equal(t, "the incumbent's manifest",
		[]any{manifest.Text("head"), manifest.Text("full-sweep"), len(manifest.Get("matrix.single_node.agentic").List()), len(manifest.Get("matrix.agentic_evals").List())},
		[]any{head, "true", 12, 2})
}

func TestHold(t *testing.T) {
	t.Parallel()
	w := start(t, sandbox.Options{Scenario: "hold"})
	w.bump("bump", newest)
	pull, run := w.sweep(t, "bump")
	scheduler := st.Client{TB: t, Token: w.SchedulerKey}
	st.Eventually(t, "the canary has a node", func() bool {
		return slices.Contains(scheduler.Get("%s", w.Scheduler).Get("data.snapshot.packingMetrics").Each("allocatedNodes"), "1")
	})
	w.bot.Want(http.StatusUnauthorized, http.MethodGet, w.Scheduler, nil)

	harmless := w.next(t, func() { w.bot.Label(pull, "documentation") })
	equal(t, "a run for another label", w.conclusion(harmless), "skipped")
	restarted := w.next(t, func() { w.bot.Commit("bump", "Push", nil) })
	equal(t, "the sweep after a push", w.conclusion(run), "cancelled")
	equal(t, "its cancelled jobs", w.ended(run, "cancelled"), map[string]int{"canary": 1})

	w.maintainer.Want(http.StatusOK, http.MethodPatch, "pulls/"+pull, st.Object{"state": "closed"})
	st.Eventually(t, "the second sweep holds, closed or not", func() bool {
		return len(scheduler.Get("%s", w.Scheduler).Get("data.snapshot.queue").List()) == 1
	})
	w.bot.Want(http.StatusAccepted, http.MethodPost, "actions/runs/"+restarted+"/cancel", nil)
	equal(t, "the second sweep", w.conclusion(restarted), "cancelled")
}

func TestBadOptions(t *testing.T) {
	t.Parallel()
	used := t.TempDir()
	w, err := sandbox.Start(t.Context(), sandbox.Options{Dir: used})
	if err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(w.Close(), w.Close()); err != nil {
		t.Fatal(err)
	}
	fresh := filepath.Join(t.TempDir(), "fresh")
	for want, o := range map[string]sandbox.Options{
		`did you mean "happy"`:             {Dir: fresh, Scenario: "hapy"},
		"is not a folder":                  {Dir: fresh, Checkout: filepath.Join(used, "absent")},
		"not a usable InferenceX checkout": {Dir: fresh, Checkout: used},
		"holds an earlier sandbox":         {Dir: used},
		"1 to 500 families":                {Dir: fresh, Families: 501},
		"brings its own families":          {Dir: fresh, Families: 2, Checkout: used},
		"fleet has 30 families":            {Dir: fresh, Families: 2, Scenario: "fleet"},
		"regression has one family":        {Dir: fresh, Families: 2, Scenario: "regression"},
		"needs a folder":                   {},
	} {
		_, err := sandbox.Start(t.Context(), o)
		if _, ok := errors.AsType[*input.Error](err); !ok || !strings.Contains(err.Error(), want) {
			t.Errorf("Start(%+v) = %v, want an input error with %q", o, err, want)
		}
	}
	if _, err := os.Stat(fresh); err == nil {
		t.Error("a refused start made its folder")
	}
	if _, err := os.Stat(filepath.Join(w.Git, "HEAD")); err != nil {
		t.Errorf("the earlier sandbox was harmed: %v", err)
	}
}
