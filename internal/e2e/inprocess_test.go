package e2e

import (
	"context"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"

	"github.com/nightbump/nightbump/internal/agent"
	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/config"
	"github.com/nightbump/nightbump/internal/sandbox"
)

// shareTemporal returns the address of an idle agent's embedded server, for many others to use as their cluster.
func shareTemporal(t *testing.T) string {
	t.Helper()
	host := embed(t, sandbox.Options{}, sandbox.Handout{}).serve([]string{
		"NIGHTBUMP_LIMITS_GPU_HOURS_PER_DAY=1", // too few for its own bump to start
		"NIGHTBUMP_TIMING_POLL=1h", "NIGHTBUMP_TIMING_RECHECK=1h", "NIGHTBUMP_TIMING_DISCOVERY=100d",
		"GOMEMLIMIT=2GiB", "GOGC=400",
	}, "--log-format", "json")
	address, _ := host.logged(t, "started the embedded Temporal server")["address"].(string)
	return address
}

// innerAgent is an agent inside the test's process. On a shared cluster it costs a fraction of a `serve`.
type innerAgent struct {
	*agent.Agent
	log       output
	discovery client.ScheduleHandle
}

// serveInside starts an agent on a cluster. As a supervisor would, it starts it again while a service refuses.
func (w *world) serveInside(cluster string, env map[string]string) *innerAgent {
	t, inner := w.t, &innerAgent{}
	t.Helper()
	getenv := func(name string) string { return env[name] }
	settings := must(config.Load(filepath.Join(w.dir, sandbox.ConfigFile), getenv, nil))(t)
	settings.Temporal.Address = cluster
	log := slog.New(slog.NewTextHandler(&inner.log, nil))
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the agent wrote:\n%s", &inner.log)
		}
	})
	started := eventually(patience, func() bool {
		var err error
		inner.Agent, err = agent.Start(t.Context(), agent.Options{Config: settings, Getenv: getenv, Log: log})
		if err != nil {
			log.Error("could not start", "error", err)
		}
		return err == nil
	})
	if !started {
		t.Fatal("the agent never started")
	}
	temporal := must(agent.DialCluster(t.Context(), settings.Temporal))(t)
	inner.discovery = temporal.ScheduleClient().GetHandle(t.Context(), bump.DiscoveryID(w.Repo))
	t.Cleanup(func() {
		temporal.Close()
		if err := inner.Stop(); err != nil {
			t.Error(err)
		}
	})
	return inner
}

// settled returns the bump of a pull request once it has an outcome and nothing left to do.
func (a *innerAgent) settled(ctx context.Context) (bump.Summary, bool) {
	overview, _ := a.Control().Overview(ctx) // an agent that does not answer has not settled
	at := slices.IndexFunc(overview.Bumps, func(b bump.Entry) bool {
		return b.PR != 0 && (b.State == bump.Awaiting || b.State == bump.Ended)
	})
	if at < 0 {
		return bump.Summary{}, false
	}
	return overview.Bumps[at].Summary, true
}

// awaitFirstBump stands in for the schedule: after several outages in a row, a pin waits for the next discovery.
func (a *innerAgent) awaitFirstBump(t testing.TB) {
	t.Helper()
	answered := 0
	began := eventually(2*patience, func() bool {
		unresolved := strings.Count(a.log.String(), "could not resolve a pin")
		if unresolved > answered {
			answered = unresolved
			options := client.ScheduleTriggerOptions{Overlap: enums.SCHEDULE_OVERLAP_POLICY_BUFFER_ONE}
			if err := a.discovery.Trigger(t.Context(), options); err != nil {
				t.Fatal(err)
			}
		}
		return strings.Contains(a.log.String(), "prepared a bump")
	})
	if !began {
		t.Fatal("no bump began")
	}
}

// hasOutcome is a cheap sign that the first pull request may have come to its end.
func (w *world) hasOutcome() bool {
	return strings.Contains(string(w.maintainer().Do("GET", "issues/1/comments", nil).Body), "nightbump:outcome:")
}

// eventually reports whether a condition comes to hold. It asks seldom, as many tests wait at once.
func eventually(longest time.Duration, condition func() bool) bool {
	for deadline := time.Now().Add(longest); !condition(); <-time.After(time.Second) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}
