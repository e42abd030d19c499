package cli

import (
	"context"
	"io"
	"log/slog"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/nightbump/nightbump/internal/agent"
	"github.com/nightbump/nightbump/internal/config"
)

// softMemoryLimit keeps the process under 500 MiB, of which the mapped binary and SQLite take a third.
const softMemoryLimit = 300 << 20

func (a *app) serveCommand() *cobra.Command {
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the agent: find newer images, and take each to a validated pull request",
		Long: `Run the agent until it is stopped. It opens pull requests and starts GPU runs in
the repository, as the account that GITHUB_TOKEN belongs to or as a GitHub App,
and serves the review queue. It never merges.

Stopping it cancels nothing: each bump goes on from where it was at the next start.

With --dry-run it goes through discovery, the queue and each bump's preparation,
logs what would start and why the rest waits, and writes nothing to GitHub. It
uses neither the state directory nor an external cluster.`,
		Example: `  GITHUB_TOKEN=... nightbump serve --repo SemiAnalysisAI/InferenceX --key 'dsv4-fp4-mi355x-vllm*'
  GITHUB_TOKEN=... nightbump serve --repo SemiAnalysisAI/InferenceX --dry-run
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
			running, err := agent.Start(ctx, agent.Options{Config: settings, Getenv: a.getenv, Embedded: a.temporal, Log: log, DryRun: dryRun})
			if err != nil {
				return unlessStopped(ctx, err)
			}
			<-ctx.Done()
			log.Info("stopping; bumps and their runs go on")
			return running.Stop()
		},
	}
	settingFlag(cmd, "repo", "repo", "the repository, as `OWNER/NAME`")
	keyFlag(cmd, "bump only the config keys that match `GLOB` (repeatable)")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "say what would be started, and write nothing")
	settingFlag(cmd, "state", "state", "keep the embedded server's data in `DIR` (default ~/.local/state/nightbump/OWNER/NAME)")
	settingFlag(cmd, "temporal", "temporal.address", "use the Temporal cluster at `HOST:PORT` instead of the embedded server")
	settingFlag(cmd, "temporal-ui", "temporal.ui", "serve Temporal's own UI, read-only, on the loopback `ADDR`")
	settingFlag(cmd, "listen", "listen", "serve the review queue, API and metrics on `ADDR` (default 127.0.0.1:8471)")
	settingFlag(cmd, "log-format", "log.format", "write logs as `FORMAT`: text (default) or json")
	settingFlag(cmd, "log-level", "log.level", "log from `LEVEL` up: debug, info (default), warn or error")
	return cmd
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
