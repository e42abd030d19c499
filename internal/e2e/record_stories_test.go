package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/google/go-github/v62/github"

	"github.com/nightbump/nightbump/internal/sandbox"
	"github.com/nightbump/nightbump/internal/sandbox/bench"
	"github.com/nightbump/nightbump/internal/sandbox/cluster"
	"github.com/nightbump/nightbump/internal/sandbox/images"
	"github.com/nightbump/nightbump/internal/web/api"
)

func scenario(name string) sandbox.Options { return sandbox.Options{Scenario: name} }

// stories are what TestRecordHistories plays. Between them they use every activity and signal.
var stories = map[string]story{
	"recovered": {world: scenario("hold"), play: recoverAndClose, keep: "bump|fleet|discovery-1"},
	"adopted":   {world: scenario("hold"), play: adoptSyncAndWithdraw, keep: "bump", continueAfter: 300},
	"accepted":  {world: scenario("fleet"), play: retryAcceptAndMerge, keep: "bump|fleet", continueAfter: 120},
	"stopped":   {world: scenario("hold"), play: stopRetryAndClose, keep: "bump|fleet"},
	"closed":    {world: scenario("hold"), play: closeDuringAnOutage, keep: "bump"},
	"sibling":   {world: sandbox.Options{Families: 60}, play: bisectWithASiblingsImage, keep: "bump|fleet"},
	"bisected":  {world: scenario("fleet"), play: validate("bad-nightly"), keep: "bump", continueAfter: 200},
	"preempted": {world: scenario("fleet"), play: validate("preempted"), keep: "bump", continueAfter: 40},
	"repaired":  {world: scenario("out-of-memory"), play: validate("out-of-memory"), keep: "bump", continueAfter: 300},
	"suspected": {world: scenario("fleet"), play: retryPaused("regression"), keep: "bump|fleet", continueAfter: 100},
	"reminded":  {world: scenario("fleet"), play: retryPaused("removed-flag"), keep: "bump", continueAfter: 100},
	"busy":      {world: scenario("fleet"), play: contend, keep: "fleet|-mi355x-", continueAfter: 400},
}

// familyWith returns the first family that the world has given a scenario.
func (r *recording) familyWith(scenario string) sandbox.RightEnd {
	ends := r.inside.RightEnds()
	return ends[slices.IndexFunc(ends, func(end sandbox.RightEnd) bool { return end.Scenario == scenario })]
}

// awaitEnded waits until so many bumps have ended.
func (r *recording) awaitEnded(bumps int) {
	r.t.Helper()
	r.agent.await(r.t, "a bump's end", func() bool {
		return r.count(func(b api.Bump) bool { return b.State == "ended" }) >= bumps
	})
}

func validate(scenario string) func(*recording) {
	return func(r *recording) {
		r.restart(nil, "--key", r.familyWith(scenario).Key)
		r.awaitWait(r.agent, "review")
	}
}

func recoverAndClose(r *recording) {
	r.restart(nil)
	r.awaitWait(r.agent, "run")
	r.agent.signal(r.t, syscall.SIGKILL)
	r.newCluster(0)
	r.restart([]string{"NIGHTBUMP_TIMING_RUN_APPEAR=5s"})
	r.awaitWait(r.agent, "run")
	r.inside.Cluster.Release()
	r.awaitWait(r.agent, "review")
	r.close(r.onlyPull())
	r.awaitEnded(1)
}

func adoptSyncAndWithdraw(r *recording) {
	r.restart(nil)
	r.awaitWait(r.agent, "run")
	pull := r.onlyPull()
	r.push(pull.GetHead().GetRef(), recipe, appending("# tuned\n"))
	r.awaitWait(r.agent, "decision")
	r.inside.Cluster.Release()
	r.say(pull, "/nightbump adopt")
	r.awaitWait(r.agent, "review")

	r.say(pull, "/use 1")
	r.push("main", changelog, anotherEntry)
	r.agent.await(r.t, "a held sync", func() bool { return strings.Contains(r.comments(pull)[0], "void a sign-off") })
	r.say(pull, "/nightbump sync")
	r.awaitSynced(r.agent, pull)

	if err := r.inside.Images.Delete(r.t.Context(), r.familyWith("hold").Image); err != nil {
		r.t.Fatal(err)
	}
	r.awaitMarkers(r.agent, pull, "outcome:handed-off")
	r.awaitWait(r.agent, "decision")
}

func retryAcceptAndMerge(r *recording) {
	r.restart(nil, "--key", r.familyWith("regression").Key)
	r.awaitWait(r.agent, "decision")
	pull := r.onlyPull()
	r.say(pull, "/nightbump adopt") // the fleet refuses this one
	r.say(pull, "/nightbump retry")
	r.agent.await(r.t, "a second verdict", func() bool { return len(r.smokes()) == 4 })
	r.awaitWait(r.agent, "decision")
	r.say(pull, "/nightbump accept")
	r.awaitWait(r.agent, "review")
	_, response, err := r.api.PullRequests.Merge(r.t.Context(), r.owner, r.name, pull.GetNumber(), "", nil)
	r.check(response, err)
	r.awaitEnded(1)
}

func stopRetryAndClose(r *recording) {
	r.inside.Hub.IgnoreCancels(true)
	r.restart([]string{"NIGHTBUMP_TIMING_CANCEL=1s"})
	r.agent.await(r.t, "a job", func() bool { return len(r.smokes()) == 1 })
	r.awaitWait(r.agent, "run")
	r.command("stop", "1", "--as", "maintainer")
	r.awaitEnded(1)

	r.inside.Hub.IgnoreCancels(false)
	r.command("retry", "1", "--as", "maintainer")
	r.awaitWait(r.agent, "run")
	r.close(r.pulls()[1])
	r.awaitEnded(2)
}

