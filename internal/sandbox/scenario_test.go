package sandbox_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nightbump/nightbump/internal/config"
	"github.com/nightbump/nightbump/internal/sandbox"
	"github.com/nightbump/nightbump/internal/sandbox/cluster"
	st "github.com/nightbump/nightbump/internal/sandbox/sandboxtest"
)

// onePoint dispatches the built-in key's lowest point at a commit.
func (w world) onePoint(commit string) string {
	command := "test-config --config-files configs/amd-master.yaml --config-keys " + key + " --conc 1 --no-evals"
	return w.bot.Dispatch("e2e-tests.yml", st.Object{"ref": commit, "generate-cli-command": command})
}

func (w world) editRecipe(branch, old, replacement string) string {
	return w.bot.Commit(branch, "Edit the recipe", map[string]string{recipe: strings.Replace(w.bot.File("main", recipe), old, replacement, 1)})
}

// requireCrash checks that only the server's log has the cause.
func (w world) requireCrash(t *testing.T, run, cause string) {
	t.Helper()
	if _, log := w.failure(t, run); !strings.Contains(log, "Process died before") || strings.Contains(log, cause) {
		t.Errorf("the job's log:\n%s", log)
	}
	if logs := w.bot.ArtifactFiles(run, "server_logs_"); len(logs) != 1 || !strings.Contains(string(logs[0]), cause) {
		t.Errorf("want %q in the server's log: %s", cause, logs)
	}
}

func TestRemovedFlagFailsByTheRecipe(t *testing.T) {
	t.Parallel()
	const old, renamed = "cuda-graph-sizes", "max-cudagraph-capture-size"
	w := start(t, sandbox.Options{Scenario: "removed-flag"})
	unrepaired := w.onePoint(w.bump("bump", newest))
	repaired := w.onePoint(w.editRecipe("bump", old, renamed))
	tooEarly := w.onePoint(w.editRecipe("early", old, renamed))
	w.requireCrash(t, unrepaired, "vllm: error: unrecognized arguments: --"+old+" 256")
	w.requireCrash(t, tooEarly, "unrecognized arguments: --"+renamed)
	equal(t, "after the repair", w.conclusion(repaired), "success")

	for image, want := range map[string]string{pinned: old, newest: renamed} {
		_, files := w.Hub.Sources("vllm-project/vllm", image[len(image)-40:][:9])
		source := string(files["vllm/engine/arg_utils.py"])
		equal(t, "flags declared by "+image, []bool{strings.Contains(source, old), strings.Contains(source, renamed)}, []bool{want == old, want == renamed})
	}
	w.bot.Download("/repos/sgl-project/sglang/tarball/v0.5.17")
	w.bot.Want(http.StatusNotFound, http.MethodGet, "/repos/sgl-project/sglang/tarball/v0.27.1", nil)
}

func TestBadNightlyFailsByTheImage(t *testing.T) {
	t.Parallel()
	w := start(t, sandbox.Options{Scenario: "bad-nightly"})
	end := w.RightEnds()[0]
	runs := []string{w.onePoint(w.bump("newest", newest)), w.onePoint(w.bump("bad", end.FirstBad)), w.onePoint(w.bump("good", end.Image))}
	w.requireCrash(t, runs[0], "Memory access fault by GPU")
	w.requireCrash(t, runs[1], "Memory access fault by GPU")
	equal(t, "the last good nightly", w.conclusion(runs[2]), "success")
}

func TestOutOfMemoryUnlessLowered(t *testing.T) {
	t.Parallel()
	w := start(t, sandbox.Options{Scenario: "out-of-memory"})
	full, lowered := w.onePoint(w.bump("bump", newest)), w.onePoint(w.editRecipe("bump", "utilization: 0.9", "utilization: 0.85"))
	w.requireCrash(t, full, "HSA_STATUS_ERROR_OUT_OF_RESOURCES")
	equal(t, "with less memory", w.conclusion(lowered), "success")
}

