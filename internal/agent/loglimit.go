package agent

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

const (
	repeatWindow    = time.Minute
	repeatsInWindow = 3
	rememberedLines = 512
)

// limitRepeats returns a logger that writes the same warning or error only a few times a
// minute. On a full disk, the log would otherwise take what room is freed.
func limitRepeats(log *slog.Logger) *slog.Logger {
	lines, _ := simplelru.NewLRU[string, repeats](rememberedLines, nil) // fails only on a bad size
	return slog.New(repeatLimiter{Handler: log.Handler(), seen: &seenLines{lines: lines}})
}

type repeatLimiter struct {
	slog.Handler
	seen  *seenLines
	scope string // what With and WithGroup have added
}

func (l repeatLimiter) Handle(ctx context.Context, record slog.Record) error {
	if record.Level < slog.LevelWarn {
		return l.Handler.Handle(ctx, record)
	}
	write, leftOut := l.seen.admit(l.scope+lineKey(record), record.Time)
	if !write {
		return nil
	}
	if leftOut > 0 {
		record = record.Clone()
		record.AddAttrs(slog.Int("repeats_left_out", leftOut))
	}
	return l.Handler.Handle(ctx, record)
}

func (l repeatLimiter) WithAttrs(attrs []slog.Attr) slog.Handler {
	return repeatLimiter{l.Handler.WithAttrs(attrs), l.seen, l.scope + fmt.Sprint(attrs)}
}

func (l repeatLimiter) WithGroup(name string) slog.Handler {
	return repeatLimiter{l.Handler.WithGroup(name), l.seen, l.scope + name}
}

// lineKey is equal for lines that say the same. Temporal's server gives each line new
// counters and times, so of its values only the error counts.
func lineKey(record slog.Record) string {
	fromServer := strings.HasPrefix(record.Message, "temporal server:")
	parts := []string{record.Level.String(), record.Message}
	for attr := range record.Attrs {
		if attr.Key == "error" || !fromServer && attr.Key != "Attempt" {
			parts = append(parts, attr.String())
		}
	}
	return strings.Join(parts, "\x00")
}

type seenLines struct {
	mu    sync.Mutex
	lines *simplelru.LRU[string, repeats]
}

// repeats counts one line within a window.
type repeats struct {
	began time.Time
	count int
}

// admit reports whether to write a line, and how many like it the last window left out.
func (s *seenLines) admit(key string, now time.Time) (write bool, leftOut int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	window, _ := s.lines.Get(key)
	if now.Sub(window.began) >= repeatWindow {
		leftOut = max(window.count-repeatsInWindow, 0)
		window = repeats{began: now}
	}
	window.count++
	s.lines.Add(key, window)
	return window.count <= repeatsInWindow, leftOut
}
