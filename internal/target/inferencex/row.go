package inferencex

import (
	"cmp"
	"maps"
	"slices"

	"github.com/nightbump/nightbump/internal/measure"
)

// Row is one job of a matrix. It marshals as the repository's generator prints it.
type Row struct {
	fields map[string]any // never changed once set: rows share their nested values
	base   measure.Point  // all that the row's points share
	concs  []int
	e2e    bool

	configConcs []int // all that its item lists, before any filter
	recipeConcs []int // what its recipe measures instead of concs, or nil
}

// Key returns the config key that the row comes from.
func (r Row) Key() string { return r.base.Key }

// Fields returns the row as the generator's JSON object. Nested values are
// shared and must not be changed.
func (r Row) Fields() map[string]any { return maps.Clone(r.fields) }

// MarshalJSON implements json.Marshaler.
func (r Row) MarshalJSON() ([]byte, error) { return appendCanonical(nil, r.fields), nil }

// Points returns what a throughput row measures: one point per concurrency.
func (r Row) Points() []measure.Point {
	point := r.base
	if !r.e2e {
		// The later generator also hashes the resolved recipe, which only it can do.
		point.Fingerprint = hashOf(r.without("conc", "exp-name"))
	}
	fields := r.without("image", "exp-name")
	concs := r.concs
	if r.recipeConcs != nil {
		concs = r.recipeConcs
	}
	points := make([]measure.Point, len(concs))
	for i, conc := range concs {
		fields["conc"] = conc
		point.Conc, point.Hash = conc, hashOf(fields)
		point.DispatchConc = r.dispatchConc(conc)
		points[i] = point
	}
	return points
}

// dispatchConc returns a point's measure.Point.DispatchConc. The generator
// knows only the item's list, so a point outside it is asked for by another.
func (r Row) dispatchConc(conc int) int {
	switch {
	case r.recipeConcs == nil:
		return 0
	case slices.Contains(r.configConcs, conc):
		return conc
	default:
		return slices.Min(r.configConcs)
	}
}

// Eval returns what an eval row measures.
func (r Row) Eval() measure.Eval {
	suite, _ := r.fields["eval-suite"].(string)
	eval := measure.Eval{
		Identity: r.base.Identity, Key: r.base.Key, Runner: r.base.Runner, Image: r.base.Image,
		Suite: cmp.Or(suite, "gsm8k"), NodeCount: r.base.NodeCount,
	}
	eval.Conc = r.highestConc()
	return eval
}

func (r Row) highestConc() int { return slices.Max(r.concs) }

// shape is equal for rows that differ only in concurrency.
func (r Row) shape() string {
	return string(appendCanonical(nil, r.without("conc", "exp-name", "eval-conc")))
}

func (r Row) without(names ...string) map[string]any {
	fields := r.Fields()
	for _, name := range names {
		delete(fields, name)
	}
	return fields
}

// with returns a copy of the row with more fields.
func (r Row) with(fields map[string]any) Row {
	r.fields = r.Fields()
	maps.Copy(r.fields, fields)
	return r
}

// at returns a copy of the row that runs the given concurrencies. A single node
// takes exactly one.
func (r Row) at(concs ...int) Row {
	r.concs = concs
	if r.base.Multinode {
		return r.with(map[string]any{"conc": concs})
	}
	return r.with(map[string]any{"conc": concs[0]})
}