func (w world) awaitAttempt(t *testing.T, run, number string) string {
	t.Helper()
	st.Eventually(t, "attempt "+number+" starts", func() bool { return w.bot.Get("actions/runs/%s", run).Text("run_attempt") == number })
	return w.conclusion(run)
}

func TestPreemptedSweepIsCompletedByARerun(t *testing.T) {
	t.Parallel()
	w := start(t, sandbox.Options{Scenario: "preempted"})
	w.bump("bump", newest)
	_, run := w.sweep(t, "bump")
	equal(t, "conclusion", w.conclusion(run), "cancelled")
	equal(t, "failed and cancelled jobs", []map[string]int{w.ended(run, "failure"), w.ended(run, "cancelled")}, []map[string]int{{}, {"agentic": 6}})
	equal(t, "points so far", len(w.bot.Artifacts(run, "bmk_agentic_")), 6)
	w.bot.Want(http.StatusCreated, http.MethodPost, "actions/runs/"+run+"/rerun-failed-jobs", nil)
	equal(t, "the rerun", w.awaitAttempt(t, run, "2"), "success")
	equal(t, "points, each measured once", len(w.bot.Artifacts(run, "bmk_agentic_")), 12)
}

func TestSchedulerRerunsIfAsked(t *testing.T) {
	t.Parallel()
	w := start(t, sandbox.Options{Scenario: "preempted", SchedulerReruns: time.Millisecond})
	w.bump("bump", newest)
	_, run := w.sweep(t, "bump")
	equal(t, "the rerun", w.awaitAttempt(t, run, "2"), "success")
	equal(t, "who reran it", w.bot.Get("actions/runs/%s", run).Text("triggering_actor.login"), w.MaintainerLogin)
}

func TestMainMovesDuringAndAfter(t *testing.T) {
	t.Parallel()
	w := start(t, sandbox.Options{Scenario: "main-moves"})
	w.bump("bump", newest)
	pull, run := w.sweep(t, "bump")
	equal(t, "conclusion", w.conclusion(run), "success")
	st.Eventually(t, "the late entry lands", w.Cluster.LateEntryLanded)
	dates, ended := w.bot.Get("commits").Each("commit.committer.date"), w.bot.Get("actions/runs/%s", run).Text("updated_at")
	if len(dates) != 4 || dates[0] <= ended || dates[1] > ended {
		t.Errorf("main's commits are of %v, and the sweep ended at %s", dates, ended)
	}
	equal(t, "entries of the swept key", strings.Count(w.bot.File("main", changelog), key), 1)
	w.bot.Get("pulls/%s", pull)
	equal(t, "mergeable", w.bot.Get("pulls/%s", pull).Text("mergeable"), "false")
}

func TestDisruptions(t *testing.T) {
	t.Parallel()
	w := start(t, sandbox.Options{})
	w.Cluster.Disrupt("cluster:h200-dgxc", cluster.NodeFault, 5)
	w.Cluster.Disrupt("cluster:mi355x-amds", cluster.NodeFault, 1)
	w.Cluster.Disrupt("", cluster.TimeLimit, 1)
	run := w.onePoint("main")
	if _, log := w.failure(t, run); !strings.Contains(log, "pyxis: failed to create container filesystem") {
		t.Errorf("the job's log:\n%s", log)
	}
	w.bot.Want(http.StatusCreated, http.MethodPost, "actions/runs/"+run+"/rerun-failed-jobs", nil)
	equal(t, "the second attempt", w.awaitAttempt(t, run, "2"), "cancelled")
	jobs := w.bot.Jobs(run)
	cut := jobs.Each("id")[slices.Index(jobs.Each("conclusion"), "cancelled")]
	if message := w.bot.Get("check-runs/%s/annotations", cut).Text("0.message"); !strings.Contains(message, "exceeded the maximum execution time") {
		t.Errorf("annotated %q", message)
	}
	w.bot.Want(http.StatusCreated, http.MethodPost, "actions/runs/"+run+"/rerun-failed-jobs", nil)
	equal(t, "the third attempt", w.awaitAttempt(t, run, "3"), "success")
}

