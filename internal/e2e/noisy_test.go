package e2e

import (
	"flag"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/testkit/sharedtest"
	"github.com/nightbump/nightbump/internal/web/api"
)

var treeKeys = flag.String("keys", "*", "globs, with commas between, of the keys that BenchmarkNoisyTree may move")

func (w *world) detail(b api.Bump) api.Detail {
	w.t.Helper()
	client := must(api.NewClient(strings.TrimPrefix(w.Agent, "http://"), ""))(w.t)
	return must(client.Bump(w.t.Context(), b.Name()))(w.t)
}

func (w *world) runsAtStage(b api.Bump, stage string) int {
	return len(slices.DeleteFunc(w.detail(b).Runs, func(run api.Run) bool { return run.Stage != stage }))
}

func TestNoiseAloneIsNoRegression(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "--scenario", "noisy")
	agent := w.serve(nil)
	w.awaitOutcomes(agent, 1)
	w.requireValidated(w.onlyPull(), changelog)
	w.awaitWait(agent, "review")

	b := w.bumps()[0]
	equal(t, "probes", 0, w.runsAtStage(b, "probe"))
	if b.Verdict == "improved" || b.Verdict == "regressed" || math.Abs(*b.Throughput) > 3 {
		t.Errorf("an image as fast as the pin is called %s, at %+.1f%%", b.Verdict, *b.Throughput)
	}
}

// BenchmarkNoisyTree bumps every family of the real tree to an image that is exactly
// as fast as its pin, under real-sized noise. It fails if under 95% of them get through.
func BenchmarkNoisyTree(b *testing.B) {
	// The dashboard and the artifacts write this family's rows in different shapes.
	const aggregated = "qwen3.5-fp4-gb200-dynamo-sglang-agentic"
	for b.Loop() {
		w := newWorld(b, "--scenario", "noisy", "--checkout", sharedtest.Path(b, "inferencex/checkout"))
		var args []string
		for glob := range strings.SplitSeq(*treeKeys, ",") {
			args = append(args, "--key", glob)
		}
		agent := w.serve([]string{
			"NIGHTBUMP_TIMING_POLL=2s", "NIGHTBUMP_TIMING_RECHECK=1h", "NIGHTBUMP_TIMING_DISCOVERY=4h",
			"NIGHTBUMP_TIMING_RUN_APPEAR=10m", "NIGHTBUMP_LIMITS_GPU_HOURS_PER_DAY=1000000",
		}, args...)
		w.awaitIdleFleet(agent)
		agent.stderr.Reset()

		var started, validated []string
		var remeasured int
		for _, row := range w.bumps() {
			if row.PR == nil {
				b.Logf("did not start: %s: %s", row.Family, describeEnd(row))
				continue
			}
			started = append(started, row.Family)
			remeasured += min(w.runsAtStage(row, "remeasure"), 1)
			if row.Section == bump.SectionReady && w.runsAtStage(row, "probe") == 0 {
				validated = append(validated, row.Family)
			} else {
				b.Logf("not validated without a bisection: %s: %s", row.Family, describeEnd(row))
			}
		}
		b.ReportMetric(float64(len(started)), "started")
		b.ReportMetric(float64(len(validated)), "validated")
		b.ReportMetric(float64(remeasured), "measured-again")
		if len(started) == 0 || 100*len(validated) < 95*len(started) {
			b.Errorf("%d of %d were validated, want at least 95%%", len(validated), len(started))
		}
		if (*treeKeys == "*" || slices.Contains(started, aggregated)) && !slices.Contains(validated, aggregated) {
			b.Errorf("%s was not validated", aggregated)
		}
	}
}

// awaitIdleFleet waits until no bump has been under way for a while. What is still queued by then is held.
func (w *world) awaitIdleFleet(agent *process) {
	const quiet = 20 * time.Second
	agent.await(w.t, "a discovery", func() bool { return len(w.bumps()) > 0 })
	lastBusy, lastAsked := time.Now(), time.Now()
	agent.awaitFor(w.t, 30*patience, "every bump to end", func() bool {
		// A queue of this size is dear to ask for.
		if time.Since(lastAsked) < 3*time.Second {
			return false
		}
		lastAsked = time.Now()
		queue := w.bumps()
		busy := func(b api.Bump) bool { return b.Section == bump.SectionRunning || b.Section == bump.SectionParked }
		if len(queue) == 0 || slices.ContainsFunc(queue, busy) {
			lastBusy = time.Now()
		}
		return time.Since(lastBusy) > quiet
	})
}

func describeEnd(b api.Bump) string {
	words := []string{b.State, b.Stage, b.Reason, b.Detail}
	if b.Outcome != nil {
		words = append(words, *b.Outcome)
	}
	if b.Wait != nil {
		words = append(words, b.Wait.Reason)
	}
	return strings.Join(strings.Fields(strings.Join(words, " ")), " ")
}
