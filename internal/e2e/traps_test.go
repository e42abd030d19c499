package e2e

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/nightbump/nightbump/internal/sandbox"
	"github.com/nightbump/nightbump/internal/sandbox/hub"
	"github.com/nightbump/nightbump/internal/sandbox/sandboxtest"
	"github.com/nightbump/nightbump/internal/web/api"
)

// onRequests returns a middleware that shows a test each of the agent's requests to one service, before its answer.
func onRequests(service string, see func(*http.Request)) func(string, http.Handler) http.Handler {
	return func(name string, next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if name == service && r.UserAgent() != sandboxtest.PersonAgent {
				see(r)
			}
			next.ServeHTTP(w, r)
		})
	}
}

// awaitMore waits until a count has grown by so much.
func awaitMore(t testing.TB, agent *process, what string, count *atomic.Int32, more int32) {
	t.Helper()
	enough := count.Load() + more
	agent.await(t, what, func() bool { return count.Load() >= enough })
}

func (w *world) awaitLog(agent *process, text string) {
	w.t.Helper()
	agent.await(w.t, "the log to say "+text, func() bool { return strings.Contains(agent.stderr.String(), text) })
}

func readsFirstPull(r *http.Request) bool {
	return r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, "/pulls/1")
}

func TestAPauseHoldsTheSweepThroughARenameAndARestart(t *testing.T) {
	t.Parallel()
	var pushing atomic.Bool
	paused, markPaused := context.WithCancel(t.Context())
	defer markPaused()
	w := embed(t, sandbox.Options{Middleware: onRequests("github", func(r *http.Request) {
		if r.Method == http.MethodPatch && strings.Contains(r.URL.Path, "/git/refs/") {
			pushing.Store(true)
			<-paused.Done()
		}
	})}, sandbox.Handout{})
	agent := w.serve(nil)
	agent.await(t, "the changelog's push", pushing.Load)
	w.command("pause")
	markPaused()
	w.awaitWait(agent, "paused")
	equal(t, "sweeps in the pause", 0, len(w.sweeps()))
	agent.signal(t, syscall.SIGTERM)

	w.name = "Renamed"
	w.inside.Hub.Rename(w.owner + "/" + w.name)
	agent = w.serve(nil)
	w.awaitLog(agent, "read the pins")
	w.awaitWait(agent, "paused")
	equal(t, "sweeps after the restart", 0, len(w.sweeps()))

	// The entry links to the old name until a sync writes it again.
	w.push("main", changelog, anotherEntry)
	w.command("resume")
	w.awaitOutcomes(agent, 1)
	pull := w.onlyPull()
	w.requireValidated(pull, changelog)
	equal(t, "smoke runs", 1, len(w.smokes()))
}

func TestNarrowedKeysHoldFromTheRestartOn(t *testing.T) {
	t.Parallel()
	var spoiler sandboxtest.Spoiler
	w := embed(t, sandbox.Options{Scenario: "hold", Families: 2, Middleware: spoiler.Wrap}, sandbox.Handout{})
	oneSlot := []string{"NIGHTBUMP_LIMITS_ACTIVE_BUMPS=1"}
	agent := w.serve(oneSlot)
	w.awaitWait(agent, "run")
	w.awaitWait(agent, "slot")
	agent.signal(t, syscall.SIGTERM)
	pull := w.onlyPull()
	started := slices.IndexFunc(w.inside.RightEnds(), func(end sandbox.RightEnd) bool {
		return strings.Contains(pull.GetBody(), "`"+end.Key+"`")
	})

	// The slot comes free while no discovery can succeed, so only the old queue is known.
	w.close(pull)
	spoiler.Spoil(sandboxtest.Request{Service: "registry", Method: "GET", Route: "/v2/NAME/tags/list"}, sandboxtest.Stall, time.Hour)
	agent = w.serve(oneSlot, "--key", w.inside.RightEnds()[started].Key)
	agent.await(t, "the slot to come free", func() bool {
		return w.count(func(b api.Bump) bool { return b.State == "ended" }) == 1
	})
	equal(t, "bumps under way", 0, w.count(func(b api.Bump) bool { return b.State != "ended" && b.State != "queued" }))
	equal(t, "the discovery was held up", true, spoiler.Spoiled() > 0)
	w.onlyPull()
}

