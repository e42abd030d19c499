package embedded

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync/atomic"

	"go.temporal.io/server/common/log/tag"
	"go.temporal.io/server/service/history/shard"
)

// serverLog passes on the server's errors. Its lower levels are noisy in
// normal use, and so is every level while it stops.
type serverLog struct {
	log      *slog.Logger
	stopping atomic.Bool
}

func (*serverLog) Debug(string, ...tag.Tag) {}
func (*serverLog) Info(string, ...tag.Tag)  {}
func (*serverLog) Warn(string, ...tag.Tag)  {}

func (l *serverLog) Error(message string, tags ...tag.Tag) {
	if l.stopping.Load() || slices.ContainsFunc(tags, isHarmless) {
		l.write(slog.LevelDebug, message, tags)
	} else {
		l.write(slog.LevelError, message, tags)
	}
}

// isHarmless recognises two errors: a read before the shard is acquired, which is retried, and a cancelled call.
func isHarmless(t tag.Tag) bool {
	text := fmt.Sprint(t.Value())
	return text == shard.ErrShardStatusUnknown.Error() || strings.HasSuffix(text, context.Canceled.Error())
}

func (l *serverLog) DPanic(message string, tags ...tag.Tag) { l.Error(message, tags...) }

func (l *serverLog) Panic(message string, tags ...tag.Tag) {
	l.write(slog.LevelError, message, tags)
	panic(message)
}

// Fatal must not return: the server goes on to use what it failed to make.
func (l *serverLog) Fatal(message string, tags ...tag.Tag) {
	l.write(slog.LevelError, message, tags)
	os.Exit(1)
}

func (l *serverLog) write(level slog.Level, message string, tags []tag.Tag) {
	var attributes []any
	for _, t := range tags {
		attributes = append(attributes, t.Key(), t.Value())
	}
	l.log.Log(context.Background(), level, "temporal server: "+message, attributes...)
}
