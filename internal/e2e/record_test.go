package e2e

import (
	"bytes"
	"compress/gzip"
	"errors"
	"flag"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/api/temporalproto"
	"go.temporal.io/sdk/client"
	sdklog "go.temporal.io/sdk/log"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/sandbox"
	"github.com/nightbump/nightbump/internal/web/api"
)

var record = flag.String("record", "", "add workflow histories for the replay test, in a new folder of this `name`")

// waits brings a bump to each state in which it can wait.
var waits = map[string]struct {
	scenario string
	env      []string
	reach    func(*world, *process)
}{
	"capacity": {"hold", nil, func(w *world, agent *process) {
		w.awaitWait(agent, "run")
		w.inside.Cluster.QueuePeople(w.inside.RightEnds()[0].Runner, 1)
		w.inside.Cluster.Release()
		w.awaitWait(agent, "capacity")
	}},
	"smoke":     {"hold", nil, func(w *world, agent *process) { w.awaitWait(agent, "run") }},
	"sweep":     {"removed-flag", nil, func(w *world, agent *process) { w.holdAt(agent, "sweep") }},
	"probe":     {"bad-nightly", nil, func(w *world, agent *process) { w.holdAt(agent, "probe") }},
	"remeasure": {"regression", nil, func(w *world, agent *process) { w.holdAt(agent, "remeasure") }},
	"preempted": {"preempted", []string{"NIGHTBUMP_TIMING_PREEMPTION=1h"}, func(w *world, agent *process) { w.awaitWait(agent, "preemption") }},
	"cancelling": {"hold", nil, func(w *world, agent *process) {
		w.inside.Hub.IgnoreCancels(true)
		w.awaitWait(agent, "run")
		w.close(w.onlyPull())
		agent.await(w.t, "a cancel", func() bool { return w.count(waitsFor("run")) == 0 })
	}},
	"regressed": {"regression", nil, func(w *world, agent *process) { w.awaitWait(agent, "decision") }},
	"handed-off": {"hold", nil, func(w *world, agent *process) {
		w.awaitWait(agent, "run")
		w.push(w.onlyPull().GetHead().GetRef(), recipe, appending("# tuned\n"))
		w.awaitWait(agent, "decision")
	}},
	"withdrawn": {"happy", nil, func(w *world, agent *process) {
		w.awaitWait(agent, "review")
		w.say(w.onlyPull(), "/use 1")
		w.push("main", recipe, appending("name: altered\n"))
		w.awaitWait(agent, "decision")
	}},
	"validated-after-a-rerun":     {"preempted", nil, awaitReviewAndSync},
	"validated-after-a-repair":    {"out-of-memory", nil, awaitReviewAndSync},
	"validated-after-a-bisection": {"bad-nightly", nil, awaitReviewAndSync},
}

func awaitReviewAndSync(w *world, agent *process) {
	w.awaitWait(agent, "review")
	w.push("main", changelog, anotherEntry)
	w.awaitSynced(agent, w.onlyPull())
}

// holdAt keeps a run of a stage from ending.
func (w *world) holdAt(agent *process, stage string) {
	agent.await(w.t, stage, func() bool { return w.count(func(b api.Bump) bool { return b.Stage == stage }) > 0 })
	w.inside.Cluster.Hold()
	w.awaitWait(agent, "run")
}

var (
	temporalAddress = regexp.MustCompile(`embedded Temporal server" address=(\S+)`)
	// Temporal notes which process on which machine did each thing.
	machineNames = regexp.MustCompile(`"identity": ?"[^"]*"|"name": ?"[^"/]*:[0-9a-f-]{36}"`)
)

func TestRecordHistories(t *testing.T) {
	if *record == "" {
		t.Skip("skipped: it only writes files, when given -record")
	}
	dir := filepath.Join("..", "..", "workflows", "testdata", *record)
	if err := os.Mkdir(dir, 0o750); err != nil {
		t.Fatal("what was recorded is never replaced: ", err)
	}
	for name, wait := range waits {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := embed(t, sandbox.Options{Scenario: wait.scenario}, sandbox.Handout{})
			agent := w.serve(wait.env)
			wait.reach(w, agent)
			temporal := must(client.Dial(client.Options{
				HostPort: temporalAddress.FindStringSubmatch(agent.stderr.String())[1], Logger: sdklog.NewStructuredLogger(slog.New(slog.DiscardHandler)),
			}))(t)
			defer temporal.Close()
			save(t, temporal, bump.WorkflowID(w.Repo, w.bumps()[0].Family), filepath.Join(dir, "bump-"+name+".json.gz"))
			if name == "capacity" || name == "validated-after-a-bisection" {
				w.command("pause", "--as", "maintainer")
				save(t, temporal, bump.FleetID(w.Repo), filepath.Join(dir, "fleet-"+name+".json.gz"))
			}
			if name == "smoke" {
				save(t, temporal, bump.DiscoveryID(w.Repo), filepath.Join(dir, "discovery.json.gz"))
			}
		})
	}
}

func save(t *testing.T, temporal client.Client, id, path string) {
	t.Helper()
	var past history.History
	for events := temporal.GetWorkflowHistory(t.Context(), id, "", false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); events.HasNext(); {
		past.Events = append(past.Events, must(events.Next())(t))
	}
	text := machineNames.ReplaceAllFunc(must(temporalproto.CustomJSONMarshalOptions{}.Marshal(&past))(t), func(field []byte) []byte {
		name, _, _ := bytes.Cut(field, []byte(":"))
		return append(bytes.Clone(name), `:"worker"`...)
	})
	var packed bytes.Buffer
	zip := must(gzip.NewWriterLevel(&packed, gzip.BestCompression))(t)
	_, err := zip.Write(text)
	if err := errors.Join(err, zip.Close(), os.WriteFile(path, packed.Bytes(), 0o600)); err != nil {
		t.Fatal(err)
	}
}
