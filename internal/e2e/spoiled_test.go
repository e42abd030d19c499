package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sync/errgroup"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/sandbox"
	"github.com/nightbump/nightbump/internal/sandbox/sandboxtest"
)

var (
	spoilCases    = flag.Int("spoil", 25, "about how many cases to try; 0 for all")
	spoilTogether = flag.Int("spoil-together", 3, "how many cases share a bump, each with a request of its own")
	spoilOnly     = flag.String("spoil-only", "", "try only the bumps whose cases hold this `text`, such as \"/pulls/N: 404\"")
	spoilAtOnce   = flag.Int("spoil-at-once", 12, "how many bumps run side by side")
)

// outages are how long a request stays spoiled: for two tries, or for four. Each is well under timing.doubt.
var outages = []time.Duration{2 * time.Second, 2 * time.Second, 8 * time.Second}

// spoiledSettings poll seldom, as webhooks wake the bump.
var spoiledSettings = map[string]string{
	"NIGHTBUMP_TIMING_POLL": "3s", "NIGHTBUMP_TIMING_DISCOVERY": "100d", "NIGHTBUMP_TIMING_RECHECK": "1h",
	"NIGHTBUMP_TIMING_REQUEST": "3s", "NIGHTBUMP_TIMING_DOUBT": "20s",
}

// lesson is what a bump that nothing disturbs teaches of its scenario.
type lesson struct {
	scenario string
	requests []sandboxtest.Request
	ending   ending
}

// spoiledBump is a bump that meets a few cases. A case is one kind of request, spoiled in one way.
type spoiledBump struct {
	*lesson
	number int
	cases  map[sandboxtest.Request]sandboxtest.Way
}

func (b spoiledBump) String() string {
	var cases []string
	for request, way := range b.cases {
		cases = append(cases, fmt.Sprint(request, ": ", way))
	}
	slices.Sort(cases)
	return b.scenario + " with " + strings.Join(cases, "; ")
}

// TestASpoiledRequestChangesNothing learns the requests of a bump from one that nothing disturbs.
// Each is then spoiled in each way, in every phase that makes it, and the bump must end as that one did.
func TestASpoiledRequestChangesNothing(t *testing.T) {
	t.Parallel()
	cluster := shareTemporal(t)
	all := planBumps(learnScenarios(t, cluster), *spoilTogether)
	var tried, passed atomic.Int32
	var running errgroup.Group
	running.SetLimit(*spoilAtOnce)
	for _, b := range sample(all) {
		running.Go(func() error {
			t.Run(fmt.Sprint(b.scenario, "-", b.number), func(t *testing.T) {
				cases := int32(len(b.cases)) //nolint:gosec // a few
				tried.Add(cases)
				b.try(t, cluster)
				if !t.Failed() {
					passed.Add(cases)
				}
			})
			return nil
		})
	}
	_ = running.Wait() // the subtests report their own failures
	t.Logf("%d of the %d cases that were tried passed; there are %d, in %d bumps",
		passed.Load(), tried.Load(), countCases(all), len(all))
}

func learnScenarios(t *testing.T, cluster string) []*lesson {
	lessons := []*lesson{{scenario: "happy"}, {scenario: "regression"}}
	var learning sync.WaitGroup
	for _, l := range lessons {
		learning.Go(func() { t.Run(l.scenario+"-unspoiled", func(t *testing.T) { l.learn(t, cluster) }) })
	}
	learning.Wait()
	if t.Failed() {
		t.FailNow()
	}
	return lessons
}

func (l *lesson) learn(t *testing.T, cluster string) {
	var spoiler sandboxtest.Spoiler
	w := spoiledWorld(t, l.scenario, &spoiler)
	l.ending = w.ending(w.awaitSettled(w.serveInside(cluster, spoiledSettings), &spoiler))
	l.requests = spoiler.Seen()
	equal(t, "the outcome", w.inside.RightEnds()[0].Outcome, l.ending.Outcome)
	equal(t, "the attempts of its GPU runs", []int{1, 1}, l.ending.RunAttempts)
	services := map[string]int{}
	for _, request := range l.requests {
		services[request.Service]++
	}
	equal(t, "services that were asked", 5, len(services))
	t.Logf("%d kinds of request: %v", len(l.requests), services)
}

