package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"

	"github.com/nightbump/nightbump/internal/config"
	"github.com/nightbump/nightbump/internal/input"
	"github.com/nightbump/nightbump/internal/sandbox"
)

func (a *app) sandboxCommand() *cobra.Command {
	var options sandbox.Options
	cmd := &cobra.Command{
		Use:   "sandbox --dir DIR",
		Short: "Run a simulated GitHub, GPU cluster, registry and dashboard to try the agent in",
		Long: `Run stand-ins for everything that the agent talks to, on loopback, until stopped.

It writes DIR/nightbump.yaml for serve, and last DIR/sandbox.json, which has the
addresses and a maintainer's token.`,
		Example: `  nightbump sandbox --dir /tmp/world --scenario hold
  nightbump sandbox --dir /tmp/world --checkout ~/src/InferenceX`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if options.Dir == "" {
				return input.Errorf("sandbox needs --dir DIR, a new folder to build the world in")
			}
			world, err := startSandbox(cmd.Context(), options)
			if err != nil {
				return unlessStopped(cmd.Context(), err)
			}
			fmt.Fprintf(a.stderr, "The sandbox is up, with GitHub at %s. Run the agent in it with:\n\n  nightbump serve --config %s\n",
				world.GitHub, filepath.Join(options.Dir, config.DefaultFile))
			<-cmd.Context().Done()
			return world.Close()
		},
	}
	cmd.Flags().StringVar(&options.Dir, "dir", "", "build the world in `DIR`")
	cmd.Flags().StringVar(&options.Checkout, "checkout", "", "start from a copy of the repository at `PATH`")
	scenarioFlag(cmd, &options.Scenario)
	return cmd
}

func scenarioFlag(cmd *cobra.Command, scenario *string) {
	cmd.Flags().StringVar(scenario, "scenario", "happy", "the world's `NAME`: "+strings.Join(sandbox.Scenarios(), ", "))
}

const sandboxConfig = `# Written by nightbump sandbox. Paths are relative to this file.
repo: %s
state: state
listen: %s
github:
  url: %s
  token-file: bot-token
  write-interval: 0s
registry:
  mirror: %s
  cache: cache
dashboard:
  url: %s
limits:
  active-bumps: 10
  awaiting-people: 200
timing:
  discovery: 30s
  poll: 250ms
  recheck: 30s
  run-appear: 10s
  run: 1h
  cancel: 30s
`

// startSandbox starts a world and writes the files by which others find it.
func startSandbox(ctx context.Context, options sandbox.Options) (*sandbox.World, error) {
	listen, err := freeAddress()
	if err != nil {
		return nil, err
	}
	world, err := sandbox.Start(ctx, options)
	if err != nil {
		return nil, err
	}
	directory, err := json.MarshalIndent(map[string]string{
		"github": world.GitHub, "repo": world.Repo, "token": world.MaintainerToken, "git": world.Git,
		"registry": world.Registry, "dashboard": world.Dashboard, "scheduler": world.Scheduler,
	}, "", "  ")
	for _, file := range []struct{ name, content string }{
		{"bot-token", world.BotToken + "\n"},
		{config.DefaultFile, fmt.Sprintf(sandboxConfig, world.Repo, listen, world.GitHub, world.Registry, world.Dashboard)},
		// Scripts wait for this one.
		{"sandbox.json", string(directory) + "\n"},
	} {
		if err == nil {
			err = renameio.WriteFile(filepath.Join(options.Dir, file.name), []byte(file.content), 0o600)
		}
	}
	if err != nil {
		return nil, errors.Join(err, world.Close())
	}
	return world, nil
}

func freeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}
