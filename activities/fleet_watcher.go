package activities

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/fleet"
	"github.com/nightbump/nightbump/internal/github/resource"
)

const (
	concurrentReads = 4
	// A bump that has been woken needs a moment to read and to report.
	wakeAgainAfter = 2 * time.Second
)

// Watcher compares GitHub with what the fleet and its bumps have seen, and
// signals the difference. It is safe for concurrent use.
type Watcher struct {
	a *Activities

	mu    sync.Mutex
	woken map[wakeUp]time.Time

	reading  sync.Mutex // the comments
	position int64      // may be ahead of the fleet's cursor
	unsaved  int        // comments
}

type wakeUp struct {
	fleet.Watched
	fingerprint string
}

// NewWatcher returns a watcher, which reads nothing until it is asked.
func NewWatcher(a *Activities) *Watcher { return &Watcher{a: a, woken: map[wakeUp]time.Time{}} }

// Hints are what webhooks have named.
type Hints struct {
	Pulls    []int
	Runs     []int64
	Main     bool
	Checks   bool
	Comments bool
	Claims   bool
	All      bool // every bump
	Board    bool // the dashboard issue
	// Commands are comments that may be older than the fleet's cursor.
	Commands []resource.Comment
}

// Look reads what the hints name.
func (w *Watcher) Look(ctx context.Context, hints Hints) error {
	list, err := w.watchlist(ctx)
	if err != nil {
		return err
	}
	return w.lookAt(ctx, list, hints)
}

func (w *Watcher) lookAt(ctx context.Context, list fleet.Watchlist, hints Hints) error {
	bumps := slices.DeleteFunc(slices.Clone(list.Bumps), func(b fleet.Watched) bool {
		named := slices.Contains(hints.Pulls, b.PR) || slices.Contains(hints.Runs, b.Watch.RunID)
		watches := hints.Main && b.Watch.Main || hints.Checks && b.Watch.Checks
		return !hints.All && !named && !watches
	})
	err := w.wake(ctx, bumps)
	for _, comment := range hints.Commands {
		_, failure := w.obey(ctx, comment)
		err = errors.Join(err, failure)
	}
	if hints.Board && w.a.Config.Bot.DashboardIssue && !w.a.DryRun {
		err = errors.Join(err, w.a.redrawBoard(ctx))
	}
	if hints.Comments && list.Ready {
		err = errors.Join(err, w.readComments(ctx, list))
	}
	if hints.Claims && list.Claims != "" {
		open, failure := w.a.openPulls(ctx)
		if failure == nil {
			failure = w.readClaims(ctx, list, open)
		}
		err = errors.Join(err, failure)
	}
	return err
}

func (w *Watcher) wake(ctx context.Context, bumps []fleet.Watched) (err error) {
	var pulls []resource.Pull
	switch len(bumps) {
	case 0:
		return nil
	case 1: // far less to read, and sooner right, than the list
		pulls = make([]resource.Pull, 1)
		pulls[0], err = w.a.GitHub.Pull(ctx, bumps[0].PR)
	default:
		pulls, err = w.a.openPulls(ctx)
	}
	if err != nil {
		return err
	}
	index := byNumber(pulls)
	return errors.Join(w.wakeClosed(ctx, bumps, index), w.wakeChanged(ctx, bumps, index))
}

// wakeClosed needs no further read, so nothing delays the cancelling of runs.
func (w *Watcher) wakeClosed(ctx context.Context, bumps []fleet.Watched, pulls map[int]resource.Pull) error {
	return forEach(bumps, func(b fleet.Watched) error {
		switch {
		case pulls[b.PR].Open:
			return nil
		case b.Watch.Seen != "":
			return w.signalIfNew(ctx, b, bump.ChangedSignal, bump.Observation{})
		case !b.Closing:
			return w.signalIfNew(ctx, b, bump.ClosedSignal, bump.Observation{})
		default:
			return nil
		}
	})
}

func (w *Watcher) wakeChanged(ctx context.Context, bumps []fleet.Watched, pulls map[int]resource.Pull) error {
	tip := sync.OnceValues(func() (string, error) { return w.a.GitHub.Head(ctx, w.a.GitHub.Identity().DefaultBranch) })
	return forEach(bumps, func(b fleet.Watched) (err error) {
		now := bump.Observation{Pull: pulls[b.PR]}
		if b.Watch.Seen == "" || !now.Pull.Open {
			return nil
		}
		if b.Watch.RunID != 0 {
			if now.Run, err = w.a.GitHub.Run(ctx, b.Watch.RunID); err != nil {
				return err
			}
		}
		if b.Watch.Checks {
			if now.Checks, err = w.a.tallyChecks(ctx, now.Pull.Head); err != nil {
				return err
			}
		}
		if b.Watch.Main {
			if now.Main, err = tip(); err != nil {
				return err
			}
		}
		return w.signalIfNew(ctx, b, bump.ChangedSignal, now)
	})
}

// forEach tries every bump, and returns the first failure.
func forEach(bumps []fleet.Watched, try func(fleet.Watched) error) error {
	var group errgroup.Group
	group.SetLimit(concurrentReads)
	for _, b := range bumps {
		group.Go(func() error { return try(b) })
	}
	return group.Wait()
}

func (w *Watcher) signalIfNew(ctx context.Context, b fleet.Watched, signal string, now bump.Observation) error {
	key := wakeUp{b, now.Fingerprint(cmp.Or(b.Watch.HandOffLabel, w.a.Config.Bot.HandOffLabel))}
	baseChanged := now.Pull.Open && b.Watch.Base != "" && now.Pull.Base != b.Watch.Base
	if key.fingerprint == b.Watch.Seen && !baseChanged || !w.due(key) {
		return nil
	}
	return w.a.signalBump(ctx, b.Family, signal)
}

func (w *Watcher) due(key wakeUp) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	maps.DeleteFunc(w.woken, func(_ wakeUp, at time.Time) bool { return time.Since(at) > wakeAgainAfter })
	if _, recent := w.woken[key]; recent {
		return false
	}
	w.woken[key] = time.Now()
	return true
}
