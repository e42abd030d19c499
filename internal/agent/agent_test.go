package agent

import (
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/nightbump/nightbump/internal/config"
	"github.com/nightbump/nightbump/internal/files/input"
	"github.com/nightbump/nightbump/internal/sandbox"
)

var errAccepted = errors.New("start-up got as far as creating the database")

// gate ends a start at the first thing that it would create. internal/e2e goes on from there.
type gate struct{ EmbeddedServer }

func (gate) Schema() string              { return "1" }
func (gate) Create(string, string) error { return errAccepted }

func file(t *testing.T, content string) config.Path {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return config.Path(path)
}

func newWorld(t *testing.T, app bool) *sandbox.World {
	t.Helper()
	world, err := sandbox.Start(t.Context(), sandbox.Options{Dir: t.TempDir(), App: app})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = world.Close() })
	return world
}

func optionsFor(t *testing.T, world *sandbox.World) Options {
	settings := config.Default()
	settings.Repo, settings.Listen, settings.State = world.Repo, "127.0.0.1:0", config.Path(filepath.Join(t.TempDir(), "state"))
	settings.GitHub.URL, settings.Dashboard.URL = config.URL(world.GitHub), config.URL(world.Dashboard)
	settings.Registry.Mirror, settings.Registry.Cache = config.URL(world.Registry), config.Path(t.TempDir())
	env := map[string]string{tokenVariable: world.BotToken, "HEADER": "Bearer " + world.BotToken, "MODEL": "small"}
	return Options{Config: settings, Getenv: func(name string) string { return env[name] }, Embedded: gate{}, Log: slog.New(slog.DiscardHandler)}
}

func TestRefusalsCreateNothing(t *testing.T) {
	world := newWorld(t, false)
	busy := httptest.NewServer(http.NotFoundHandler())
	defer busy.Close()
	for want, spoil := range map[string]func(*Options){
		"set web.token-file":                 func(o *Options) { o.Config.Listen = ":0" },
		"web.token-file: cannot read":        func(o *Options) { o.Config.Web.TokenFile = file(t, "") + ".absent" },
		"github.webhook-secret-file":         func(o *Options) { o.Config.GitHub.WebhookSecretFile = file(t, "\r\n") },
		"scheduler.token-file":               func(o *Options) { o.Config.Scheduler.TokenFile = file(t, "a\nb") },
		"rejected the token":                 func(o *Options) { o.Config.GitHub.TokenFile = file(t, "stale") },
		"github.app-key-file":                func(o *Options) { o.Config.GitHub.AppID, o.Config.GitHub.AppKeyFile = 1, file(t, "") },
		"another address with --temporal-ui": func(o *Options) { o.Config.Temporal.UI = busy.Listener.Addr().String() },
		"absent.yaml":                        func(o *Options) { o.Config.Repair.Signatures = file(t, "") + "-absent.yaml" },
		"its arguments as a list":            func(o *Options) { o.Config.Repair.Command = []string{"git status"} },
		"HEADER holds one of the agent's": func(o *Options) {
			o.Config.Repair.Command, o.Config.Repair.CommandEnv = []string{"git"}, []string{"MODEL", "HEADER"}
		},
		"name a cluster with --temporal":        func(o *Options) { o.Embedded = nil },
		"--dry-run needs the embedded Temporal": func(o *Options) { o.Embedded, o.DryRun = nil, true },
	} {
		options := optionsFor(t, world)
		spoil(&options)
		_, err := Start(t.Context(), options)
		if _, ok := errors.AsType[*input.Error](err); !ok || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want bad input with %q", err, want)
		}
		if _, err := os.Stat(string(options.Config.State)); err == nil {
			t.Errorf("%q left a state directory", want)
		}
	}
}

func TestRepairCommandGetsOnlyWhatIsNamed(t *testing.T) {
	a := &Agent{options: optionsFor(t, &sandbox.World{})}
	a.options.Config.Repair.Command, a.options.Config.Repair.CommandEnv = []string{"git"}, []string{"UNSET", "MODEL"}
	if command, err := a.repairCommand(); err != nil || !slices.Equal(command.Env, []string{"MODEL=small"}) {
		t.Errorf("got %+v, %v", command, err)
	}
}

func TestCredentialsSavedOnWindows(t *testing.T) {
	for _, app := range []bool{false, true} {
		world := newWorld(t, app)
		options := optionsFor(t, world)
		options.Getenv = func(string) string { return "meant-for-something-else" }
		if github := &options.Config.GitHub; app {
			github.AppID, github.AppKeyFile = int(world.AppID), file(t, "\uFEFF"+strings.ReplaceAll(string(world.AppKey), "\n", "\r\n"))
		} else {
			github.TokenFile = file(t, "\uFEFF"+world.BotToken+"\r\n")
		}
		if _, err := Start(t.Context(), options); !errors.Is(err, errAccepted) {
			t.Errorf("as an App %t: %v", app, err)
		}
	}
}

func TestFailedStartFreesItsAddressAndFolder(t *testing.T) {
	options, temporary := optionsFor(t, newWorld(t, false)), t.TempDir()
	t.Setenv("TMPDIR", temporary)
	free := httptest.NewServer(http.NotFoundHandler())
	free.Close()
	options.Config.Listen, options.DryRun = free.Listener.Addr().String(), true
	if _, err := Start(t.Context(), options); !errors.Is(err, errAccepted) || !strings.Contains(err.Error(), temporary) {
		t.Fatalf("got %v, want a database under %s", err, temporary)
	}
	if left, err := os.ReadDir(temporary); len(left) > 0 || err != nil {
		t.Errorf("left %v (%v)", left, err)
	}
	listener, err := net.Listen("tcp", options.Config.Listen)
	if err != nil {
		t.Fatal(err)
	}
	_ = listener.Close()
}

func TestErrorsAreRedacted(t *testing.T) {
	options := optionsFor(t, newWorld(t, false))
	options.Config.Web.TokenFile, options.Config.Keys = file(t, "pasted-by-mistake"), []string{"pasted-by-mistake"}
	if _, err := Start(t.Context(), options); err == nil || !strings.Contains(err.Error(), "[redacted]") || strings.Contains(err.Error(), "pasted") {
		t.Errorf("got %v", err)
	}
}
