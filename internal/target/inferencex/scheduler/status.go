package scheduler

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nightbump/nightbump/internal/lists"
)

const (
	statusKind     = "inferencex.status.scheduler"
	maxReplyAge    = 2 * time.Minute
	maxSnapshotAge = 5 * time.Minute
	// lowPriorityMark is in the name of every job that InferenceX queues behind people's.
	lowPriorityMark = "klaud |"
	// stuckAfter is how long a low-priority job may wait before its cluster counts as full.
	stuckAfter = 6 * time.Hour
	maxNodes   = 1 << 20
)

// Status is the scheduler's view of the fleet.
type Status struct {
	// Clusters are keyed by ID: the runner label without "cluster:".
	Clusters map[string]Cluster
}

// Cluster is one cluster's capacity.
type Cluster struct {
	Free          int // nodes, less those that waiting low-priority jobs will take
	Nodes         int
	PeopleWaiting bool
}

type reply struct {
	Kind        string
	GeneratedAt time.Time
	Data        struct {
		Available bool
		Snapshot  snapshot
	}
}

type snapshot struct {
	Stalled        *bool
	SnapshotAt     time.Time
	PackingMetrics []struct {
		ClusterLabel                     string
		SchedulableNodes, AllocatedNodes *int
	}
	Queue []job
}

type job struct {
	Name       string
	ClusterIDs []string
	NodeCount  *int
	RunnerName string
	QueuedAt   time.Time
}

func parse(data []byte, now time.Time) (Status, error) {
	var r reply
	if err := json.Unmarshal(data, &r); err != nil || r.Kind != statusKind {
		return Status{}, fmt.Errorf("the scheduler's reply is no well-formed %s; check scheduler.url", statusKind)
	}
	s := r.Data.Snapshot
	switch {
	case now.Sub(r.GeneratedAt).Abs() > maxReplyAge:
		return Status{}, fmt.Errorf("the scheduler's reply is dated %s: it is stale, or this machine's clock is wrong", r.GeneratedAt.UTC().Format(time.RFC3339))
	case !r.Data.Available:
		return Status{}, errors.New("the scheduler says that its status is unavailable")
	case s.Stalled == nil || s.PackingMetrics == nil || s.Queue == nil:
		return Status{}, errors.New("the scheduler's snapshot is incomplete")
	case *s.Stalled:
		return Status{}, errors.New("the scheduler has stalled")
	case now.Sub(s.SnapshotAt).Abs() > maxSnapshotAge:
		return Status{}, fmt.Errorf("the scheduler's snapshot is stale, dated %s", s.SnapshotAt.UTC().Format(time.RFC3339))
	}
	return s.status(now)
}

func (s snapshot) status(now time.Time) (Status, error) {
	clusters := map[string]Cluster{}
	for _, m := range s.PackingMetrics {
		id := clusterID(m.ClusterLabel)
		if id == "" || !isCount(m.SchedulableNodes) || !isCount(m.AllocatedNodes) {
			return Status{}, fmt.Errorf("the scheduler's node counts for %.80q are missing or impossible", id)
		}
		cluster := Cluster{Nodes: *m.SchedulableNodes, Free: max(*m.SchedulableNodes-*m.AllocatedNodes, 0)}
		// A cluster may be listed under both spellings of its label; the fuller reading counts.
		if other, twice := clusters[id]; !twice || cluster.Free < other.Free {
			clusters[id] = cluster
		}
	}
	for _, j := range s.Queue {
		if j.RunnerName != "" {
			continue
		}
		if j.NodeCount == nil {
			j.NodeCount = new(1)
		} else if !isCount(j.NodeCount) {
			return Status{}, fmt.Errorf("the scheduler's job %.80q has an impossible node count", j.Name)
		}
		for _, id := range lists.SortedSet(j.ClusterIDs) {
			if cluster, known := clusters[clusterID(id)]; known {
				clusters[clusterID(id)] = cluster.behind(j, now)
			}
		}
	}
	return Status{Clusters: clusters}, nil
}

// behind returns what a waiting job leaves of a cluster.
func (c Cluster) behind(j job, now time.Time) Cluster {
	switch {
	case !strings.Contains(j.Name, lowPriorityMark):
		c.PeopleWaiting = true
	case !j.QueuedAt.IsZero() && now.Sub(j.QueuedAt) > stuckAfter:
		c.Free = 0
	default:
		c.Free = max(c.Free-*j.NodeCount, 0)
	}
	return c
}

func clusterID(label string) string { return strings.TrimPrefix(label, "cluster:") }

func isCount(n *int) bool { return n != nil && *n >= 0 && *n <= maxNodes }
