package cluster

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/nightbump/nightbump/internal/sandbox/bench"
	"github.com/nightbump/nightbump/internal/sandbox/hub"
)

// SchedulerPath is the route of the scheduler's status.
const SchedulerPath = "/api/status/scheduler"

const spareNodes = 32

// Scheduler serves the fleet's status to whoever has key. Each running job takes one node.
func (c *Cluster) Scheduler(key string, running func() []hub.Job) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET "+SchedulerPath, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if r.Header.Get("Authorization") != "Bearer "+key {
			w.WriteHeader(http.StatusUnauthorized)
			_, _ = w.Write(encode(bench.Record{"error": "Unauthorized"}))
			return
		}
		_, _ = w.Write(encode(c.status(running(), time.Now().UTC().Format(time.RFC3339))))
	})
	return mux
}

func (c *Cluster) status(jobs []hub.Job, now string) bench.Record {
	// A cluster has room for all of its rows at once, as no job here waits for a node.
	nodes, allocated := map[string]int{}, map[string]int{}
	for _, row := range c.Imported {
		nodes[row.Runner] = cmp.Or(nodes[row.Runner], spareNodes) + 1
	}
	queue, packing := []bench.Record{}, []bench.Record{}
	enqueue := func(name, label string, runner any) {
		queue = append(queue, bench.Record{
			"name": name, "clusterIds": []string{strings.TrimPrefix(label, "cluster:")}, "nodeCount": nil, "runnerName": runner, "queuedAt": now,
		})
	}
	for _, job := range jobs {
		if nodes[job.Label] > 0 {
			allocated[job.Label] = min(allocated[job.Label]+1, nodes[job.Label])
			enqueue(job.Name, job.Label, job.Runner)
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, label := range slices.Sorted(maps.Keys(nodes)) {
		packing = append(packing, bench.Record{"clusterLabel": label, "schedulableNodes": nodes[label], "allocatedNodes": allocated[label]})
		for range c.waiting[label] {
			enqueue("p1.000 | a maintainer's benchmark", label, nil)
		}
	}
	return bench.Record{
		"kind": "inferencex.status.scheduler", "generatedAt": now,
		"data": bench.Record{"available": true, "snapshot": bench.Record{"stalled": false, "snapshotAt": now, "packingMetrics": packing, "queue": queue}},
	}
}
