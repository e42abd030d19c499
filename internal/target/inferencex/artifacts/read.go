// Package artifacts reads InferenceX's result rows: from a run's artifacts,
// from files on disk, and from the dashboard's replies.
package artifacts

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nightbump/nightbump/internal/lists"
	"github.com/nightbump/nightbump/internal/results"
	"github.com/nightbump/nightbump/internal/results/source"
)

// maxRunRows bounds the rows of a run, because they enter workflow history.
const maxRunRows = 1500

// artifactKind is what an artifact's name says that it holds.
type artifactKind int

const (
	irrelevant artifactKind = iota
	onePoint
	allPoints
	oneEval
	allEvals
	sweepManifest
)

func kindOf(name string) artifactKind {
	switch {
	case strings.HasPrefix(name, "bmk_"):
		return onePoint
	case strings.HasPrefix(name, "results_bmk"):
		return allPoints
	case strings.HasPrefix(name, "eval_results_all"):
		return allEvals
	case strings.HasPrefix(name, "eval_server_logs_"), strings.HasPrefix(name, "eval_gpu_metrics_"):
		return irrelevant
	case strings.HasPrefix(name, "eval_"):
		return oneEval
	case strings.HasSuffix(name, "sweep-manifest"):
		return sweepManifest
	}
	return irrelevant
}

// sources drops what is irrelevant or repeats another artifact. Points come
// from each job's own upload, as the collected ones may lack AgentX; evals come
// from the collected upload, as each job's is large. Either stands in for the other.
func sources[T any](artifacts []T, name func(T) string) []T {
	present := lists.IndexBy(artifacts, func(a T) artifactKind { return kindOf(name(a)) })
	return lists.Filter(artifacts, func(a T) bool {
		switch kind := kindOf(name(a)); kind {
		case allPoints:
			return len(present[onePoint]) == 0
		case oneEval:
			return len(present[allEvals]) == 0
		default:
			return kind != irrelevant
		}
	})
}

// Read downloads and parses the artifacts that hold results, and joins them with the evidence of earlier
// attempts. It fails only when a download does: what is wrong with an artifact is part of the evidence.
func Read(artifacts []results.Artifact, earlier results.Evidence) (results.Evidence, error) {
	artifacts = sources(artifacts, func(a results.Artifact) string { return a.Name })
	slices.SortStableFunc(artifacts, func(a, b results.Artifact) int {
		return cmp.Or(strings.Compare(a.Name, b.Name), b.Created.Compare(a.Created))
	})
	var evidence results.Evidence
	rowsLeft := maxRunRows
	for _, artifact := range lists.DistinctBy(artifacts, func(a results.Artifact) string { return a.Name }) {
		upload, err := source.ReadUpload(artifact, func(u *results.Upload, files []source.File, budget *source.Allowance) error {
			return parseUpload(u, files, budget, rowsLeft)
		})
		if err != nil {
			return results.Evidence{}, fmt.Errorf("download artifact %w", err)
		}
		rowsLeft -= upload.Len()
		evidence.Uploads = append(evidence.Uploads, upload)
	}
	uploads := sources(results.Merge(earlier, evidence).Uploads, func(u results.Upload) string { return u.Name })
	// A sweep need not have a manifest, so an unreadable one counts as none.
	unreadable := func(u results.Upload) bool { return kindOf(u.Name) == sweepManifest && u.Manifest == nil }
	return results.Evidence{Uploads: slices.DeleteFunc(uploads, unreadable)}, nil
}

func parseUpload(u *results.Upload, files []source.File, budget *source.Allowance, maxRows int) (err error) {
	files = lists.Filter(files, func(f source.File) bool { return f.Is(".json") })
	if kindOf(u.Name) == sweepManifest {
		u.Manifest, err = parseManifest(files, budget)
	} else {
		u.Rows, err = parseFiles(files, budget, maxRows)
	}
	return err
}

func parseManifest(files []source.File, budget *source.Allowance) (*results.Manifest, error) {
	var root object
	for _, f := range files {
		data, err := budget.Read(f)
		if err == nil {
			err = source.EachObject(f.Name, data, func(o object) { root = o })
		}
		if err != nil {
			return nil, err
		}
	}
	if !root.has("matrix") {
		return nil, errors.New("holds no matrix")
	}
	manifest := &results.Manifest{Head: root.text("head"), RunID: root.text("run-id")}
	for _, placement := range []string{"single_node", "multi_node"} {
		buckets := root.child("matrix", placement)
		for _, bucket := range slices.Sorted(maps.Keys(buckets)) {
			rows, _ := buckets[bucket].([]any)
			for _, row := range rows {
				fields, _ := row.(map[string]any)
				manifest.Points = append(manifest.Points, object(fields).planned()...)
			}
		}
	}
	if len(manifest.Points) > maxRunRows {
		return nil, source.ErrTooLarge
	}
	return manifest, nil
}

func (o object) planned() []results.Planned {
	concs, isList := o["conc"].([]any)
	if !isList {
		concs = []any{o["conc"]}
	}
	var points []results.Planned
	for _, conc := range concs {
		points = append(points, results.Planned{
			Fingerprint: o.text("recipe-fingerprint"), Conc: object{"conc": conc}.count("conc"), Image: o.text("image"),
		})
	}
	return points
}