func TestHeldRunThatIgnoresCancel(t *testing.T) {
	t.Parallel()
	w := start(t, sandbox.Options{})
	w.Cluster.Hold()
	w.Hub.IgnoreCancels(true)
	w.Cluster.QueuePeople("cluster:mi355x-amds", 1)
	deaf, forced := w.onePoint("main"), w.onePoint("main")
	st.Eventually(t, "two jobs run and one waits", func() bool {
		runners := st.Client{TB: t, Token: w.SchedulerKey}.Get("%s", w.Scheduler).Get("data.snapshot.queue").Each("runnerName")
		return slices.Equal(runners, []string{"mi355x-amds_00", "mi355x-amds_00", "null"})
	})
	w.bot.Want(http.StatusAccepted, http.MethodPost, "actions/runs/"+deaf+"/cancel", nil)
	w.bot.Want(http.StatusAccepted, http.MethodPost, "actions/runs/"+forced+"/force-cancel", nil)
	equal(t, "after a forced cancel", w.conclusion(forced), "cancelled")
	w.Cluster.Release()
	equal(t, "after a plain one", w.conclusion(deaf), "success")
}

func TestDeletedTagCannotBePulled(t *testing.T) {
	t.Parallel()
	w := start(t, sandbox.Options{})
	if err := w.Images.Delete(t.Context(), newest); err != nil {
		t.Fatal(err)
	}
	if _, log := w.failure(t, w.onePoint(w.bump("bump", newest))); !strings.Contains(log, "manifest unknown") {
		t.Errorf("the job's log:\n%s", log)
	}
}

func TestEveryFleetRecipeRunsOnItsPin(t *testing.T) {
	t.Parallel()
	w := start(t, sandbox.Options{Scenario: "fleet"})
	w.Cluster.Release()
	scenarios := map[string]int{}
	command := "test-config --config-files configs/amd-master.yaml configs/nvidia-master.yaml --conc 8 --no-evals --config-keys"
	for _, end := range w.RightEnds() {
		scenarios[end.Scenario]++
		command += " " + end.Key
	}
	equal(t, "scenarios", scenarios, map[string]int{
		"happy": 23, "hold": 1, "preempted": 1, "main-moves": 1, "partial-sweep": 1, "regression": 1, "removed-flag": 1, "bad-nightly": 1,
	})
	run := w.bot.Dispatch("e2e-tests.yml", st.Object{"generate-cli-command": command})
	equal(t, "conclusion", w.conclusion(run), "success")
	hardware := map[string]bool{}
	results := w.bot.Artifacts(run, "results_bmk")[0]
	for _, name := range results.Each("hw") {
		hardware[name] = true
	}
	equal(t, "points and kinds of hardware", []int{len(results.List()), len(hardware)}, []int{30, 8})
}

func TestHandOutLoadsAsSettings(t *testing.T) {
	t.Parallel()
	for _, app := range []bool{false, true} {
		w := start(t, sandbox.Options{Scenario: "hold", Families: 12, App: app})
		path, err := w.HandOut(sandbox.Handout{NoWebhooks: app})
		if err != nil {
			t.Fatal(err)
		}
		c, err := config.Load(path, func(string) string { return "" }, nil)
		if err != nil {
			t.Fatal(err)
		}
		equal(t, "limits and canary", []any{c.Limits.ActiveBumps, c.Limits.RunsPerCluster, c.Repair.Canary}, []any{12, 12, false})
		equal(t, "App, token and webhook secret", []bool{c.GitHub.AppID != 0, c.GitHub.TokenFile != "", c.GitHub.WebhookSecretFile != ""}, []bool{app, !app, !app})
		hooks := w.maintainer.Get("hooks").Each("config.url")
		equal(t, "a hook to the agent", slices.Contains(hooks, "http://"+c.Listen+"/webhook"), !app)
	}
}
