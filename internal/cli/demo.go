package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/nightbump/nightbump/internal/agent"
	"github.com/nightbump/nightbump/internal/config"
	"github.com/nightbump/nightbump/internal/github"
	"github.com/nightbump/nightbump/internal/sandbox"
)

func (a *app) demoCommand() *cobra.Command {
	var scenario string
	var stay bool
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Watch a bump, or a fleet of them, from start to end in a simulated world",
		Long: `Run the sandbox and the agent in one process, narrate a bump to its end on
standard error, and print its pull request as Markdown. For the scenario fleet it
prints how each family ended instead. It exits 1 if any end is not the right one.

It needs no token, GPU or network, reads no settings and leaves no file. Its
measurements are simulated.`,
		Example: `  nightbump demo
  nightbump demo --scenario regression > pr.md
  nightbump demo --scenario fleet --stay`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if a.temporal == nil {
				return agent.NeedsServer("demo")
			}
			return a.demo(cmd.Context(), scenario, stay)
		},
	}
	scenarioFlag(cmd, &scenario)
	cmd.Flags().BoolVar(&stay, "stay", false, "keep the review page up afterwards, until interrupted")
	return cmd
}

func (a *app) demo(ctx context.Context, scenario string, stay bool) (err error) {
	story := newDemoLogHandler(a.stderr)
	dir, err := os.MkdirTemp("", "nightbump-demo-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	world, settingsFile, err := startSandbox(ctx, sandbox.Options{Dir: dir, Scenario: scenario}, sandbox.Handout{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, world.Close()) }()
	demoWatcher := newDemoWatcher(world, slog.New(story))
	demoWatcher.log.Info("started a simulated GitHub, GPU cluster, registry and dashboard", "scenario", scenario)
	if demoWatcher.maintainer, err = github.Connect(ctx, github.Options{URL: world.GitHub, Repo: world.Repo, Token: world.MaintainerToken}); err != nil {
		return err
	}

	// A variable meant for a real repository must not lead the demo out of the sandbox.
	noEnvironment := func(string) string { return "" }
	settings, err := config.Load(settingsFile, noEnvironment, nil)
	if err != nil {
		return err
	}
	settings.Timing.Doubt = time.Second // no service fails here, so a doubt would only be a wait
	story.level = &slog.LevelVar{}      // the agent's, apart from the watcher's
	if demoWatcher.many() {             // the agent's own account of thirty bumps is too long to follow
		story.level.Set(slog.LevelWarn)
	}
	agentCtx, stop := context.WithCancel(ctx)
	defer stop()
	running, err := agent.Start(agentCtx, agent.Options{Config: settings, Getenv: noEnvironment, Embedded: a.temporal, Log: slog.New(story)})
	if err != nil {
		return err
	}
	defer func() {
		story.level.Set(slog.LevelError + 1) // what a stop interrupts is no news
		stop()
		err = errors.Join(err, running.Stop())
	}()
	demoWatcher.control = running.Control()
	demoWatcher.log.Info("the review page is at " + running.URL())

	if err := a.showEnds(ctx, demoWatcher); err != nil {
		return err
	}
	demoWatcher.log.Info("done; every measurement is simulated")
	if stay {
		demoWatcher.log.Info("the review page stays up at " + running.URL() + "; press Ctrl-C to stop")
		<-ctx.Done()
	}
	return nil
}

// showEnds waits for every bump's end and prints it. It fails if one is wrong.
func (a *app) showEnds(ctx context.Context, demoWatcher *demoWatcher) error {
	if err := demoWatcher.watch(ctx); err != nil {
		return err
	}
	var err error
	if first := demoWatcher.families[0]; demoWatcher.many() {
		err = a.printEnds(demoWatcher.families)
	} else if first.bump.PR != 0 {
		err = a.printPull(ctx, demoWatcher.maintainer, first.bump.PR)
	}
	for _, family := range demoWatcher.families {
		if family.fault != "" {
			err = errors.Join(err, fmt.Errorf("%s: %s", family.Key, family.fault))
		}
	}
	return err
}

func (a *app) printEnds(families []*watchedFamily) error {
	table := newTextTable()
	table.row("PR", "FAMILY", "SCENARIO", "OUTCOME", "VERDICT", "RIGHT END")
	for _, f := range slices.SortedFunc(slices.Values(families), func(a, b *watchedFamily) int { return a.bump.PR - b.bump.PR }) {
		right := "yes"
		if f.fault != "" {
			right = "no"
		}
		table.row(fmt.Sprintf("#%d", f.bump.PR), f.Key, f.Scenario, string(cmp.Or(f.bump.Outcome, "-")), string(cmp.Or(f.bump.Verdict, "-")), right)
	}
	_, err := fmt.Fprint(a.stdout, table)
	return err
}

// printPull prints a pull request as a maintainer reads it through the API.
func (a *app) printPull(ctx context.Context, client *github.Client, number int) error {
	pull, errPull := client.Pull(ctx, number)
	diff, errDiff := client.Diff(ctx, number)
	comments, errComments := client.Comments(ctx, number)
	if err := cmp.Or(errPull, errDiff, errComments); err != nil {
		return err
	}
	state := "ready for review"
	if !pull.Open {
		state = "closed"
	} else if pull.Draft {
		state = "draft"
	}
	var text strings.Builder
	fmt.Fprintf(&text, "\n# %s\n\n#%d · %s · `%s`\n\n%s\n\n```diff\n%s```\n", pull.Title, number, state, pull.Branch, pull.Body, diff)
	for _, comment := range comments {
		fmt.Fprintf(&text, "\n---\n\n**%s** commented:\n\n%s\n", comment.Author, comment.Body)
	}
	_, err := fmt.Fprintln(a.stdout, text.String())
	return err
}
