package scheduler

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/nightbump/nightbump/internal/sandbox"
	"github.com/nightbump/nightbump/internal/target"
)

var noon = time.Date(2026, time.March, 1, 12, 0, 0, 0, time.UTC)

const sample = `{"kind": "inferencex.status.scheduler", "generatedAt": "2026-03-01T11:59:00.5Z", "data": {"available": true, "snapshot": {
  "stalled": false, "snapshotAt": "2026-03-01T11:56:00+00:00",
  "packingMetrics": [
    {"clusterLabel": "cluster:a", "schedulableNodes": 10, "allocatedNodes": 2},
    {"clusterLabel": "cluster:b", "schedulableNodes": 4, "allocatedNodes": 1},
    {"clusterLabel": "b", "schedulableNodes": 4, "allocatedNodes": 0},
    {"clusterLabel": "c", "schedulableNodes": 4, "allocatedNodes": 0},
    {"clusterLabel": "cluster:d", "schedulableNodes": 4, "allocatedNodes": 5}],
  "queue": [
    {"name": "a person's, running", "clusterIds": ["a"], "nodeCount": 2, "runnerName": "a_01"},
    {"name": "eval / klaud | p9", "clusterIds": ["a", "b", "z"], "nodeCount": null, "runnerName": null, "queuedAt": "2026-03-01T11:00:00Z"},
    {"name": "klaud | p9", "clusterIds": ["a"], "nodeCount": 3, "runnerName": null, "queuedAt": "2026-03-01T11:00:00Z"},
    {"name": "a person's", "clusterIds": ["b"], "runnerName": null},
    {"name": "klaud | stuck", "clusterIds": ["c"], "runnerName": null, "queuedAt": "2026-03-01T05:00:00Z"}]}}}`

func TestHeadroom(t *testing.T) {
	want := map[string]target.Cluster{"a": {Free: 4, Nodes: 10}, "b": {Free: 2, Nodes: 4, PeopleWaiting: true}, "c": {Nodes: 4}, "d": {Nodes: 4}}
	if got, err := parse([]byte(sample), noon); err != nil || !maps.Equal(got.Clusters, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestBadDataIsAnError(t *testing.T) {
	for _, test := range []struct{ old, new, want string }{
		{"status.scheduler", "status.clusters", "no well-formed"},
		{`"allocatedNodes": 2`, `"allocatedNodes": "2"`, "no well-formed"},
		{"11:59:00.5", "11:57:00", "stale"},
		{"11:59:00.5", "12:03:00", "clock"},
		{"11:56:00", "11:54:00", "snapshot is stale"},
		{`"available": true`, `"available": false`, "unavailable"},
		{`"stalled": false`, `"stalled": true`, "stalled"},
		{`"stalled": false,`, "", "incomplete"},
		{`"queue"`, `"jobs"`, "incomplete"},
		{`, "allocatedNodes": 2`, "", `for "a"`},
		{`"nodeCount": 3`, `"nodeCount": -3`, "impossible"},
	} {
		if _, err := parse([]byte(strings.Replace(sample, test.old, test.new, 1)), noon); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("with %s as %s: got %v", test.old, test.new, err)
		}
	}
}

func TestAgainstTheSandbox(t *testing.T) {
	w, err := sandbox.Start(t.Context(), sandbox.Options{Dir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = w.Close() }()
	for _, address := range []string{w.Scheduler, strings.TrimSuffix(w.Scheduler, statusPath)} {
		if got, err := New(address, w.SchedulerKey).Status(t.Context(), time.Now()); err != nil || got.Clusters["mi355x-amds"].Free == 0 {
			t.Errorf("%s: got %+v, %v", address, got, err)
		}
	}
	if _, err := New(w.Scheduler, "wrong").Status(t.Context(), time.Now()); err == nil || !strings.Contains(err.Error(), "scheduler.token-file") {
		t.Errorf("a wrong key gave %v", err)
	}
}

func TestTheKeyFollowsNoRedirect(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == statusPath {
			http.Redirect(w, r, "/elsewhere", http.StatusFound)
			return
		}
		fmt.Fprint(w, sample)
	}))
	defer server.Close()
	if _, err := New(server.URL, "key").Status(t.Context(), noon); err == nil || !strings.Contains(err.Error(), "correct scheduler.url") {
		t.Errorf("got %v", err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(sample))
	f.Fuzz(func(t *testing.T, data []byte) {
		status, _ := parse(data, noon)
		for id, cluster := range status.Clusters {
			if id == "" || cluster.Free < 0 || cluster.Free > cluster.Nodes {
				t.Errorf("%q has %+v", id, cluster)
			}
		}
	})
}
