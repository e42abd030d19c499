package workflows

import (
	"compress/gzip"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"go.temporal.io/sdk/client"
	sdklog "go.temporal.io/sdk/log"
	"go.temporal.io/sdk/worker"
)

// A failure here means that an upgrade would strand a running workflow. The
// remedy is workflow.GetVersion around the change, never a new recording.
func TestRecordedHistoriesReplay(t *testing.T) {
	paths, err := filepath.Glob(filepath.Join("testdata", "*", "*.json.gz"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("found no histories (%v)", err)
	}
	for _, path := range paths {
		t.Run(path, func(t *testing.T) {
			if err := replay(path); err != nil {
				t.Error(err)
			}
		})
	}
}

func replay(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	text, err := gzip.NewReader(file)
	if err != nil {
		return err
	}
	history, err := client.HistoryFromJSON(text, client.HistoryJSONOptions{})
	if err != nil {
		return err
	}
	replayer, err := worker.NewWorkflowReplayerWithOptions(worker.WorkflowReplayerOptions{DisableDeadlockDetection: true})
	if err != nil {
		return err
	}
	register(replayer)
	return replayer.ReplayWorkflowHistory(sdklog.NewStructuredLogger(slog.New(slog.DiscardHandler)), history)
}
