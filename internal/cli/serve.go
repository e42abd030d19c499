package cli

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"runtime/debug"
	"time"

	"github.com/spf13/cobra"

	"github.com/nightbump/nightbump/internal/agent"
	"github.com/nightbump/nightbump/internal/config"
	"github.com/nightbump/nightbump/internal/web/api"
)

// softMemoryLimit keeps the process under 500 MiB, of which the mapped binary and SQLite take a third.
const softMemoryLimit = 300 << 20

func (a *app) serveCommand() *cobra.Command {
	var dryRun, once bool
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the agent: find newer images, and take each to a pull request for review",
		Long: `Run the agent until it is stopped. It opens pull requests and starts GPU runs in
the repository, as the account that GITHUB_TOKEN belongs to or as a GitHub App,
and serves the review queue. It never merges.

Stopping it cancels nothing: each bump goes on from where it was at the next start.

With --once it discovers once, takes every bump as far as it can go without
waiting for a run or a person, prints the queue and exits. The next run goes on
from the state directory if that was kept, and from the pull requests if not.

With --dry-run it goes through discovery, the queue and each bump's preparation,
logs what would start and why the rest waits, and writes nothing to GitHub. It
uses neither the state directory nor an external cluster.`,
		Example: `  GITHUB_TOKEN=... nightbump serve --repo SemiAnalysisAI/InferenceX --key 'dsv4-fp4-mi355x-vllm*'
  GITHUB_TOKEN=... nightbump serve --repo SemiAnalysisAI/InferenceX --dry-run
  GITHUB_TOKEN=... nightbump serve --once
  nightbump serve --config /tmp/world/nightbump.yaml`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			settings, err := a.settings(cmd)
			if err != nil {
				return err
			}
			if a.getenv("GOMEMLIMIT") == "" {
				debug.SetMemoryLimit(softMemoryLimit)
			}
			ctx, log := cmd.Context(), newLogger(a.stderr, settings.Log)
			running, err := agent.Start(ctx, agent.Options{
				Config: settings, Getenv: a.getenv, Embedded: a.temporal, Log: log, DryRun: dryRun, Once: once,
			})
			if err != nil {
				return unlessStopped(ctx, err)
			}
			if once {
				return a.serveOnce(ctx, running)
			}
			<-ctx.Done()
			log.Info("stopping; bumps and their runs go on")
			return running.Stop()
		},
	}
	settingFlag(cmd, "repo", "repo", "the repository, as `OWNER/NAME`")
	keyFlag(cmd, "bump only the config keys that match `GLOB` (repeatable)")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "say what would be started, and write nothing")
	cmd.Flags().BoolVar(&once, "once", false, "do what can be done now, print the queue and exit")
	settingFlag(cmd, "state", "state", "keep the embedded server's data in `DIR` (default ~/.local/state/nightbump/OWNER/NAME)")
	settingFlag(cmd, "temporal", "temporal.address", "use the Temporal cluster at `HOST:PORT` instead of the embedded server")
	settingFlag(cmd, "temporal-ui", "temporal.ui", "serve Temporal's own UI, read-only, on the loopback `ADDR`")
	settingFlag(cmd, "listen", "listen", "serve the review queue, API and metrics on `ADDR` (default 127.0.0.1:8471)")
	settingFlag(cmd, "log-format", "log.format", "write logs as `FORMAT`: text (default) or json")
	settingFlag(cmd, "log-level", "log.level", "log from `LEVEL` up: debug, info (default), warn or error")
	return cmd
}

// serveOnce prints what stands also after a failure, unless nothing is known.
func (a *app) serveOnce(ctx context.Context, running *agent.Agent) error {
	overview, err := running.Settle(ctx)
	err = errors.Join(unlessStopped(ctx, err), running.Stop())
	if overview.Discovered.IsZero() {
		return err
	}
	queue := api.NewQueue(overview)
	return errors.Join(err, a.printJSONOrTable(false, queue, func(s *textTable) { writeQueue(s, queue, time.Now()) }))
}

func newLogger(w io.Writer, settings config.Log) *slog.Logger {
	options := &slog.HandlerOptions{Level: settings.Level}
	if settings.Format == config.LogJSON {
		return slog.New(slog.NewJSONHandler(w, options))
	}
	return slog.New(slog.NewTextHandler(w, options))
}

// unlessStopped drops the error of a start that a signal cut short.
func unlessStopped(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return nil
	}
	return err
}
