package activities

import (
	"context"
	"errors"
	"maps"
	"time"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/fleet"
)

const (
	// closePatience is how long a close waits for the fleet's answer.
	closePatience = time.Second
	// pollsBetweenCloses spaces the signals to one bump, which may have no pull request yet.
	pollsBetweenCloses = 5
)

// WatchCloses tells bumps of their closed pull requests whenever the fleet's own poll cannot,
// until ctx ends. It is no activity, as a fleet that is stuck starts none.
func WatchCloses(ctx context.Context, a *Activities) {
	told := map[string]time.Time{} // by family
	for ticks := time.Tick(a.Config.Timing.Poll); !a.DryRun; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		if a.pollIsAlive() {
			continue
		}
		if _, ready := a.watchlistAtOnce(ctx); ready {
			continue // another worker has the poll
		}
		maps.DeleteFunc(told, func(_ string, at time.Time) bool {
			return time.Since(at) > pollsBetweenCloses*a.Config.Timing.Poll
		})
		if err := a.tellBumpsWithoutOpenPull(ctx, told); err != nil && ctx.Err() == nil {
			a.Log.Warn("could not look for closed pull requests without the fleet", "error", err)
		}
	}
}

// pollIsAlive reports whether the fleet has just given this worker a list to poll.
func (a *Activities) pollIsAlive() bool {
	return time.Since(time.Unix(0, a.lastWatchlist.Load())) < 2*a.Config.Timing.Poll
}

// watchlistAtOnce reports false if the fleet is stuck, slow, gone, or has yet to find its bumps.
func (a *Activities) watchlistAtOnce(ctx context.Context) (list fleet.Watchlist, ready bool) {
	ctx, cancel := context.WithTimeout(ctx, closePatience)
	defer cancel()
	err := queryFleet(ctx, a, fleet.WatchlistQuery, &list)
	return list, err == nil && list.Ready
}

// tellBumpsWithoutOpenPull may be wrong at no cost: a bump reads its pull request before it ends.
func (a *Activities) tellBumpsWithoutOpenPull(ctx context.Context, told map[string]time.Time) error {
	running, err := a.listBumps(ctx)
	if err != nil || len(running) == 0 {
		return err
	}
	open, err := a.GitHub.OpenPulls(ctx)
	if err != nil {
		return err
	}
	for _, pull := range open {
		if change, ours := a.changeOf(pull); ours {
			delete(running, change.Family)
			delete(told, change.Family)
		}
	}
	for family := range running {
		if _, recently := told[family]; recently {
			continue
		}
		failure := a.signalBump(ctx, family, bump.ClosedSignal)
		if failure == nil {
			told[family] = time.Now()
		}
		err = errors.Join(err, failure)
	}
	return err
}

// LookAtCloses is Look for pull requests that webhooks say were closed. If the fleet
// does not answer at once, each one's marker names the bump to tell.
func (w *Watcher) LookAtCloses(ctx context.Context, hints Hints) error {
	list, ready := w.a.watchlistAtOnce(ctx)
	switch {
	case ready:
		return w.lookAt(ctx, list, hints)
	case w.a.DryRun:
		return nil
	case hints.All:
		return w.a.tellBumpsWithoutOpenPull(ctx, map[string]time.Time{})
	}
	var err error
	for _, pr := range hints.Pulls {
		err = errors.Join(err, w.a.tellBumpIfClosed(ctx, pr))
	}
	return err
}

func (a *Activities) tellBumpIfClosed(ctx context.Context, pr int) error {
	pull, err := a.GitHub.Pull(ctx, pr)
	change, ours := a.changeOf(pull)
	if err != nil || !ours || pull.Open {
		return err
	}
	return a.signalBump(ctx, change.Family, bump.ClosedSignal)
}

func (a *Activities) signalBump(ctx context.Context, family, signal string) error {
	err := a.Temporal.SignalWorkflow(ctx, bump.WorkflowID(a.GitHub.Repo(), family), "", signal, nil)
	if notFound(err) {
		return nil // the next listing of workflows frees its slot
	}
	return err
}
