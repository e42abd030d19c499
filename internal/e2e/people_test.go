package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-github/v62/github"

	"github.com/nightbump/nightbump/internal/sandbox"
	"github.com/nightbump/nightbump/internal/sandbox/sandboxtest"
	"github.com/nightbump/nightbump/internal/web/api"
)

const recipe = "inferencex-e2e/benchmarks/single_node/srt-slurm-recipes/dsv4/vllm/mi355x-fp4-mtp/agentic.yaml"

func appending(more string) func(string) string {
	return func(text string) string { return text + more }
}

var anotherEntry = appending("\n- config-keys:\n    - \"*\"\n  description:\n    - \"Rerun everything.\"  \n  pr-link: XXX\n")

func TestLostStateRepeatsNothing(t *testing.T) {
	t.Parallel()
	w := embed(t, sandbox.Options{}, sandbox.Handout{})
	afresh := func() *process { return w.serve([]string{"NIGHTBUMP_TIMING_RUN_APPEAR=5s"}, "--state", t.TempDir()) }
	w.inside.Cluster.Hold()
	agent := afresh()
	agent.await(t, "the smoke run", func() bool { return len(w.smokes()) == 1 })
	agent.signal(t, syscall.SIGKILL)

	agent = afresh()
	w.awaitWait(agent, "run")
	w.inside.Cluster.Release()
	agent.await(t, "the sweep", func() bool { return len(w.sweeps()) == 1 })
	agent.signal(t, syscall.SIGKILL)

	agent = afresh()
	w.awaitWait(agent, "review")
	pull := w.onlyPull()
	w.requireValidated(pull, changelog)
	agent.signal(t, syscall.SIGKILL)

	w.close(pull)
	w.awaitMarkers(afresh(), pull, "outcome:closed-by-maintainer")
	equal(t, "comments", append(slices.Clone(validatedComments), "outcome:closed-by-maintainer"), w.markers(w.onlyPull()))
	equal(t, "smoke runs and branches", []int{1, 1}, []int{len(w.smokes()), len(w.branches())})
}

func TestSignOffAndAlteredRecipe(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	agent := w.serve(nil, "--config", w.configWith("bot: {post-reuse-command: true}\n"))
	w.awaitWait(agent, "review")
	pull := w.onlyPull()

	w.push("main", recipe, appending("name: altered\n"))
	w.awaitMarkers(agent, pull, "outcome:withdrawn", "report", "report", "outcome:validated")
	w.awaitWait(agent, "review")
	reuse := slices.DeleteFunc(w.comments(pull), func(comment string) bool { return !strings.HasPrefix(comment, "/use ") })
	if sweeps := w.sweeps(); len(sweeps) != 2 || len(reuse) != 1 || !strings.HasSuffix(sweeps[1].GetURL(), "/"+reuse[0][len("/use "):]) {
		t.Fatalf("%d sweeps, and the reuse comments %q", len(sweeps), reuse)
	}

	_, response, err := w.api.PullRequests.CreateReview(t.Context(), w.owner, w.name, pull.GetNumber(), &github.PullRequestReviewRequest{Event: new("APPROVE")})
	w.check(response, err)
	approved := w.git("rev-parse", pull.GetHead().GetRef())
	w.push("main", changelog, anotherEntry)
	agent.await(t, "a held sync", func() bool { return strings.Contains(w.comments(pull)[0], "would void a sign-off") })
	equal(t, "the head", approved, w.git("rev-parse", pull.GetHead().GetRef()))
	w.say(pull, "/nightbump sync")
	w.awaitSynced(agent, pull)
	equal(t, "sweeps", 2, len(w.sweeps()))
}

func TestAPersonsFixIsAdopted(t *testing.T) {
	t.Parallel()
	w := embed(t, sandbox.Options{}, sandbox.Handout{})
	w.inside.Cluster.Hold()
	agent := w.serve(nil)
	w.awaitWait(agent, "run")
	pull := w.onlyPull()
	w.push(pull.GetHead().GetRef(), recipe, appending("# tuned\n"))
	w.awaitWait(agent, "decision")
	equal(t, "the run", "in_progress", w.smokes()[0].GetStatus())

	visitor := sandboxtest.Client{TB: t, API: w.GitHub, Repo: w.Repo, Token: w.inside.VisitorToken}
	visitor.Want(201, "POST", "issues/1/comments", sandboxtest.Object{"body": "/nightbump stop"})
	w.push("main", changelog, anotherEntry)
	w.inside.Cluster.Release()
	w.say(pull, "Fixed.\r\n/nightbump adopt")
	w.awaitWait(agent, "review")
	pull = w.onlyPull()
	w.requireValidated(pull, changelog)
	contains(t, "the recipe", w.git("show", pull.GetHead().GetSHA()+":"+recipe), "# tuned")
	contains(t, "the status", w.comments(pull)[0], w.inside.MaintainerLogin)
}

