package agent

import (
	"log/slog"
	"strings"
	"testing"
	"time"
)

func TestRepeatedErrorsAreLimited(t *testing.T) {
	var written strings.Builder
	handler := limitRepeats(slog.New(slog.NewTextHandler(&written, nil))).Handler()
	began := time.Now()
	write := func(at time.Duration, level slog.Level, message string, pairs ...any) {
		record := slog.NewRecord(began.Add(at), level, message, 0)
		record.Add(pairs...)
		if err := handler.Handle(t.Context(), record); err != nil {
			t.Fatal(err)
		}
	}
	for i := range 301 { // five a second, into the second minute
		at := time.Duration(i) * 200 * time.Millisecond
		write(at, slog.LevelError, "temporal server: failed", "error", "disk is full", "range", i)
		write(at, slog.LevelWarn, "could not resolve a pin", "error", "refused", "key", i)
		write(at, slog.LevelInfo, "news")
	}
	for text, want := range map[string]int{"disk is full": 4, "repeats_left_out=297": 1, "a pin": 301, "news": 301} {
		if got := strings.Count(written.String(), text); got != want {
			t.Errorf("%q is on %d lines, want %d", text, got, want)
		}
	}
}
