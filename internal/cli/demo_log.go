package cli

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"
)

// demoLogHandler writes the agent's log for a person who is watching: the seconds
// since the start, the step, and its details.
type demoLogHandler struct {
	out        io.Writer
	lock       *sync.Mutex
	start      time.Time
	level      *slog.LevelVar
	attributes []slog.Attr
}

func newDemoLogHandler(out io.Writer) demoLogHandler {
	return demoLogHandler{out: out, lock: &sync.Mutex{}, start: time.Now(), level: &slog.LevelVar{}}
}

func (n demoLogHandler) Enabled(_ context.Context, level slog.Level) bool {
	return level >= n.level.Level()
}

func (n demoLogHandler) WithGroup(string) slog.Handler { return n }

func (n demoLogHandler) WithAttrs(attributes []slog.Attr) slog.Handler {
	n.attributes = slices.Concat(n.attributes, attributes)
	return n
}

func (n demoLogHandler) Handle(_ context.Context, record slog.Record) error {
	const longestLine = 110
	line := fmt.Sprintf("%5.1fs  %s", record.Time.Sub(n.start).Seconds(), record.Message)
	var details []string
	record = record.Clone()
	record.AddAttrs(n.attributes...)
	for attribute := range record.Attrs {
		details = append(details, attribute.Key+" "+attribute.Value.String())
	}
	if short := strings.Join(details, ", "); len(line)+len(short) > longestLine {
		line += "\n          " + strings.Join(details, "\n          ")
	} else if short != "" {
		line += " (" + short + ")"
	}
	n.lock.Lock()
	defer n.lock.Unlock()
	_, err := fmt.Fprintln(n.out, line)
	return err
}
