package control

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nightbump/nightbump/activities"
	"github.com/nightbump/nightbump/internal/github/webhook"
)

const (
	// settle lets a burst of events become one read.
	settle = 250 * time.Millisecond
	// Beyond maxNamed pull requests or runs, reading every bump is no dearer.
	maxNamed = 256
)

// Hint has what an event names read again. It never blocks.
func (c *Control) Hint(event webhook.Event) {
	if !strings.EqualFold(event.Repo, c.effects.GitHub.Repo()) {
		return
	}
	switch event.Name {
	case "pull_request":
		lane := c.changes
		if event.Action == "closed" {
			lane = c.closes
		}
		lane.add(activities.Hints{Pulls: []int{event.PR}})
		if slices.Contains([]string{"opened", "reopened", "synchronize", "closed"}, event.Action) {
			c.chores.add(activities.Hints{Claims: true})
		}
	case "workflow_run":
		if event.RunID != 0 {
			c.changes.add(activities.Hints{Runs: []int64{event.RunID}})
		}
	case "push":
		c.changes.add(activities.Hints{Main: true})
	case "issue_comment":
		if event.Action == "created" && event.PR != 0 {
			c.chores.add(activities.Hints{Comments: true})
		}
	}
}

// lane gathers hints while it reads, and for a pause after.
type lane struct {
	pause time.Duration
	ready chan struct{}

	mu      sync.Mutex
	pending activities.Hints
}

func newLane(pause time.Duration) *lane { return &lane{pause: pause, ready: make(chan struct{}, 1)} }

func (l *lane) add(hints activities.Hints) {
	l.mu.Lock()
	defer l.mu.Unlock()
	p := &l.pending
	p.Pulls, p.Runs = union(p.Pulls, hints.Pulls), union(p.Runs, hints.Runs)
	p.Main, p.Comments, p.Claims = p.Main || hints.Main, p.Comments || hints.Comments, p.Claims || hints.Claims
	if p.All = p.All || hints.All || len(p.Pulls)+len(p.Runs) > maxNamed; p.All {
		p.Pulls, p.Runs = nil, nil
	}
	select {
	case l.ready <- struct{}{}:
	default:
	}
}

func union[T comparable](list, more []T) []T {
	for _, item := range more {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

func (l *lane) take() (hints activities.Hints) {
	l.mu.Lock()
	defer l.mu.Unlock()
	select {
	case <-l.ready: // what raised it is taken now
	default:
	}
	hints, l.pending = l.pending, hints
	return hints
}

func (l *lane) run(ctx context.Context, look func(context.Context, activities.Hints) error, log *slog.Logger) {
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
