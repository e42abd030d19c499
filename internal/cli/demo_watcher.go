package cli

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/nightbump/nightbump/internal/agent/control"
	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/github"
	"github.com/nightbump/nightbump/internal/lists"
	"github.com/nightbump/nightbump/internal/sandbox"
)

const (
	// demoStallTimeout is how long the demo waits while no bump changes.
	demoStallTimeout = 3 * time.Minute
	demoPoll         = 500 * time.Millisecond
)

// demoWatcher follows a sandbox's bumps to their ends, and plays the maintainer.
type demoWatcher struct {
	world      *sandbox.World
	log        *slog.Logger
	control    *control.Control
	maintainer *github.Client
	families   []*watchedFamily
	progressed time.Time
}

type watchedFamily struct {
	sandbox.RightEnd
	bump      bump.Summary
	closed    bool   // by the watcher, as the maintainer
	mergeable bool   // once the default branch has stopped moving
	fault     string // how its end is wrong
}

func (f *watchedFamily) over() bool {
	return f.bump.State == bump.Ended || f.bump.State == bump.Awaiting
}

func newDemoWatcher(world *sandbox.World, log *slog.Logger) *demoWatcher {
	watch := func(end sandbox.RightEnd) *watchedFamily { return &watchedFamily{RightEnd: end} }
	return &demoWatcher{world: world, log: log, families: lists.Map(world.RightEnds(), watch)}
}

func (a *demoWatcher) many() bool { return len(a.families) > 1 }

// watch returns once each bump has an outcome and each validated one can be merged.
func (a *demoWatcher) watch(ctx context.Context) error {
	a.progressed = time.Now()
	for ticks := time.Tick(demoPoll); ; <-ticks {
		waiting, err := a.look(ctx)
		switch {
		case err == nil && waiting == nil:
			return a.judge(ctx)
		case ctx.Err() != nil:
			return ctx.Err()
		case time.Since(a.progressed) < demoStallTimeout: // a busy agent may fail to answer once
		case err != nil:
			return fmt.Errorf("watching the bumps: %w", err)
		default:
			return fmt.Errorf("nothing has happened for %s; still waiting for %s", demoStallTimeout, strings.Join(waiting, ", "))
		}
	}
}

// look returns what is still to happen.
func (a *demoWatcher) look(ctx context.Context) (waiting []string, err error) {
	overview, err := a.control.Overview(ctx)
	if err != nil {
		return nil, err
	}
	var open []*watchedFamily
	for _, f := range a.families {
		a.follow(f, overview.Bumps)
		if !f.over() {
			open = append(open, f)
			waiting = append(waiting, strings.TrimSpace(fmt.Sprintf("%s %s %s", f.Key, f.bump.State, f.bump.Wait.Reason)))
		}
	}
	switch len(open) {
	case 0:
		return a.unmergeable(ctx)
	case 1: // last, so that the review page has a running bump to show until then
		err = a.closeIfHeld(ctx, open[0])
	}
	return waiting, err
}

func (a *demoWatcher) follow(f *watchedFamily, entries []bump.Entry) {
	at := slices.IndexFunc(entries, func(e bump.Entry) bool {
		// A family that has ended may be in the queue again.
		return slices.Contains(e.Change.Keys, f.Key) && (e.State != bump.Queued || f.bump.Started.IsZero())
	})
	if at < 0 || f.bump.State == bump.Ended {
		return
	}
	before := f.bump
	f.bump = entries[at].Summary
	if before.State != f.bump.State || before.Run.Number != f.bump.Run.Number {
		a.progressed = time.Now()
	}
	switch {
	case !a.many():
	case f.bump.Outcome != before.Outcome && f.bump.Outcome != "":
		a.log.Info(fmt.Sprintf("#%d %s: %s", f.bump.PR, f.Key, f.bump.Outcome))
	case f.bump.PR != before.PR && f.Scenario != sandbox.Scenarios()[0]:
		a.log.Info(fmt.Sprintf("#%d %s: opened, with %s in store", f.bump.PR, f.Key, f.Scenario))
	}
}

func (a *demoWatcher) closeIfHeld(ctx context.Context, f *watchedFamily) error {
	if f.closed || f.Outcome != string(bump.ClosedByMaintainer) || f.bump.Wait.Reason != bump.WaitRun {
		return nil
	}
	a.log.Info("the run goes on and on, so a maintainer closes the pull request", "pr", f.bump.PR)
	err := a.maintainer.ClosePull(ctx, f.bump.PR)
	f.closed = err == nil
	return err
}

// unmergeable asks GitHub, not the agent, which validated pull requests cannot be merged.
func (a *demoWatcher) unmergeable(ctx context.Context) (waiting []string, err error) {
	if a.world.Cluster.LateEntryDue() {
		return []string{"the last entry to land on the default branch"}, nil
	}
	for _, f := range a.families {
		if f.bump.Outcome != bump.Validated || f.mergeable {
			continue
		}
		pull, err := a.maintainer.Pull(ctx, f.bump.PR)
		if err != nil {
			return nil, err
		}
		f.mergeable = pull.Mergeable != nil && *pull.Mergeable
		if f.mergeable {
			a.progressed = time.Now()
		} else {
			waiting = append(waiting, fmt.Sprintf("#%d to be mergeable", f.bump.PR))
		}
	}
	return waiting, nil
}

func (a *demoWatcher) judge(ctx context.Context) error {
	for _, f := range a.families {
		detail, err := a.control.Detail(ctx, f.bump)
		if err != nil {
			return err
		}
		f.fault = unexpectedOutcome(f.RightEnd, detail)
	}
	return nil
}

// unexpectedOutcome says how a bump's end differs from the right one, if it does.
func unexpectedOutcome(right sandbox.RightEnd, detail bump.Detail) string {
	b, firstBad := detail.Summary, ""
	if culprit := detail.Bump.Culprit; culprit != nil {
		firstBad = culprit.FirstBad
	}
	failed := slices.IndexFunc(detail.Runs, func(run bump.RunRecord) bool { return run.Conclusion == "failure" || run.Class != "" })
	tag := func(image string) string {
		name, _, _ := strings.Cut(image, "@")
		return name
	}
	switch {
	case b.PR == 0:
		return "the bump ended before it opened a pull request: " + b.Detail
	case string(b.Outcome) != right.Outcome:
		return fmt.Sprintf("the bump came out %q, where the right end is %q", b.Outcome, right.Outcome)
	case tag(b.Change.Moves[0].To) != right.Image:
		return fmt.Sprintf("the bump ended on %s, not %s", b.Change.Moves[0].To, right.Image)
	case tag(firstBad) != right.FirstBad:
		return fmt.Sprintf("the first bad image is %s, but the bump named %q", right.FirstBad, firstBad)
	case (len(detail.Bump.Repairs) > 0) != right.Repaired:
		return fmt.Sprintf("the bump made the wrong number of repairs: %d", len(detail.Bump.Repairs))
	case failed >= 0 && !right.RunMayFail:
		return fmt.Sprintf("run %d failed, where none had to", detail.Runs[failed].ID)
	}
	return ""
}
