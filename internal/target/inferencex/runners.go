package inferencex

import (
	"maps"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/nightbump/nightbump/internal/files/yamledit"
	"github.com/nightbump/nightbump/internal/lists"
)

const clusterPrefix = "cluster:"

// runners is runners.yaml. A repository without one has no facts on any label.
type runners struct {
	file        string
	names       map[string][]string   // runner names, by label
	facts       map[string]*yaml.Node // what a node is like, by label
	described   []string              // the labels with facts, in file order
	hasClusters bool                  // the facts also say how each cluster imports images
}

func readRunners(files tree, path string) (runners, error) {
	r := runners{file: path, names: map[string][]string{}, facts: map[string]*yaml.Node{}}
	root, err := files.yaml(path)
	if absent(err) {
		return r, nil
	}
	labels := yamledit.Get(root, "labels")
	if labels == nil {
		labels = root // the oldest files are that map alone
	}
	for label, names := range yamledit.Pairs(labels) {
		for _, name := range yamledit.Items(names) {
			r.names[label.Value] = append(r.names[label.Value], yamledit.Text(name))
		}
	}
	for label, facts := range yamledit.Pairs(yamledit.Get(root, "hardware")) {
		r.describe(label.Value, facts)
	}
	for id, facts := range yamledit.Pairs(yamledit.Get(root, "clusters")) {
		r.describe(clusterPrefix+id.Value, facts)
		r.hasClusters = true
	}
	return r, err
}

func (r *runners) describe(label string, facts *yaml.Node) {
	r.facts[label] = facts
	r.described = append(r.described, label)
}

// hardwareOf returns the GPU family that a label names.
func hardwareOf(label string) string {
	family, _, _ := strings.Cut(strings.TrimPrefix(label, clusterPrefix), "-")
	return family
}

// fact returns a fact about a label's nodes, from a label of the same hardware
// where it has none of its own.
func (r runners) fact(label, name string) *yaml.Node {
	if node := yamledit.Get(r.facts[label], name); node != nil {
		return node
	}
	for _, other := range r.described {
		if hardwareOf(other) != hardwareOf(label) {
			continue
		}
		if node := yamledit.Get(r.facts[other], name); node != nil {
			return node
		}
	}
	return nil
}

// isGrace reports whether a label's GPUs sit on NVIDIA's Arm superchips.
func isGrace(label string) bool {
	return slices.Contains([]string{"gb200", "gb300", "gh200"}, hardwareOf(label))
}

func (r runners) arch(label string) string {
	switch stated := yamledit.Text(r.fact(label, "arch")); {
	case stated == "aarch64", stated == "arm64", stated == "" && isGrace(label):
		return "arm64"
	default:
		return "amd64"
	}
}

func (r runners) gpusPerNode(label string) int {
	if gpus, ok := plainValue(r.fact(label, "gpus-per-node")).(int); ok && gpus > 0 {
		return gpus
	}
	if isGrace(label) {
		return 4
	}
	return 8
}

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
			clusters[label] = lists.SortedSet(append(clusters[label], home[runner]))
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
