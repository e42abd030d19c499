package scheduler

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nightbump/nightbump/internal/lists"
	"github.com/nightbump/nightbump/internal/target"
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

func parse(data []byte, now time.Time) (target.Status, error) {
	var r reply
	if err := json.Unmarshal(data, &r); err != nil || r.Kind != statusKind {
		return target.Status{}, fmt.Errorf("the scheduler's reply is no well-formed %s; check scheduler.url", statusKind)
	}
	s := r.Data.Snapshot
	switch {
	case now.Sub(r.GeneratedAt).Abs() > maxReplyAge:
		return target.Status{}, fmt.Errorf("the scheduler's reply is dated %s: it is stale, or this machine's clock is wrong", r.GeneratedAt.UTC().Format(time.RFC3339))
	case !r.Data.Available:
		return target.Status{}, errors.New("the scheduler says that its status is unavailable")
	case s.Stalled == nil || s.PackingMetrics == nil || s.Queue == nil:
		return target.Status{}, errors.New("the scheduler's snapshot is incomplete")
	case *s.Stalled:
		return target.Status{}, errors.New("the scheduler has stalled")
	case now.Sub(s.SnapshotAt).Abs() > maxSnapshotAge:
		return target.Status{}, fmt.Errorf("the scheduler's snapshot is stale, dated %s", s.SnapshotAt.UTC().Format(time.RFC3339))
	}
	return s.status(now)
}

func (s snapshot) status(now time.Time) (target.Status, error) {
	clusters := map[string]target.Cluster{}
	for _, m := range s.PackingMetrics {
		id := clusterID(m.ClusterLabel)
		if id == "" || !isCount(m.SchedulableNodes) || !isCount(m.AllocatedNodes) {
			return target.Status{}, fmt.Errorf("the scheduler's node counts for %.80q are missing or impossible", id)
		}
		cluster := target.Cluster{Nodes: *m.SchedulableNodes, Free: max(*m.SchedulableNodes-*m.AllocatedNodes, 0)}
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
			return target.Status{}, fmt.Errorf("the scheduler's job %.80q has an impossible node count", j.Name)
		}
		for _, id := range lists.SortedSet(j.ClusterIDs) {
			if cluster, known := clusters[clusterID(id)]; known {
				clusters[clusterID(id)] = behind(cluster, j, now)
			}
		}
	}
	return target.Status{Clusters: clusters}, nil
}

// behind returns what a waiting job leaves of a cluster.
func behind(c target.Cluster, j job, now time.Time) target.Cluster {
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
