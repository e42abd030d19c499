package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/nightbump/nightbump/internal/agent"
	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/config"
	"github.com/nightbump/nightbump/internal/github"
	"github.com/nightbump/nightbump/internal/report"
	"github.com/nightbump/nightbump/internal/sandbox"
)

const (
	demoTimeout = 5 * time.Minute
	demoPoll    = 100 * time.Millisecond
)

// rightEnds is how each scenario's bump must come out.
var rightEnds = map[string]report.OutcomeName{
	"happy":         report.Validated,
	"hold":          report.ClosedByMaintainer,
	"partial-sweep": report.Failed,
	"regression":    report.Regressed,
}

func (a *app) demoCommand() *cobra.Command {
	var scenario string
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Watch one bump from start to end in a simulated world",
		Long: `Run the sandbox and the agent in one process, narrate a bump to its end on
standard error, and print its pull request as Markdown. It needs no token, GPU or
network, reads no settings and leaves no file. Its measurements are simulated.`,
		Example: `  nightbump demo
  nightbump demo --scenario regression > pr.md`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if a.temporal == nil {
				return agent.NeedsServer("demo")
			}
			ctx, cancel := context.WithTimeout(cmd.Context(), demoTimeout)
			defer cancel()
			return a.demo(ctx, scenario)
		},
	}
	scenarioFlag(cmd, &scenario)
	return cmd
}

func (a *app) demo(ctx context.Context, scenario string) (err error) {
	log := slog.New(newNarrator(a.stderr))
	dir, err := os.MkdirTemp("", "nightbump-demo-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	world, _, err := startSandbox(ctx, sandbox.Options{Dir: dir, Scenario: scenario}, sandbox.Handout{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, world.Close()) }()
	log.Info("started a simulated GitHub, GPU cluster, registry and dashboard", "scenario", scenario)

	maintainer, err := github.Connect(ctx, github.Options{URL: world.GitHub, Repo: world.Repo, Token: world.MaintainerToken})
	if err != nil {
		return err
	}
	ended, err := a.watchBump(ctx, dir, log, func(parked bump.Summary) error {
		if rightEnds[scenario] != report.ClosedByMaintainer {
			return nil
		}
		log.Info("the run goes on and on, so a maintainer closes the pull request", "pr", parked.PR)
		return maintainer.ClosePull(ctx, parked.PR)
	})
	if err != nil {
		return err
	}
	if err := a.printPull(ctx, maintainer, ended.PR); err != nil {
		return err
	}
	if ended.Outcome != rightEnds[scenario] {
		return fmt.Errorf("the bump came out %q, where this scenario's right end is %q", ended.Outcome, rightEnds[scenario])
	}
	log.Info("done; every measurement above is simulated", "outcome", ended.Outcome)
	return nil
}

// watchBump runs the agent until its bump has an outcome, and calls onParked when it first parks.
func (a *app) watchBump(ctx context.Context, dir string, log *slog.Logger, onParked func(bump.Summary) error) (_ bump.Summary, err error) {
	// A variable meant for a real repository must not lead the demo out of the sandbox.
	noEnvironment := func(string) string { return "" }
	settings, err := config.Load(filepath.Join(dir, config.DefaultFile), noEnvironment, nil)
	if err != nil {
		return bump.Summary{}, err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	running, err := agent.Start(ctx, agent.Options{Config: settings, Getenv: noEnvironment, Embedded: a.temporal, Log: log})
	if err != nil {
		return bump.Summary{}, err
	}
	defer func() {
		stop()
		err = errors.Join(err, running.Stop())
	}()
	for ticks, parked := time.Tick(demoPoll), false; ; <-ticks {
		bumps, err := running.Bumps(ctx)
		if err != nil {
			return bump.Summary{}, fmt.Errorf("waiting for the bump: %w", err)
		}
		for _, b := range bumps {
			switch {
			case b.State == bump.Ended && b.PR == 0:
				return b, errors.New("the bump ended before it opened a pull request")
			case b.State == bump.Ended, b.State == bump.Awaiting:
				return b, nil
			case b.State == bump.Parked && !parked:
				parked = true
				if err := onParked(b); err != nil {
					return b, err
				}
			}
		}
	}
}

// printPull prints a pull request as a maintainer reads it through the API.
func (a *app) printPull(ctx context.Context, client *github.Client, number int) error {
	page, err := client.Page(ctx, number)
	if err != nil {
		return err
	}
	state := "ready for review"
	if !page.Open {
		state = "closed"
	} else if page.Draft {
		state = "draft"
	}
	var text strings.Builder
	fmt.Fprintf(&text, "\n# %s\n\n#%d · %s · `%s`\n\n%s\n\n```diff\n%s```\n", page.Title, number, state, page.Branch, page.Body, page.Diff)
	for _, comment := range page.Comments {
		fmt.Fprintf(&text, "\n---\n\n**%s** commented:\n\n%s\n", comment.Author, comment.Body)
	}
	_, err = fmt.Fprintln(a.stdout, text.String())
	return err
}
