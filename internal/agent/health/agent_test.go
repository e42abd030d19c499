package health_test

import (
	"fmt"
	"io/fs"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nightbump/nightbump/internal/agent/embedded"
	"github.com/nightbump/nightbump/internal/agent/health"
	"github.com/nightbump/nightbump/internal/config"
	"github.com/nightbump/nightbump/internal/sandbox/sandboxtest"
	"github.com/nightbump/nightbump/internal/target/inferencex/repotest"
)

func TestARevokedTokenAndABrokenBranch(t *testing.T) {
	t.Parallel()
	world, settings := newWorld(t)
	s := serve(t, settings)
	s.awaitRun()
	s.get("/metrics", http.StatusOK, `nightbump_problem{kind="credential"} 0`, "\nnightbump_poll_timestamp_seconds ")

	token := world.Hub.ReplaceBotToken()
	s.awaitProblem(health.Credential, "(401)")
	s.awaitProblem(health.Poll, "401")
	s.get("/api/v1/queue", http.StatusOK, `"problems":[{"kind":"credential"`)
	succeed(t, os.WriteFile(string(settings.GitHub.TokenFile), []byte(token+"\n"), 0o600))
	s.awaitWell()

	const master = "inferencex-e2e/configs/amd-master.yaml"
	var sound []byte
	succeed(t, world.Hub.Land("Break a config", func(files fs.FS) (_ map[string][]byte, err error) {
		sound, err = fs.ReadFile(files, master)
		return map[string][]byte{master: []byte("key:\n  image: a\n  image: b\n")}, err
	}))
	s.awaitProblem(health.DefaultBranch, "configs/amd-master.yaml:3:")
	succeed(t, world.Hub.Land("Mend the config", func(fs.FS) (map[string][]byte, error) {
		return map[string][]byte{master: sound}, nil
	}))
	s.awaitWell()
}

func TestARenameAShortRateLimitAndANameThatIsTaken(t *testing.T) {
	t.Parallel()
	const renamed = "example/renamed"
	world, settings := newWorld(t)
	var taken atomic.Bool
	hub := httputil.NewSingleHostReverseProxy(repotest.Must(url.Parse(world.GitHub))(t))
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !taken.Load() || r.URL.Path != "/repos/"+renamed {
			hub.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"id": 987654321, "name": "renamed", "full_name": "example/renamed",
			"owner": {"login": "example"}, "default_branch": "main"}`)
	}))
	t.Cleanup(proxy.Close)
	settings.GitHub.URL, settings.Timing.Request = config.URL(proxy.URL), time.Minute
	s := serve(t, settings)
	s.awaitRun()

	reset := time.Now().Add(6 * time.Second)
	world.Hub.LimitBot(0, reset)
	sandboxtest.Eventually(t, "a poll after the limit", func() bool {
		s.requireWell()
		return s.health().LastPoll.After(reset)
	})

	world.Hub.Rename(renamed)
	sandboxtest.Eventually(t, "the queue has the new name", func() bool {
		s.requireWell()
		queue, _ := s.client.Queue(t.Context())
		return queue.Repo == renamed && len(queue.Bumps) == 1
	})
	s.get("/", http.StatusOK, "/"+renamed+`">`+renamed+"</a>")

	taken.Store(true)
	s.awaitProblem(health.Repository, renamed)
	taken.Store(false)
	s.awaitWell()
}

func TestADiscoveryThatKeepsFailing(t *testing.T) {
	t.Parallel()
	world, settings := newWorld(t)
	github := newCable(t, repotest.Must(url.Parse(world.GitHub))(t).Host)
	settings.GitHub.URL, settings.Timing.Discovery = config.URL("http://"+github.address), 5*time.Second
	s := serve(t, settings)
	s.awaitRun()
	github.cut(true)
	s.awaitProblem(health.Discovery, github.address)
	blamed := func(p health.Kind) bool { return p == health.Credential || p == health.DefaultBranch }
	for _, problem := range s.health().Problems {
		if blamed(health.Kind(problem.Kind)) {
			t.Errorf("an outage is taken for %+v", problem)
		}
	}
	github.cut(false)
	s.awaitWell()
}

func TestARegistryThatIsAwayFromTheStart(t *testing.T) {
	t.Parallel()
	world, settings := newWorld(t)
	registry := newCable(t, repotest.Must(url.Parse(world.Registry))(t).Host)
	registry.cut(true)
	settings.Registry.Mirror, settings.Timing.Doubt = config.URL("http://"+registry.address), 5*time.Second
	s := serve(t, settings)
	s.awaitProblem(health.Discovery, "no pin could be resolved")
	if problems := s.health().Problems; len(problems) != 1 {
		t.Errorf("with nothing to poll, got %+v", problems)
	}
	registry.cut(false)
	s.awaitWell() // hours before the schedule's next discovery
}

func TestTwoWorkersAndAClusterThatGoesAway(t *testing.T) {
	t.Parallel()
	_, settings := newWorld(t)
	database := filepath.Join(t.TempDir(), "temporal.db")
	succeed(t, embedded.Server{}.Create(database, "bumps"))
	address, stop, err := embedded.Server{}.Start(database, slog.New(slog.DiscardHandler))
	succeed(t, err)
	t.Cleanup(func() { _ = stop() })
	cluster := newCable(t, address)
	settings.Temporal.Address, settings.Temporal.Namespace = cluster.address, "bumps"
	first := serve(t, settings)
	first.awaitRun()
	second := serve(t, settings)

	late := time.Now().Add(health.Patience(settings.Timing) + 3*time.Second)
	sandboxtest.Eventually(t, "one worker has polled for longer than the patience", func() bool {
		first.requireWell()
		second.requireWell()
		return slices.ContainsFunc([]station{first, second}, func(s station) bool { return s.health().LastPoll.After(late) })
	})

	cluster.cut(true)
	second.awaitProblem(health.Fleet, "")
	second.get("/readyz", http.StatusServiceUnavailable, "state: ")
	cluster.cut(false)
	first.awaitWell()
	second.awaitWell()
}
