// Package agent starts and stops the running agent: it proves the settings,
// brings up Temporal, and sets the workflows going.
package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"go.temporal.io/sdk/client"

	"github.com/nightbump/nightbump/activities"
	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/config"
	"github.com/nightbump/nightbump/internal/dashboard"
	"github.com/nightbump/nightbump/internal/github"
	"github.com/nightbump/nightbump/internal/inferencex"
	"github.com/nightbump/nightbump/internal/input"
	"github.com/nightbump/nightbump/internal/plan"
	"github.com/nightbump/nightbump/internal/report"
	"github.com/nightbump/nightbump/workflows"
)

const tokenVariable = "GITHUB_TOKEN" //nolint:gosec // its name, not its value

// Options are what an agent is made from.
type Options struct {
	Config   config.Config
	Getenv   func(string) string
	Embedded EmbeddedServer
	Log      *slog.Logger
}

// Agent is a running agent.
type Agent struct {
	temporal client.Client
	repo     string
	cleanups []func() error
}

// Start returns once the agent runs. All that can be refused is tried before
// anything is created, so a failed start changes nothing.
func Start(ctx context.Context, options Options) (_ *Agent, err error) {
	a := &Agent{}
	defer func() {
		if err != nil {
			err = errors.Join(err, a.Stop())
		}
	}()
	settings := options.Config
	if settings.Repo == "" {
		return nil, input.Errorf("no repository is set; pass --repo OWNER/NAME")
	}
	token, err := readToken(settings.GitHub.TokenFile, options.Getenv)
	if err != nil {
		return nil, err
	}
	connect, err := a.reserveTemporal(options)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", settings.Listen)
	if err != nil {
		return nil, input.Errorf("cannot listen on %s: %v; choose another address with --listen", settings.Listen, errors.Unwrap(err))
	}
	a.onStop(func() { _ = listener.Close() })
	effects, err := newActivities(ctx, options, token)
	if err != nil {
		return nil, err
	}
	if effects.Temporal, err = connect(ctx); err != nil {
		return nil, err
	}
	a.temporal, a.repo = effects.Temporal, effects.GitHub.Repo()
	options.Log.Info("watching the repository", "repo", a.repo, "as", effects.GitHub.Login, "listen", listener.Addr())
	stop, err := workflows.Start(ctx, effects)
	if err != nil {
		return nil, err
	}
	a.onStop(stop)
	a.serveHealth(listener)
	return a, nil
}

func readToken(file config.Path, getenv func(string) string) (string, error) {
	if file == "" {
		if token := strings.TrimSpace(getenv(tokenVariable)); token != "" {
			return token, nil
		}
		return "", input.Errorf("no GitHub token is set; set GITHUB_TOKEN to one that can write contents, pull requests and actions")
	}
	data, err := os.ReadFile(string(file))
	if err != nil {
		return "", input.Errorf("github.token-file: %v", err)
	}
	token := strings.TrimSpace(strings.TrimPrefix(string(data), "\uFEFF"))
	if token == "" {
		return "", input.At(string(file), 0, "holds no GitHub token")
	}
	return token, nil
}

func newActivities(ctx context.Context, options Options, token string) (effects *activities.Activities, err error) {
	settings := options.Config
	effects = &activities.Activities{
		Config:    settings,
		Dashboard: dashboard.New(string(settings.Dashboard.URL), settings.Dashboard.Models),
		Log:       options.Log,
	}
	effects.Renderer, err = report.New(report.Options{
		Bot: settings.Bot.Name, Chinese: settings.Report.Chinese, Overrides: string(settings.Report.Templates),
		HandOffLabel: settings.Bot.HandOffLabel,
	})
	if err != nil {
		return nil, err
	}
	effects.GitHub, err = github.Connect(ctx, github.Options{
		URL: string(settings.GitHub.URL), Repo: settings.Repo, WriteInterval: settings.GitHub.WriteInterval,
		Token: token, TokenSource: cmp.Or(string(settings.GitHub.TokenFile), tokenVariable),
	})
	if err != nil {
		return nil, err
	}
	if err := checkRepository(ctx, effects.GitHub, settings.Keys); err != nil {
		return nil, err
	}
	effects.Registry, err = plan.NewClient(settings)
	return effects, err
}

// checkRepository refuses a repository or keys with which no bump could ever start.
func checkRepository(ctx context.Context, client *github.Client, keys []string) error {
	tip, err := client.Tip(ctx)
	if err != nil {
		return fmt.Errorf("cannot read %s: %w", client.Repo(), err)
	}
	repo, err := inferencex.Load(tip.Files)
	if err == nil {
		_, err = repo.Contract()
	}
	if fault, ok := errors.AsType[*input.Error](err); ok && fault.Line > 0 {
		// A file that is broken today must not keep the open bumps from their agent.
		return nil
	} else if err != nil {
		return fmt.Errorf("%s: %w", client.Repo(), err)
	}
	keys, _ = bump.LiveKeys(repo, keys) // discovery warns of the others
	_, err = repo.Select(keys)
	return err
}

func (a *Agent) serveHealth(listener net.Listener) {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, r *http.Request) {
		if _, err := a.temporal.CheckHealth(r.Context(), &client.CheckHealthRequest{}); err != nil {
			http.Error(w, "Temporal does not answer", http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = server.Serve(listener) }() // it ends only when closed
	a.cleanups = append(a.cleanups, server.Close)
}

// Bumps returns the fleet's summary of each family's latest bump.
func (a *Agent) Bumps(ctx context.Context) ([]bump.Summary, error) {
	return activities.Summaries(ctx, a.temporal, a.repo)
}

func (a *Agent) onStop(cleanup func()) {
	a.cleanups = append(a.cleanups, func() error { cleanup(); return nil })
}

// Stop ends the process's part. Bumps and their runs go on, to be picked up at the next start.
func (a *Agent) Stop() (err error) {
	for _, cleanup := range slices.Backward(a.cleanups) {
		err = errors.Join(err, cleanup())
	}
	a.cleanups = nil
	return err
}
