package fleet

import (
	"slices"
	"strings"
	"time"

	"github.com/nightbump/nightbump/internal/bump"
)

const (
	clusterPrefix = "cluster:"
	// maxReadingAge turns away a reading that waited out the agent's absence.
	maxReadingAge = 2 * time.Minute
)

// Capacity is one reading of the scheduler. Bad or stale data gives one with no cluster.
type Capacity struct {
	At time.Time
	// Free is the nodes that we may take on each cluster: none where people's jobs wait.
	Free map[string]int
}

// reading is the last Capacity, less the nodes of the runs permitted since.
type reading struct {
	Capacity
	// received is when a plan first saw the reading, as the workflow may be busy when it arrives.
	received time.Time
	unseen   bool
}

// Need is the free nodes that a bump or a run waits for.
type Need struct {
	Labels [][]string // for each runner label, the names that the scheduler may know it by
	Nodes  int
	Short  string // the cluster that lacked it
}

// Short returns a cluster that has no room for a need, or "". A broad label's
// job may land on any cluster that the scheduler has of it, so all must have room.
func (c Capacity) Short(need Need) string {
	for _, names := range need.Labels {
		known := false
		for _, name := range names {
			free, listed := c.Free[name]
			if listed && free < max(need.Nodes, 1) {
				return name
			}
			known = known || listed
		}
		if !known {
			return names[0]
		}
	}
	return ""
}

// SetCapacity takes a reading that the watch has sent.
func (f *Fleet) SetCapacity(capacity Capacity, now time.Time) {
	if now.Sub(capacity.At) > maxReadingAge {
		capacity.Free = nil
	}
	f.capacity = reading{Capacity: capacity, unseen: true}
	f.planIsCurrent = false
}

// CapacityRead takes the answer to Steps.ReadCapacity.
func (f *Fleet) CapacityRead(capacity Capacity, now time.Time) {
	f.readingCapacity = false
	f.SetCapacity(capacity, now)
}

// clusterName returns a runner label as the scheduler names a cluster.
func clusterName(label string) string { return strings.TrimPrefix(label, clusterPrefix) }

// clusters returns the clusters that jobs with these runner labels can land on.
func (f *Fleet) clusters(labels []string) (clusters []string) {
	for _, label := range labels {
		reached := f.Setup.Clusters[label]
		if reached == nil && label != "" {
			reached = []string{clusterName(label)}
		}
		for _, cluster := range reached {
			clusters = addOnce(clusters, cluster)
		}
	}
	return clusters
}

// capacityWait returns a wait unless a fresh reading of the scheduler has room for a run.
// A cluster that was short stays short until the watch sends another reading.
func (p *planner) capacityWait(labels []string, nodes int, earlier bump.Wait) bump.Wait {
	if !p.fleet.Setup.Scheduler {
		return bump.Wait{}
	}
	need := Need{Nodes: nodes}
	for _, label := range labels {
		need.Labels = append(need.Labels, addOnce(p.fleet.clusters([]string{label}), clusterName(label)))
	}
	maxAge := min(p.fleet.Setup.Settings.Timing.Poll, time.Minute)
	switch {
	case !p.fleet.capacity.received.IsZero() && p.now.Sub(p.fleet.capacity.received) <= maxAge:
		need.Short = p.fleet.capacity.Short(need)
		if need.Short == "" {
			return bump.Wait{}
		}
	case earlier.Reason == bump.WaitCapacity:
		need.Short = earlier.Detail
	default:
		p.steps.ReadCapacity = p.steps.ReadCapacity || !p.fleet.readingCapacity
		p.fleet.readingCapacity = true
		return bump.Wait{Reason: bump.WaitTurn}
	}
	same := func(other Need) bool {
		return other.Nodes == need.Nodes && other.Short == need.Short &&
			slices.EqualFunc(other.Labels, need.Labels, slices.Equal)
	}
	if !slices.ContainsFunc(p.fleet.needs, same) {
		p.fleet.needs = append(p.fleet.needs, need)
	}
	return bump.Wait{Reason: bump.WaitCapacity, Detail: need.Short}
}

// takeNodes keeps two runs from being permitted on the same free nodes.
func (f *Fleet) takeNodes(clusters []string, nodes int) {
	for _, cluster := range clusters {
		if _, listed := f.capacity.Free[cluster]; listed {
			f.capacity.Free[cluster] -= max(nodes, 1)
		}
	}
}
