package workflows

import (
	"compress/gzip"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"go.temporal.io/api/history/v1"
	"go.temporal.io/sdk/client"
	sdklog "go.temporal.io/sdk/log"
	"go.temporal.io/sdk/worker"

	"github.com/nightbump/nightbump/internal/agent/payload"
)

// A failure here means that an upgrade would strand a running workflow. The
// remedy is workflow.GetVersion around the change, never a new recording.
func TestRecordedHistoriesReplay(t *testing.T) {
	for _, path := range historyFiles(t) {
		t.Run(path, func(t *testing.T) {
			options := worker.WorkflowReplayerOptions{DisableDeadlockDetection: true, DataConverter: payload.Converter()}
			replayer, err := worker.NewWorkflowReplayerWithOptions(options)
			if err != nil {
				t.Fatal(err)
			}
			register(replayer)
			quiet := sdklog.NewStructuredLogger(slog.New(slog.DiscardHandler))
			if err := replayer.ReplayWorkflowHistory(quiet, readHistory(t, path)); err != nil {
				t.Error(err)
			}
		})
	}
}

func historyFiles(t *testing.T) []string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join("testdata", "*", "*.json.gz"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("found no histories (%v)", err)
	}
	return paths
}

func readHistory(t *testing.T, path string) *history.History {
	t.Helper()
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = file.Close() }()
	text, err := gzip.NewReader(file)
	if err != nil {
		t.Fatal(path, err)
	}
	past, err := client.HistoryFromJSON(text, client.HistoryJSONOptions{})
	if err != nil {
		t.Fatal(path, err)
	}
	return past
}