func TestAnothersPullRequestHoldsOursBack(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "--scenario", "hold")
	w.git("branch", "theirs", "main")
	w.push("theirs", master, func(text string) string { return strings.Replace(text, "nightly-e", "nightly-f", 1) })
	theirs, response, err := w.api.PullRequests.Create(t.Context(), w.owner, w.name, &github.NewPullRequest{Title: new("By hand"), Head: new("theirs"), Base: new("main")})
	w.check(response, err)
	agent := w.serve(nil)
	w.awaitWait(agent, "other-pull")
	w.close(theirs)
	w.awaitWait(agent, "run")
}

func TestPeoplesJobsParkABump(t *testing.T) {
	t.Parallel()
	w := embed(t, sandbox.Options{App: true}, sandbox.Handout{})
	runner := w.inside.RightEnds()[0].Runner
	w.inside.Cluster.Hold()
	agent := w.serve(nil)
	w.awaitWait(agent, "run")
	w.inside.Cluster.QueuePeople(runner, 1)
	w.inside.Cluster.Release()
	w.awaitWait(agent, "capacity")
	equal(t, "exit status on SIGTERM", 0, agent.signal(t, syscall.SIGTERM))
	equal(t, "sweeps", 0, len(w.sweeps()))

	w.inside.Cluster.QueuePeople(runner, 0)
	w.awaitWait(w.serve(nil), "review")
	pull := w.onlyPull()
	w.requireValidated(pull, changelog)
	contains(t, "the author", pull.GetUser().GetLogin(), "[bot]")
}

func TestRunThatWillNotEndIsReportedWithItsRunner(t *testing.T) {
	t.Parallel()
	w := embed(t, sandbox.Options{Scenario: "hold"}, sandbox.Handout{})
	w.inside.Hub.IgnoreCancels(true)
	agent := w.serve([]string{"NIGHTBUMP_TIMING_CANCEL=1s"})
	agent.await(t, "a job", func() bool { return len(w.smokes()) == 1 })
	w.awaitWait(agent, "run")
	w.command("stop", "1")
	agent.await(t, "the branch to go", func() bool { return len(w.branches()) == 1 })
	contains(t, "the outcome", w.comments(w.onlyPull())[1], "asked to stop", "Still running", "mi355x")
}

func TestDryRunWritesNothing(t *testing.T) {
	t.Parallel()
	w := embed(t, sandbox.Options{Scenario: "fleet"}, sandbox.Handout{})
	proxy := sandboxtest.Faulty(t, w.GitHub, sandboxtest.Faults{})
	agent := w.serve([]string{"NIGHTBUMP_GITHUB_URL=" + proxy.URL, "NIGHTBUMP_LIMITS_ACTIVE_BUMPS=3"}, "--dry-run")
	agent.await(t, "three rehearsals", func() bool { return w.count(waitsFor("dry-run")) == 3 })
	var queue api.Queue
	if err := json.Unmarshal([]byte(w.command("queue", "--json")), &queue); err != nil || len(queue.Bumps) != 30 {
		t.Errorf("the queue has %d bumps (%v)", len(queue.Bumps), err)
	}
	equal(t, "exit status", 0, agent.signal(t, syscall.SIGTERM))
	equal(t, "writes", 0, len(proxy.Writes()))
	if _, err := os.Stat(filepath.Join(w.dir, "state")); !os.IsNotExist(err) {
		t.Errorf("the state directory: %v", err)
	}
}

func TestSeveralKeysInOnePullRequest(t *testing.T) {
	t.Parallel()
	w := embed(t, sandbox.Options{Families: 3}, sandbox.Handout{})
	// Each is too large for this budget, and so waits for a person.
	agent := w.serve([]string{"NIGHTBUMP_LIMITS_GPU_HOURS_PER_DAY=1"})
	agent.await(t, "the queue", func() bool { return w.count(waitsFor("too-large")) == 3 })
	ends := w.inside.RightEnds()
	w.command("bump", "--key", ends[0].Key, "--key", ends[2].Key)
	w.awaitWait(agent, "review")
	pull := w.onlyPull()
	equal(t, "moved pins", 2, len(w.requireValidated(pull, changelog)))
	if report := w.comments(pull)[2]; strings.Contains(report, "N/A") {
		t.Errorf("a point has no baseline:\n%s", report)
	}
}
