package e2e

import (
	"bytes"
	"compress/gzip"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/api/temporalproto"
	"go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	sdklog "go.temporal.io/sdk/log"

	"github.com/nightbump/nightbump/internal/sandbox"
)

var record = flag.String("record", "", "add what the agent stores to the test data, under this new `name`")

// story is a course of events whose workflow histories are worth keeping.
type story struct {
	world sandbox.Options
	// continueAfter is the number of events after which a workflow continues as new; 0 for Temporal's own.
	continueAfter int
	play          func(*recording)
	// keep matches the names of the histories to save, such as "bump-FAMILY-1" or "fleet-2".
	keep string
}

// recording is a story under way.
type recording struct {
	*world
	agent   *process
	cluster string // the address of a separate Temporal server; empty for the embedded one
}

// newCluster starts an empty Temporal server. Unlike the embedded one, it can be set to keep histories short.
func (r *recording) newCluster(continueAfter int) {
	var flags []string
	if continueAfter > 0 {
		flags = []string{"--dynamic-config-value", fmt.Sprint("limit.historyCount.suggestContinueAsNew=", continueAfter)}
	}
	r.cluster = startCluster(r.t, flags...)
}

// restart stops the agent, if it runs, and starts it with these settings.
func (r *recording) restart(env []string, args ...string) {
	if r.agent != nil {
		r.agent.signal(r.t, syscall.SIGTERM)
	}
	if r.cluster != "" {
		args = append(args, "--temporal", r.cluster)
		env = append(env, "TEMPORAL_NAMESPACE=bots")
	}
	r.agent = r.serve(env, args...)
}

func TestRecordHistories(t *testing.T) {
	if *record == "" {
		t.Skip("skipped: it only writes files, when given -record")
	}
	dir := filepath.Join("..", "..", "workflows", "testdata", *record)
	if err := os.Mkdir(dir, 0o750); err != nil {
		t.Fatal("what was recorded is never replaced: ", err)
	}
	for name, story := range stories {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := &recording{world: embed(t, story.world, sandbox.Handout{})}
			r.newCluster(story.continueAfter)
			story.play(r)
			r.saveHistories(regexp.MustCompile(story.keep), filepath.Join(dir, name))
		})
	}
}

// saveHistories writes a file for each run of a workflow. The runs of one workflow are numbered in order.
func (r *recording) saveHistories(keep *regexp.Regexp, prefix string) {
	quiet := sdklog.NewStructuredLogger(slog.New(slog.DiscardHandler))
	temporal := must(client.Dial(client.Options{HostPort: r.cluster, Namespace: "bots", Logger: quiet}))(r.t)
	defer temporal.Close()
	list := must(temporal.ListWorkflow(r.t.Context(), &workflowservice.ListWorkflowExecutionsRequest{}))(r.t)
	runs := list.GetExecutions()
	slices.SortFunc(runs, func(a, b *workflow.WorkflowExecutionInfo) int {
		return a.GetStartTime().AsTime().Compare(b.GetStartTime().AsTime())
	})
	counts := map[string]int{}
	for _, run := range runs {
		id, name := run.GetExecution().GetWorkflowId(), strings.ToLower(run.GetType().GetName())
		if name == "bump" {
			name += "-" + path.Base(id)
		}
		counts[name]++
		name = fmt.Sprintf("%s-%d", name, counts[name])
		if keep.MatchString(name) {
			saveHistory(r.t, temporal, id, run.GetExecution().GetRunId(), prefix+"-"+name+".json.gz")
		}
	}
}

// machineNames finds where Temporal notes which process on which machine did a thing.
var machineNames = regexp.MustCompile(`"identity": ?"[^"]*"|"name": ?"[^"/]*:[0-9a-f-]{36}"`)

func saveHistory(t testing.TB, temporal client.Client, id, run, file string) {
	t.Helper()
	var past history.History
	events := temporal.GetWorkflowHistory(t.Context(), id, run, false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
	for events.HasNext() {
		past.Events = append(past.Events, must(events.Next())(t))
	}
	text := must(temporalproto.CustomJSONMarshalOptions{}.Marshal(&past))(t)
	text = machineNames.ReplaceAllFunc(text, func(field []byte) []byte {
		name, _, _ := bytes.Cut(field, []byte(":"))
		return append(bytes.Clone(name), `:"worker"`...)
	})
	var packed bytes.Buffer
	zip := must(gzip.NewWriterLevel(&packed, gzip.BestCompression))(t)
	_, err := zip.Write(text)
	if err := errors.Join(err, zip.Close(), os.WriteFile(file, packed.Bytes(), 0o600)); err != nil {
		t.Fatal(err)
	}
}
