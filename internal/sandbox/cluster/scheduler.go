package cluster

import (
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

const nodesPerCluster = 32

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
	allocated := map[string]int{}
	for _, row := range c.Imported {
		allocated[row.Runner] = 0
	}
	queue, packing := []bench.Record{}, []bench.Record{}
	for _, job := range jobs {
		if nodes, known := allocated[job.Label]; known {
			allocated[job.Label] = min(nodes+1, nodesPerCluster)
			queue = append(queue, bench.Record{
				"name": job.Name, "clusterIds": []string{strings.TrimPrefix(job.Label, "cluster:")},
				"nodeCount": nil, "runnerName": job.Runner, "queuedAt": now,
			})
		}
	}
	for _, label := range slices.Sorted(maps.Keys(allocated)) {
		packing = append(packing, bench.Record{"clusterLabel": label, "schedulableNodes": nodesPerCluster, "allocatedNodes": allocated[label]})
	}
	return bench.Record{
		"kind": "inferencex.status.scheduler", "generatedAt": now,
		"data": bench.Record{"available": true, "snapshot": bench.Record{"stalled": false, "snapshotAt": now, "packingMetrics": packing, "queue": queue}},
	}
}