// retryPaused starts a second bump during a pause. That bump is told what the first has learnt.
func retryPaused(scenario string) func(*recording) {
	return func(r *recording) {
		const as = "--as=maintainer"
		r.restart(nil, "--key", r.familyWith(scenario).Key)
		r.awaitOutcomes(r.agent, 1)
		r.command("stop", "1", as)
		r.awaitEnded(1)
		// So many commands make the fleet continue as new during the pause.
		for range 25 {
			r.command("pause", as)
		}
		r.command("retry", "1", as)
		r.awaitWait(r.agent, "paused")
		r.command("resume", as)
		r.awaitOutcomes(r.agent, 2)
	}
}

// closeDuringAnOutage closes a pull request while its bump watches nothing, which takes the signal "closed".
func closeDuringAnOutage(r *recording) {
	r.restart(r.proxy(func(w http.ResponseWriter, request *http.Request, github http.Handler) {
		if request.Method == http.MethodPost && strings.HasSuffix(request.URL.Path, "/labels") {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		github.ServeHTTP(w, request)
	}))
	r.agent.await(r.t, "a pull request", func() bool { return r.count(func(b api.Bump) bool { return b.PR != nil }) > 0 })
	r.close(r.onlyPull())
	r.awaitEnded(1)
}

// siblings returns two families of one model and cluster that follow the same vLLM nightlies.
func (r *recording) siblings() (first, second sandbox.RightEnd) {
	seen := map[string]sandbox.RightEnd{}
	for _, end := range r.inside.RightEnds()[1:] {
		model, _, _ := strings.Cut(end.Key, "-")
		kind := model + end.Runner + end.Image
		nightly := strings.HasPrefix(end.Image, "vllm/") && strings.Contains(end.Image, ":nightly-")
		if other, found := seen[kind]; found && nightly {
			return other, end
		}
		seen[kind] = end
	}
	r.t.Fatal("no two families are siblings")
	return first, second
}

func bisectWithASiblingsImage(r *recording) {
	first, second := r.siblings()
	r.restart(nil, "--key", first.Key)
	r.awaitWait(r.agent, "review")
	for hours := 1; hours <= 2; hours++ {
		crashing := images.Build{
			Repository: images.Parse(first.Image).Repository,
			Tag:        "nightly-" + images.Commit(fmt.Sprint("crash ", hours)),
			Created:    time.Now().Add(-time.Duration(hours) * time.Hour),
			NewStack:   true,
			Traits:     bench.Traits{Crashes: true},
		}
		if err := r.inside.Images.Publish(r.t.Context(), crashing); err != nil {
			r.t.Fatal(err)
		}
	}
	r.restart(nil, "--key", first.Key, "--key", second.Key)
	r.agent.await(r.t, "both reviews", func() bool { return r.count(waitsFor("review")) == 2 })
}

// contend has thirty families compete for slots, clusters and the budget, while people get in their way.
func contend(r *recording) {
	const as = "--as=maintainer"
	limits := []string{"NIGHTBUMP_LIMITS_ACTIVE_BUMPS=5", "NIGHTBUMP_LIMITS_RUNS_PER_CLUSTER=1"}
	queuePeople := func(jobs int) {
		for _, end := range r.inside.RightEnds() {
			r.inside.Cluster.QueuePeople(end.Runner, jobs)
		}
	}
	queuePeople(1)
	r.restart(limits)
	r.awaitWait(r.agent, "capacity")

	r.git("branch", "theirs", "main")
	r.push("theirs", master, func(text string) string { return strings.Replace(text, "nightly-e", "nightly-f", 1) })
	byHand := &github.NewPullRequest{Title: new("By hand"), Head: new("theirs"), Base: new("main")}
	_, response, err := r.api.PullRequests.Create(r.t.Context(), r.owner, r.name, byHand)
	r.check(response, err)
	r.awaitWait(r.agent, "other-pull")

	r.inside.Cluster.Hold()
	queuePeople(0)
	r.awaitWait(r.agent, "canary")
	r.awaitWait(r.agent, "slot")
	r.agent.await(r.t, "five runs", func() bool { return r.count(waitsFor("run")) == 5 })
	r.command("pause", as)
	r.inside.Cluster.Release()
	r.agent.await(r.t, "the runs' end", func() bool { return r.count(waitsFor("run")) == 0 })
	queued := slices.DeleteFunc(r.bumps(), func(b api.Bump) bool { return b.State != "queued" })
	r.command("stop", queued[len(queued)-1].Family, as)
	r.command("bump", "--key", r.familyWith("partial-sweep").Key, as)

	// With more slots, the clusters and then the budget are what binds.
	r.inside.Cluster.Hold()
	r.inside.Cluster.Disrupt("", cluster.NodeFault, 2)
	limits = append(limits, "NIGHTBUMP_LIMITS_ACTIVE_BUMPS=8")
	r.command("resume", as)
	r.restart(limits)
	r.awaitWait(r.agent, "cluster")
	var largest float64
	for _, b := range r.bumps() {
		largest = max(largest, b.Estimate)
	}
	budget := fmt.Sprint("NIGHTBUMP_LIMITS_GPU_HOURS_PER_DAY=", largest/2)
	r.restart(append(limits, "NIGHTBUMP_LIMITS_ACTIVE_BUMPS=10", budget))
	r.inside.Cluster.Release()
	r.awaitWait(r.agent, "budget")
	r.awaitOutcomes(r.agent, 8)
	r.command("forget", "all", as)
}