func TestASecondAgentThenARetargetedPullRequest(t *testing.T) {
	t.Parallel()
	w := embed(t, sandbox.Options{}, sandbox.Handout{})
	w.inside.Cluster.Hold()
	first := w.serve(nil)
	w.awaitWait(first, "run")
	first.signal(t, syscall.SIGTERM)
	w.inside.Cluster.Release()
	second := w.serve(nil, "--state", t.TempDir())
	w.awaitWait(second, "review")
	pull := w.onlyPull()

	first = w.serve(nil, "--listen", "127.0.0.1:0")
	w.awaitLog(first, "another agent is working on this repository")
	first.signal(t, syscall.SIGTERM)
	equal(t, "comments", validatedComments, w.markers(pull))
	w.requireValidated(pull, changelog)

	if err := w.inside.Hub.Retarget(pull.GetNumber(), "release"); err != nil {
		t.Fatal(err)
	}
	w.push("main", changelog, anotherEntry)
	w.awaitMarkers(second, pull, "outcome:handed-off")
	contains(t, "the outcome", w.comments(pull)[len(validatedComments)], "release")
	equal(t, "the head", pull.GetHead().GetSHA(), w.onlyPull().GetHead().GetSHA())
}

func TestALateClockALongQueueAStaleConflictAndAForcePush(t *testing.T) {
	t.Parallel()
	var reads atomic.Int32
	w := embed(t, sandbox.Options{Middleware: onRequests("github", func(r *http.Request) {
		if readsFirstPull(r) {
			reads.Add(1)
		}
	})}, sandbox.Handout{})
	clean := strings.TrimSpace(w.git("rev-parse", "main"))
	w.maintainer().Commit("main", "Add a file by mistake", map[string]string{"leaked.env": "KEY=value\n"})
	traps := hub.Traps{ClockSkew: -15 * time.Minute, NoRunners: true, StaleMergeable: true}
	w.inside.Hub.SetTraps(traps)
	agent := w.serve(nil)

	w.awaitWait(agent, "run")
	agent.await(t, "a day without a runner", func() bool { return w.inside.Hub.ExpireQueuedJobs() > 0 })
	traps.NoRunners = false
	w.inside.Hub.SetTraps(traps)
	agent.await(t, "the changelog", func() bool { return w.git("diff", "main", w.onlyPull().GetHead().GetSHA(), "--", changelog) != "" })
	status := w.comments(w.onlyPull())[0]
	contains(t, "the status", status, "preempted")
	equal(t, "the cluster is blamed", false, strings.Contains(w.command("memory", "--json"), "infrastructure"))

	awaitMore(t, agent, "more reads of the conflict", &reads, 5)
	equal(t, "sweeps while it seems to conflict", 0, len(w.sweeps()))
	traps.StaleMergeable = false
	w.inside.Hub.SetTraps(traps)
	w.awaitOutcomes(agent, 1)
	pull := w.onlyPull()
	w.requireValidated(pull, changelog)
	equal(t, "comments", validatedComments, w.markers(pull))
	equal(t, "smoke runs and their attempts", []int{1, 2}, []int{len(w.smokes()), w.smokes()[0].GetRunAttempt()})

	// Merging the pull request would now bring the purged file back.
	if err := w.inside.Hub.ForcePush(clean); err != nil {
		t.Fatal(err)
	}
	w.awaitMarkers(agent, pull, "outcome:withdrawn", "outcome:superseded")
	agent.await(t, "the branch to go", func() bool { return len(w.branches()) == 1 })
	equal(t, "state", "closed", w.onlyPull().GetState())
}

