package results

import (
	"errors"
	"maps"
	"slices"
	"strconv"

	"github.com/nightbump/nightbump/internal/lists"
	"github.com/nightbump/nightbump/registry"
)

// Manifest is a sweep's own record of what it set out to measure.
type Manifest struct {
	Head   string
	RunID  string
	Points []Planned
}

// Planned is one point of a manifest.
type Planned struct {
	Fingerprint string
	Conc        int
	Image       string
}

func parseManifest(files []file, budget *allowance) (*Manifest, error) {
	var root object
	for _, f := range lists.Filter(files, func(f file) bool { return f.is(".json") }) {
		data, err := budget.read(f)
		if err == nil {
			err = eachObject(f.name, data, func(o object) { root = o })
		}
		if err != nil {
			return nil, err
		}
	}
	if !root.has("matrix") {
		return nil, errors.New("holds no matrix")
	}
	manifest := &Manifest{Head: root.text("head"), RunID: root.text("run-id")}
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
		return nil, errTooLarge
	}
	return manifest, nil
}

func (o object) planned() []Planned {
	concs, isList := o["conc"].([]any)
	if !isList {
		concs = []any{o["conc"]}
	}
	var points []Planned
	for _, conc := range concs {
		points = append(points, Planned{o.text("recipe-fingerprint"), object{"conc": conc}.count("conc"), o.text("image")})
	}
	return points
}

// contradiction names the first field in which the manifest disagrees with the
// trial, or with the samples that were accepted for it.
func (m Manifest) contradiction(t Trial, accepted []Sample) string {
	switch {
	case m.Head != t.Commit:
		return "head"
	case m.RunID != strconv.FormatInt(t.Run.ID, 10):
		return "run-id"
	case len(m.Points) != len(t.Expected.Points):
		return "matrix"
	}
	left := slices.Clone(m.Points)
	for _, s := range accepted {
		i := slices.IndexFunc(left, func(p Planned) bool {
			return p.Conc == s.Conc && p.Fingerprint == s.Fingerprint && registry.SameImage(p.Image, s.Image)
		})
		if i < 0 {
			return "recipe-fingerprint"
		}
		left = slices.Delete(left, i, i+1)
	}
	return ""
}
