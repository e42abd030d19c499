package agent

import (
	"context"
	"errors"
	"log/slog"

	"go.temporal.io/api/serviceerror"
)

// sdkLog passes on the SDK's warnings and errors, but not the complaints that
// stopping the agent causes.
type sdkLog struct {
	log     *slog.Logger
	running context.Context
}

func (sdkLog) Debug(string, ...any) {}
func (sdkLog) Info(string, ...any)  {}

func (l sdkLog) Warn(message string, pairs ...any)  { l.write(slog.LevelWarn, message, pairs) }
func (l sdkLog) Error(message string, pairs ...any) { l.write(slog.LevelError, message, pairs) }

func (l sdkLog) write(level slog.Level, message string, pairs []any) {
	if l.running.Err() != nil {
		return
	}
	var kept []any
	for i := 0; i+1 < len(pairs); i += 2 {
		// The SDK also complains of a heartbeat that arrives after its activity or its workflow has ended.
		if err, ok := pairs[i+1].(error); ok {
			if _, gone := errors.AsType[*serviceerror.NotFound](err); gone || err.Error() == context.Canceled.Error() {
				return
			}
		}
		switch pairs[i] {
		case "Namespace", "TaskQueue", "WorkerID", "RunID", "WorkflowType": // the same on every line, or in the workflow's ID
		default:
			kept = append(kept, pairs[i], pairs[i+1])
		}
	}
	l.log.Log(l.running, level, message, kept...)
}
