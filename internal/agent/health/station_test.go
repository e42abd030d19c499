package health_test

import (
	"html"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nightbump/nightbump/internal/agent"
	"github.com/nightbump/nightbump/internal/agent/embedded"
	"github.com/nightbump/nightbump/internal/agent/health"
	"github.com/nightbump/nightbump/internal/config"
	"github.com/nightbump/nightbump/internal/report/words"
	"github.com/nightbump/nightbump/internal/sandbox"
	"github.com/nightbump/nightbump/internal/sandbox/sandboxtest"
	"github.com/nightbump/nightbump/internal/target/inferencex/repotest"
	"github.com/nightbump/nightbump/internal/web/api"
)

func succeed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newWorld returns a sandbox whose runs never end, and settings under which the patience is 9 s.
func newWorld(t *testing.T) (*sandbox.World, config.Config) {
	world := repotest.Must(sandbox.Start(t.Context(), sandbox.Options{Dir: t.TempDir(), Scenario: "hold"}))(t)
	t.Cleanup(func() { _ = world.Close() })
	settings := config.Default()
	settings.Repo, settings.Listen = world.Repo, "127.0.0.1:0"
	settings.State = config.Path(filepath.Join(t.TempDir(), "state"))
	settings.GitHub.URL, settings.GitHub.WriteInterval = config.URL(world.GitHub), 0
	settings.GitHub.TokenFile = config.Path(filepath.Join(t.TempDir(), "token"))
	succeed(t, os.WriteFile(string(settings.GitHub.TokenFile), []byte(world.BotToken), 0o600))
	settings.Dashboard.URL = config.URL(world.Dashboard)
	settings.Scheduler.URL = ""
	settings.Registry.Mirror, settings.Registry.Cache = config.URL(world.Registry), config.Path(t.TempDir())
	settings.Timing.Poll, settings.Timing.Request = 500*time.Millisecond, 3*time.Second
	return world, settings
}

// station is a whole agent, as its operator sees it.
type station struct {
	t      *testing.T
	url    string
	client *api.Client
}

func serve(t *testing.T, settings config.Config) station {
	running := repotest.Must(agent.Start(t.Context(), agent.Options{
		Config: settings, Getenv: func(string) string { return "" }, Embedded: embedded.Server{},
		Log: slog.New(slog.NewTextHandler(t.Output(), nil)),
	}))(t)
	t.Cleanup(func() { _ = running.Stop() })
	client := repotest.Must(api.NewClient(strings.TrimPrefix(running.URL(), "http://"), ""))(t)
	return station{t, running.URL(), client}
}

func (s station) health() api.Health { return repotest.Must(s.client.Health(s.t.Context()))(s.t) }

// get requires a status, unless that is 0, and some texts.
func (s station) get(path string, status int, texts ...string) string {
	s.t.Helper()
	response := repotest.Must(http.Get(s.url + path))(s.t) //nolint:bodyclose // closed below
	defer func() { _ = response.Body.Close() }()
	body := html.UnescapeString(string(repotest.Must(io.ReadAll(response.Body))(s.t)))
	lacks := func(text string) bool { return !strings.Contains(body, text) }
	if status != 0 && response.StatusCode != status || slices.ContainsFunc(texts, lacks) {
		s.t.Errorf("%s: want %d and %q, got %d: %.3000s", path, status, texts, response.StatusCode, body)
	}
	return body
}

// awaitRun waits until a bump is parked, and requires that nothing is called a problem on the way.
func (s station) awaitRun() {
	s.t.Helper()
	sandboxtest.Eventually(s.t, "a bump waits for its run", func() bool {
		s.requireWell()
		queue, _ := s.client.Queue(s.t.Context())
		return slices.ContainsFunc(queue.Bumps, func(b api.Bump) bool { return b.Wait != nil && b.Wait.Reason == "run" })
	})
}

func (s station) requireWell() {
	s.t.Helper()
	if problems := s.health().Problems; len(problems) > 0 {
		s.t.Fatalf("a false alarm: %+v", problems)
	}
}

// awaitProblem requires that a problem shows everywhere, and its detail only behind the guard.
func (s station) awaitProblem(kind health.Kind, detail string) {
	s.t.Helper()
	sandboxtest.Eventually(s.t, string(kind)+" is a problem with "+detail, func() bool {
		return slices.ContainsFunc(s.health().Problems, func(p api.Problem) bool {
			return p.Kind == string(kind) && strings.Contains(p.Detail, detail) && !p.Since.IsZero()
		})
	})
	s.get("/healthz", http.StatusOK)
	reasons := s.get("/readyz", http.StatusServiceUnavailable, string(kind)+": ")
	if detail != "" && strings.Contains(reasons, detail) {
		s.t.Errorf("readiness gives the detail away: %s", reasons)
	}
	s.get("/metrics", http.StatusOK, `nightbump_problem{kind="`+string(kind)+`"} 1`)
	s.get("/", 0, words.English.Name("health", kind), words.English.Name("remedy", kind), detail)
	s.get("/absent?lang=zh", 0, words.Chinese.Name("health", kind), words.Chinese.Name("remedy", kind))
}

func (s station) awaitWell() {
	s.t.Helper()
	sandboxtest.Eventually(s.t, "no problem is left", func() bool { return len(s.health().Problems) == 0 })
	s.get("/readyz", http.StatusOK)
	s.get("/api/v1/queue", http.StatusOK, `"problems":[]`)
	s.get("/", http.StatusOK, `<div id="problems"></div>`)
}

// cable carries connections to a loopback address, unless it is cut.
type cable struct {
	address string
	mu      sync.Mutex
	isCut   bool
	open    []net.Conn
}

func newCable(t *testing.T, to string) *cable {
	listener := repotest.Must(net.Listen("tcp", "127.0.0.1:0"))(t)
	c := &cable{address: listener.Addr().String()}
	t.Cleanup(func() {
		_ = listener.Close()
		c.cut(true)
	})
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			c.join(near, to)
		}
	}()
	return c
}

func (c *cable) join(near net.Conn, to string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.isCut {
		_ = near.Close()
		return
	}
	far, err := net.Dial("tcp", to)
	if err != nil {
		_ = near.Close()
		return
	}
	c.open = append(c.open, near, far)
	carry := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		_ = to.Close()
	}
	go carry(near, far)
	go carry(far, near)
}

func (c *cable) cut(isCut bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.isCut = isCut
	for _, connection := range c.open {
		_ = connection.Close()
	}
	c.open = nil
}
