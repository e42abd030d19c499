package control

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/nightbump/nightbump/activities"
	"github.com/nightbump/nightbump/internal/github/webhook"
	"github.com/nightbump/nightbump/internal/lists"
)

const (
	// debounce lets a burst of events become one read.
	debounce = 250 * time.Millisecond
	// With more than maxNamed pull requests or runs, reading every bump costs no more.
	maxNamed = 256
)

// Hint schedules a new read of what a webhook event names. It never blocks.
func (c *Control) Hint(event webhook.Event) {
	if !c.effects.GitHub.IsRepository(event.RepoID, event.Repo) {
		return
	}
	switch event.Name {
	case "pull_request":
		batcher := c.changes
		if event.Action == "closed" {
			batcher = c.closes
		}
		batcher.add(activities.Hints{Pulls: []int{event.PR}})
		if slices.Contains([]string{"opened", "reopened", "synchronize", "closed"}, event.Action) {
			c.others.add(activities.Hints{Claims: true})
		}
	case "workflow_run":
		if event.RunID != 0 {
			c.changes.add(activities.Hints{Runs: []int64{event.RunID}, Checks: true})
		}
	case "check_run", "check_suite", "status":
		c.changes.add(activities.Hints{Checks: true})
	case "push":
		c.changes.add(activities.Hints{Main: true})
	case "issue_comment":
		if event.Action == "created" && event.PR != 0 {
			c.others.add(activities.Hints{Comments: true})
		}
	}
}

// batcher merges the hints that arrive during a read, or a pause after it, into one next read.
type batcher struct {
	pause time.Duration
	ready chan struct{}

	mu      sync.Mutex
	pending activities.Hints
}

func newBatcher(pause time.Duration) *batcher {
	return &batcher{pause: pause, ready: make(chan struct{}, 1)}
}

func (l *batcher) add(hints activities.Hints) {
	l.mu.Lock()
	defer l.mu.Unlock()
	p := &l.pending
	p.Pulls = lists.Distinct(slices.Concat(p.Pulls, hints.Pulls))
	p.Runs = lists.Distinct(slices.Concat(p.Runs, hints.Runs))
	p.Main, p.Comments, p.Claims = p.Main || hints.Main, p.Comments || hints.Comments, p.Claims || hints.Claims
	p.Checks = p.Checks || hints.Checks
	p.All = p.All || hints.All || len(p.Pulls)+len(p.Runs) > maxNamed
	if p.All {
		p.Pulls, p.Runs = nil, nil
	}
	select {
	case l.ready <- struct{}{}:
	default:
	}
}

func (l *batcher) take() (hints activities.Hints) {
	l.mu.Lock()
	defer l.mu.Unlock()
	select {
	case <-l.ready: // what raised it is taken now
	default:
	}
	hints, l.pending = l.pending, hints
	return hints
}

func (l *batcher) run(ctx context.Context, look func(context.Context, activities.Hints) error, log *slog.Logger) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-l.ready:
		}
		if err := look(ctx, l.take()); err != nil && ctx.Err() == nil {
			log.Warn("could not follow a hint; the poll will make up for it", "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(l.pause):
		}
	}
}
