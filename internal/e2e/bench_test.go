package e2e

import (
	"flag"
	"fmt"
	"net/http"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/nightbump/nightbump/internal/sandbox"
	"github.com/nightbump/nightbump/internal/web/api"
)

var span = flag.Duration("span", time.Hour, "how long BenchmarkParked watches")

// usualTiming undoes the sandbox's short intervals.
var usualTiming = []string{"NIGHTBUMP_TIMING_POLL=60s", "NIGHTBUMP_TIMING_RECHECK=1h", "NIGHTBUMP_TIMING_DISCOVERY=4h", "NIGHTBUMP_TIMING_RUN=72h"}

// parkAll returns an agent whose bumps all wait on their runs.
func (w *world) parkAll(env []string) *process {
	agent := w.serve(env)
	agent.awaitFor(w.t, 4*patience, "every bump to park", func() bool { return w.count(waitsFor("run")) == len(w.inside.RightEnds()) })
	return agent
}

// cancels returns when each request to cancel a run arrives, and the variable that makes it so.
func (w *world) cancels() (<-chan time.Time, []string) {
	arrivals := make(chan time.Time, 1000)
	var seen sync.Map
	return arrivals, w.proxy(func(w http.ResponseWriter, r *http.Request, github http.Handler) {
		if strings.HasSuffix(r.URL.Path, "/cancel") {
			if _, again := seen.LoadOrStore(r.URL.Path, true); !again {
				arrivals <- time.Now()
			}
		}
		github.ServeHTTP(w, r)
	})
}

func BenchmarkCloseToCancel(b *testing.B) {
	const bumps, poll = 10, 5 * time.Second
	for name, handout := range map[string]sandbox.Handout{"webhooks": {}, "polling": {NoWebhooks: true}} {
		b.Run(name, func(b *testing.B) {
			var total, worst time.Duration
			for b.Loop() {
				w := embed(b, sandbox.Options{Scenario: "hold", Families: bumps}, handout)
				cancels, env := w.cancels()
				w.parkAll(append(env, "NIGHTBUMP_TIMING_POLL="+poll.String(), "NIGHTBUMP_TIMING_RECHECK=1h"))
				// Without webhooks each close comes just after the poll that saw the last, which is the worst case.
				for _, pull := range w.pulls() {
					closed := time.Now()
					w.close(pull)
					took := (<-cancels).Sub(closed)
					total, worst = total+took, max(worst, took)
				}
			}
			b.ReportMetric(total.Seconds()/float64(bumps*b.N), "mean-s")
			b.ReportMetric(worst.Seconds(), "worst-s")
		})
	}
}

// cpu returns the time that a running process has used.
func (p *process) cpu(b *testing.B) (used time.Duration) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", p.cmd.Process.Pid))
	if err != nil {
		b.Skip("skipped: there is no /proc to read CPU time from")
	}
	const tick = 10 * time.Millisecond
	for _, field := range strings.Fields(string(stat))[13:15] {
		used += time.Duration(must(strconv.Atoi(field))(b)) * tick
	}
	return used
}

func BenchmarkParked(b *testing.B) {
	for b.Loop() {
		w := embed(b, sandbox.Options{Scenario: "hold", Families: 50}, sandbox.Handout{NoWebhooks: true})
		agent := w.parkAll(usualTiming)
		requests, cpu, start := w.inside.Hub.BotUsage(), agent.cpu(b), time.Now()
		for moves, end := time.Tick(10*time.Minute), time.After(*span); end != nil; {
			w.push("main", changelog, anotherEntry)
			select {
			case <-moves:
			case <-end:
				end = nil
			}
		}
		now, took := w.inside.Hub.BotUsage(), time.Since(start)
		b.ReportMetric(100*(agent.cpu(b)-cpu).Seconds()/took.Seconds(), "%core")
		b.ReportMetric(float64(now.Counted-requests.Counted)/took.Hours(), "counted/h")
		b.ReportMetric(float64(now.NotModified-requests.NotModified)/took.Hours(), "free/h")
		equal(b, "parked bumps", 50, w.count(waitsFor("run")))
	}
}

func BenchmarkManyBumps(b *testing.B) {
	const bumps = 200
	for b.Loop() {
		w := embed(b, sandbox.Options{Families: bumps}, sandbox.Handout{})
		// No run ends until all have one, so they are truly concurrent.
		w.inside.Cluster.Hold()
		start := time.Now()
		agent := w.parkAll([]string{"GOMAXPROCS=2", "NIGHTBUMP_REPAIR_CANARY=false", "NIGHTBUMP_TIMING_POLL=5s", "NIGHTBUMP_TIMING_RECHECK=1h",
			"NIGHTBUMP_TIMING_DISCOVERY=4h", "NIGHTBUMP_TIMING_RUN_APPEAR=10m"})
		w.inside.Cluster.Release()
		agent.awaitFor(b, 10*patience, "every review", func() bool { return w.count(waitsFor("review")) == bumps })
		b.ReportMetric(time.Since(start).Seconds(), "wall-s")
		agent.signal(b, syscall.SIGTERM)
		state := agent.cmd.ProcessState
		peak := float64(state.SysUsage().(*syscall.Rusage).Maxrss) / (1 << 10)
		if runtime.GOOS == "darwin" {
			peak /= 1 << 10
		}
		b.ReportMetric(peak, "peak-MiB")
		b.ReportMetric((state.UserTime() + state.SystemTime()).Seconds(), "cpu-s")
		b.ReportMetric(float64(w.inside.Hub.BotUsage().Counted)/bumps, "counted/bump")
		equal(b, "pull requests, smoke runs and sweeps", []int{bumps, bumps, bumps}, []int{len(w.pulls()), len(w.smokes()), len(w.sweeps())})
	}
}

func BenchmarkRestart(b *testing.B) {
	const restarts = 10
	for name, signal := range map[string]syscall.Signal{"SIGTERM": syscall.SIGTERM, "SIGKILL": syscall.SIGKILL} {
		b.Run(name, func(b *testing.B) {
			var answers, cancelled []time.Duration
			for b.Loop() {
				w := embed(b, sandbox.Options{Scenario: "hold", Families: 50}, sandbox.Handout{NoWebhooks: true})
				cancels, env := w.cancels()
				env = append(env, usualTiming...)
				agent, client := w.parkAll(env), must(api.NewClient(strings.TrimPrefix(w.Agent, "http://"), ""))(b)
				for _, pull := range w.pulls()[:restarts] {
					agent.signal(b, signal)
					w.close(pull)
					start := time.Now()
					agent = w.serve(env)
					for ticks := time.Tick(10 * time.Millisecond); ; <-ticks {
						if detail, err := client.Bump(b.Context(), "50"); err == nil && len(detail.Timeline) > 0 {
							break
						}
					}
					answers = append(answers, time.Since(start))
					cancelled = append(cancelled, (<-cancels).Sub(start))
					w.awaitMarkers(agent, pull, "outcome:closed-by-maintainer")
				}
			}
			for what, times := range map[string][]time.Duration{"answer": answers, "cancel": cancelled} {
				slices.Sort(times)
				b.ReportMetric(times[len(times)/2].Seconds(), "median-"+what+"-s")
				b.ReportMetric(times[len(times)-1].Seconds(), "worst-"+what+"-s")
			}
		})
	}
}
