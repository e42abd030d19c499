package inferencex

import (
	"maps"
	"slices"
	"strings"
)

// Clusters returns the clusters that a job can land on, for each runner label
// that runners.yaml or a key names.
func (r *Repo) Clusters() map[string][]string {
	var ids []string
	home := map[string]string{} // by runner
	for _, label := range slices.Sorted(maps.Keys(r.runners.names)) {
		if id, ok := strings.CutPrefix(label, clusterPrefix); ok {
			ids = append(ids, id)
			for _, runner := range r.runners.names[label] {
				home[runner] = id
			}
		}
	}
	// A runner that no cluster lists is known by its name, as b200-dgxc-slurm_7 is of b200-dgxc.
	named := func(name string) string {
		stem, _, _ := strings.Cut(name, "_")
		for _, id := range slices.Backward(ids) {
			if strings.HasPrefix(stem+"-", id+"-") {
				return id
			}
		}
		return stem
	}
	clusters := map[string][]string{}
	for label, runners := range r.runners.names {
		for _, runner := range runners {
			if home[runner] == "" {
				home[runner] = named(runner)
			}
			clusters[label] = sortedSet(append(clusters[label], home[runner]))
		}
	}
	for _, id := range ids {
		clusters[clusterPrefix+id] = []string{id}
	}
	for _, e := range r.entries {
		if id, exact := strings.CutPrefix(e.Runner, clusterPrefix); exact {
			clusters[e.Runner] = []string{id}
		} else if clusters[e.Runner] == nil && e.Runner != "" {
			clusters[e.Runner] = []string{named(e.Runner)}
		}
	}
	return clusters
}

// IsMasterConfig reports whether a path is that of a master config, in any layout.
func IsMasterConfig(path string) bool {
	return strings.HasSuffix(path, "-master.yaml") &&
		slices.ContainsFunc(layouts, func(l layout) bool { return strings.HasPrefix(path, l.configs+"/") })
}