// planBumps puts every case in one bump. The cases of a bump have requests that are
// first used far apart, as a retry for one fault could hide what a step made of another.
func planBumps(lessons []*lesson, together int) (bumps []spoiledBump) {
	ways := sandboxtest.Ways
	for _, l := range lessons {
		stride := (len(l.requests) + together - 1) / together
		for number := range stride * len(ways) {
			b := spoiledBump{lesson: l, number: number, cases: map[sandboxtest.Request]sandboxtest.Way{}}
			for at := number % stride; at < len(l.requests); at += stride {
				b.cases[l.requests[at]] = ways[(number/stride+at/stride)%len(ways)]
			}
			bumps = append(bumps, b)
		}
	}
	return bumps
}

func TestEveryCaseIsPlannedOnce(t *testing.T) {
	l := &lesson{}
	for i := range 11 {
		l.requests = append(l.requests, sandboxtest.Request{Route: fmt.Sprint(i)})
	}
	for together := 1; together <= 12; together++ {
		bumps, distinct := planBumps([]*lesson{l}, together), map[string]bool{}
		for _, b := range bumps {
			for request, way := range b.cases {
				distinct[fmt.Sprint(request, way)] = true
			}
		}
		want := len(l.requests) * len(sandboxtest.Ways)
		equal(t, "cases, and distinct ones", []int{want, want}, []int{countCases(bumps), len(distinct)})
	}
}

func countCases(bumps []spoiledBump) (count int) {
	for _, b := range bumps {
		count += len(b.cases)
	}
	return count
}

func sample(bumps []spoiledBump) []spoiledBump {
	bumps = slices.DeleteFunc(slices.Clone(bumps), func(b spoiledBump) bool { return !strings.Contains(b.String(), *spoilOnly) })
	seeded().Shuffle(len(bumps), func(i, j int) { bumps[i], bumps[j] = bumps[j], bumps[i] })
	for taken := range bumps {
		if *spoilCases > 0 && countCases(bumps[:taken]) >= *spoilCases {
			return bumps[:taken]
		}
	}
	return bumps
}

func (b spoiledBump) try(t *testing.T, cluster string) {
	t.Log(b)
	var spoiler sandboxtest.Spoiler
	random := rand.New(rand.NewPCG(*seed, uint64(b.number))) //nolint:gosec // it must be repeatable
	spoiler.SpoilEachPhase(b.cases, func() time.Duration { return outages[random.IntN(len(outages))] })
	w := spoiledWorld(t, b.scenario, &spoiler)
	agent := w.serveInside(cluster, spoiledSettings)
	spoiler.NextPhase()
	agent.awaitFirstBump(t)
	w.awaitSettled(agent, &spoiler)

	// Comments and labels that were refused follow the outcome by a few seconds.
	var difference string
	same := eventually(20*time.Second, func() bool {
		difference = cmp.Diff(b.ending, w.ending(w.awaitSettled(agent, &spoiler)))
		return difference == ""
	})
	if !same {
		t.Errorf("the bump ended otherwise (-unspoiled +spoiled):\n%s", difference)
	}
	contains(t, "the pull request", w.pulls()[0].GetBody(), w.inside.RightEnds()[0].Image)
	for request := range b.cases {
		if spoiler.SpoiledByRequest()[request] == 0 {
			t.Errorf("%s was never asked, so its case proves nothing", request)
		}
	}
	t.Logf("spoiled %d requests", spoiler.Spoiled())
}

var spoiledWorlds atomic.Int32

func spoiledWorld(t *testing.T, scenario string, spoiler *sandboxtest.Spoiler) *world {
	repo := fmt.Sprintf("world-%d/InferenceX", spoiledWorlds.Add(1))
	return embed(t, sandbox.Options{Repo: repo, Scenario: scenario, Middleware: spoiler.Wrap}, sandbox.Handout{})
}

// awaitSettled waits until the bump has an outcome, and no outage is left that could still change it.
func (w *world) awaitSettled(agent *innerAgent, spoiler *sandboxtest.Spoiler) (summary bump.Summary) {
	w.t.Helper()
	ended := eventually(2*patience, func() (settled bool) {
		if w.hasOutcome() && spoiler.Resting() {
			summary, settled = agent.settled(w.t.Context())
		}
		return settled && spoiler.Resting()
	})
	if !ended {
		w.t.Fatal("the bump did not end")
	}
	return summary
}
