package sandbox_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/nightbump/nightbump/internal/sandbox"
	"github.com/nightbump/nightbump/internal/sandbox/bench"
	"github.com/nightbump/nightbump/internal/sandbox/images"
	st "github.com/nightbump/nightbump/internal/sandbox/sandboxtest"
)

const recipe = "inferencex-e2e/benchmarks/single_node/srt-slurm-recipes/dsv4/vllm/mi355x-fp4-mtp/agentic.yaml"

func TestWrongEditsFail(t *testing.T) {
	t.Parallel()
	w := start(t, sandbox.Options{})
	err := w.Images.Publish(t.Context(),
		images.Build{Repository: "vllm/vllm-openai", Tag: "v1.0.0-aarch64"},
		images.Build{Repository: "vllm/vllm-openai-rocm", Tag: "v1.0.0", Traits: bench.Traits{AccuracyLoss: 0.5}})
	if err != nil {
		t.Fatal(err)
	}
	head := w.bump("good", newest)
	w.bump("stale-recipe", newest)
	w.bot.Commit("stale-recipe", "Name the old image", map[string]string{recipe: "base:\n  model:\n    container: " + pinned + "\n"})

	const launch, generate = "Launch job script", "Generate the matrix"
	cases := []struct{ name, ref, command, step, log, run string }{
		{name: "an invented tag", ref: w.bump("invented", newest+"0"), command: smoke, step: launch, log: "manifest unknown"},
		{name: "a wrong digest", ref: w.bump("digest", newest+"@sha256:"+strings.Repeat("0", 64)), command: smoke, step: launch, log: "manifest unknown"},
		{name: "a wrong architecture", ref: w.bump("arm", "vllm/vllm-openai:v1.0.0-aarch64"), command: smoke, step: launch, log: "Exec format error"},
		{name: "a recipe left behind", ref: "stale-recipe", command: smoke, step: launch, log: "model.container is " + pinned},
		{name: "lost accuracy", ref: w.bump("dim", "vllm/vllm-openai-rocm:v1.0.0"), command: smoke, step: "Verify eval scores", log: "FAIL: gsm8k"},
		{name: "a short SHA", ref: head[:12], command: smoke, step: "Checkout code", log: "could not be found"},
		{name: "the layout's folder", ref: head, command: strings.Replace(smoke, "configs/", "inferencex-e2e/configs/", 1), step: generate, log: "does not exist"},
		{name: "the other master file", ref: head, command: strings.Replace(smoke, "amd", "nvidia", 1), step: generate, log: "not found"},
	}
	for i, c := range cases {
		cases[i].run = w.bot.Dispatch("e2e-tests.yml", st.Object{"ref": c.ref, "generate-cli-command": c.command})
	}
	for _, c := range cases {
		step, log := w.failure(t, c.run)
		if conclusion := w.conclusion(c.run); conclusion != "failure" || step != c.step || !strings.Contains(log, c.log) {
			t.Errorf("%s: %s at %q, want failure at %q with %q in:\n%s", c.name, conclusion, step, c.step, c.log, log)
		}
	}
	equal(t, "the aggregate of a failed run", w.bot.Artifacts(cases[0].run, "results_bmk")[0].Value, any([]any{}))
}

func TestCanaryGatesTheSweep(t *testing.T) {
	t.Parallel()
	w := start(t, sandbox.Options{})
	w.bump("bump", newest+"0")
	_, run := w.sweep(t, "bump")
	equal(t, "conclusion", w.conclusion(run), "failure")
	equal(t, "failed jobs", w.ended(run, "failure"), map[string]int{"canary": 1})
	equal(t, "skipped AgentX matrices", w.ended(run, "skipped")["agentic"], 1)
}

func TestRunsThatMeasureNothingAreGreen(t *testing.T) {
	t.Parallel()
	w := start(t, sandbox.Options{Scenario: "hold"}) // so a run that ends has started no GPU job
	noOp := func(what string, do func()) {
		t.Helper()
		run := w.next(t, do)
		equal(t, what, []any{w.conclusion(run), w.ended(run, "skipped")["setup"], len(w.bot.Artifacts(run, ""))}, []any{"success", 1, 0})
	}
	w.bump("bump", newest)
	pull := w.bot.Open("bump", true).Text("number")
	noOp("a push without the label", func() { w.bot.Commit("bump", "Sync [skip-sweep]", nil) })
	noOp("labelling a [skip-sweep] head", func() { w.bot.Label(pull, "full-sweep-fail-fast") })
	w.maintainer.Want(http.StatusCreated, http.MethodPost, "issues/"+pull+"/comments", st.Object{"body": "Good.\n```\n/use 1\n```"})
	noOp("a push after a reuse comment", func() { w.bot.Commit("bump", "Push", nil) })
	noOp("removing the label", func() {
		w.bot.Want(http.StatusOK, http.MethodDelete, "issues/"+pull+"/labels/full-sweep-fail-fast", nil)
	})
}

func TestChangelogChecks(t *testing.T) {
	t.Parallel()
	w := start(t, sandbox.Options{Scenario: "hold"})
	history := w.bot.File("main", changelog)
	runs := map[string]string{}
	for want, text := range map[string]string{
		"does not end with a newline": history + strings.TrimSpace(entry(key, "XXX")),
		"deletions are not allowed":   strings.Replace(history, "\" \n", "\"\n", 1) + entry(key, "XXX"),
		"'no-such-key' not found":     history + entry("no-such-key", "XXX"),
		"field author not found":      history + entry(key, "XXX") + "  author: bot\n",
		"no additions":                history + "\n",
	} {
		branch := images.Commit(want)
		w.bot.Commit(branch, "Edit", map[string]string{changelog: text})
		_, runs[want] = w.sweep(t, branch)
	}
	w.bump("two-labels", newest)
	pull, _ := w.sweep(t, "two-labels")
	runs["more than one sweep label"] = w.next(t, func() { w.bot.Label(pull, "full-sweep-enabled") })

	// Main gains an entry where it does not conflict, and the branch now lacks it.
	w.bump("behind", newest)
	w.maintainer.Commit("main", "Another entry", map[string]string{changelog: entry("kimik3-*", "XXX")[1:] + "\n" + history})
	_, runs["found deleted line"] = w.sweep(t, "behind")

	for want, run := range runs {
		if _, log := w.failure(t, run); !strings.Contains(log, want) {
			t.Errorf("want %q in:\n%s", want, log)
		}
	}
}

func TestMergeScriptRefusesAnotherPullsLink(t *testing.T) {
	t.Parallel()
	w := start(t, sandbox.Options{})
	w.bump("bump", newest)
	url, history := w.bot.Open("bump", false).Text("html_url"), w.bot.File("main", changelog)
	w.bot.Commit("bump", "Link", map[string]string{changelog: history + entry(key, url+"0")})
	w.maintainer.Want(http.StatusMethodNotAllowed, http.MethodPut, "pulls/1/merge", nil)
	w.bot.Commit("bump", "Link", map[string]string{changelog: history + entry(key, url)})
	w.maintainer.Want(http.StatusOK, http.MethodPut, "pulls/1/merge", nil)
}