func TestStrictRulesAndACancelThatMustBeForced(t *testing.T) {
	t.Parallel()
	w := embed(t, sandbox.Options{Scenario: "hold", App: true}, sandbox.Handout{})
	w.inside.Hub.SetTraps(hub.Traps{CancelFails: true, Rules: []hub.Rule{
		{Type: hub.RequireSignatures, Prefix: "nightbump/"}, {Type: hub.RestrictDeletions, Prefix: "nightbump/"},
	}})
	agent := w.serve([]string{"NIGHTBUMP_BOT_SIGN_COMMITS=true", "NIGHTBUMP_BOT_FORCE_CANCEL=true", "NIGHTBUMP_TIMING_CANCEL=2s"})
	agent.await(t, "the smoke run", func() bool { return len(w.smokes()) == 1 })
	pull := w.onlyPull()
	commit := w.maintainer().Get("git/commits/%s", pull.GetHead().GetSHA())
	equal(t, "the commit is signed", "true", commit.Text("verification.verified"))

	w.close(pull)
	w.awaitMarkers(agent, pull, "outcome:closed-by-maintainer")
	equal(t, "the run", "cancelled", w.smokes()[0].GetConclusion())
	contains(t, "the outcome", w.comments(pull)[1], "The branch was kept")
	equal(t, "branches", []string{"main", pull.GetHead().GetRef()}, w.branches())
}

func TestAnotherAccountAnotherLabelAndACancelThatFails(t *testing.T) {
	t.Parallel()
	var reads, polls atomic.Int32
	w := embed(t, sandbox.Options{Scenario: "hold", Middleware: onRequests("github", func(r *http.Request) {
		if readsFirstPull(r) {
			reads.Add(1)
		} else if r.URL.Query().Get("state") == "open" {
			polls.Add(1)
		}
	})}, sandbox.Handout{})
	w.inside.Hub.SetTraps(hub.Traps{CancelFails: true})
	agent := w.serve([]string{"NIGHTBUMP_TIMING_CANCEL=2s", "NIGHTBUMP_TIMING_RECHECK=1h"})
	agent.await(t, "a job", func() bool { return len(w.smokes()) == 1 })
	w.awaitWait(agent, "run")
	agent.signal(t, syscall.SIGTERM)

	othersToken := filepath.Join(t.TempDir(), "token")
	if err := os.WriteFile(othersToken, []byte(w.inside.Hub.AddWriter("other-bot")), 0o600); err != nil {
		t.Fatal(err)
	}
	refuses(t, w.serve([]string{"NIGHTBUMP_GITHUB_TOKEN_FILE=" + othersToken}), "nightbump-bot still has bumps open (#1)")

	// The bump keeps the label that it started with. A poll that went by the new one would wake it every 2 s.
	w.maintainer().Label("1", "hands-off")
	agent = w.serve([]string{"NIGHTBUMP_BOT_HAND_OFF_LABEL=hands-off"})
	awaitMore(t, agent, "the first polls", &polls, 8)
	before := reads.Load()
	awaitMore(t, agent, "six seconds of polls", &polls, 24)
	equal(t, "reads of a pull request that has not changed", before, reads.Load())

	pull := w.onlyPull()
	w.close(pull)
	w.awaitMarkers(agent, pull, "outcome:closed-by-maintainer")
	contains(t, "the outcome", w.comments(pull)[1], "Still running", "mi355x")
	agent.await(t, "the slot to come free", func() bool {
		return w.count(func(b api.Bump) bool { return b.State == "ended" }) == 1
	})
}

func TestAnEmptyDashboardHidesNoRegression(t *testing.T) {
	t.Parallel()
	var asked sync.Map
	var emptied atomic.Int32
	emptyAtFirst := func(service string, next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_, again := asked.LoadOrStore(service+r.URL.Path, true)
			if service != "dashboard" || again {
				next.ServeHTTP(w, r)
				return
			}
			emptied.Add(1)
			w.Header().Set("Content-Type", "application/json")
			_, _ = w.Write([]byte("[]")) // the client may have gone
		})
	}
	w := embed(t, sandbox.Options{Scenario: "regression", Middleware: emptyAtFirst}, sandbox.Handout{})
	w.awaitOutcomes(w.serve(nil), 1)
	equal(t, "comments", []string{"status", "report", "report", "outcome:regressed"}, w.markers(w.onlyPull()))
	equal(t, "smoke runs and sweeps", []int{2, 0}, []int{len(w.smokes()), len(w.sweeps())})
	equal(t, "several routes were empty", true, emptied.Load() > 1)
}
