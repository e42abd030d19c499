package embedded

import (
	"context"
	"fmt"
	"log/slog"
	"os"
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
	if l.stopping.Load() {
		return
	}
	var attributes []any
	level := slog.LevelError
	for _, t := range tags {
		// Its queues may read before the shard is acquired, and then try again.
		if fmt.Sprint(t.Value()) == shard.ErrShardStatusUnknown.Error() {
			level = slog.LevelDebug
		}
		attributes = append(attributes, t.Key(), t.Value())
	}
	l.log.Log(context.Background(), level, "temporal server: "+message, attributes...)
}

func (l *serverLog) DPanic(message string, tags ...tag.Tag) { l.Error(message, tags...) }

func (l *serverLog) Panic(message string, tags ...tag.Tag) {
	l.Error(message, tags...)
	panic(message)
}

// Fatal must not return: the server goes on to use what it failed to make.
func (l *serverLog) Fatal(message string, tags ...tag.Tag) {
	l.Error(message, tags...)
	os.Exit(1)
}
