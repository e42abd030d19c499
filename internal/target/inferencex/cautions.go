package inferencex

import (
	"slices"

	"github.com/nightbump/nightbump/internal/files/input"
	"github.com/nightbump/nightbump/internal/lists"
	"github.com/nightbump/nightbump/internal/measure"
	"github.com/nightbump/nightbump/internal/pin"
)

// Cautions returns what a reviewer should know of a change, before or after it is applied.
func (r *Repo) Cautions(c pin.Change) ([]pin.Caution, error) {
	cautions, err := r.dynamoCautions(c)
	if err != nil {
		return nil, err
	}
	aboutKeys := func(caution pin.Caution, keys ...string) {
		first, _ := r.Pin(keys[0])
		caution.File, caution.Line, caution.Keys = first.File, first.Line, keys
		cautions = append(cautions, caution)
	}
	sweep, err := r.Sweep(c)
	if err != nil && !input.IsError(err) { // a key that does not expand is reported as that
		return nil, err
	}
	if count, keys := collisions(sweep.Points); count > 0 {
		aboutKeys(pin.Caution{Kind: pin.CollidingKeys, Count: count}, keys...)
	}
	for _, key := range c.Unswept {
		aboutKeys(pin.Caution{Kind: pin.EvalOnlyKey}, key)
	}
	for _, e := range r.entries {
		if len(e.otherScenarios) > 0 && slices.Contains(c.Keys, e.Key) {
			aboutKeys(pin.Caution{Kind: pin.UnknownScenario, Name: e.otherScenarios[0]}, e.Key)
		}
	}
	return cautions, nil
}

// dynamoCautions has one caution for each version, with the moved keys that install it.
func (r *Repo) dynamoCautions(c pin.Change) (cautions []pin.Caution, err error) {
	for _, key := range movedKeys(c) {
		pins, err := r.DynamoPins(key)
		if err != nil {
			return nil, err
		}
		for _, p := range pins {
			i := slices.IndexFunc(cautions, func(caution pin.Caution) bool { return caution.Name == p.Version })
			if i < 0 {
				i = len(cautions)
				cautions = append(cautions, pin.Caution{Kind: pin.DynamoPin, File: p.File, Line: p.Line, Name: p.Version})
			}
			cautions[i].Keys = append(cautions[i].Keys, key)
		}
	}
	return cautions, nil
}

// EvalOnlyKeys returns the keys of a change that need no sweep, as a larger key
// measures all their points. The inferencex-e2e/ layout has such keys to get an
// eval at a low concurrency, and marks them only by a comment.
func (r *Repo) EvalOnlyKeys(c pin.Change) ([]string, error) {
	if !r.layout.e2e || len(c.Keys) < 2 {
		return nil, nil
	}
	hashes := map[string][]string{}
	for _, key := range c.Keys {
		matrix, err := r.Matrix([]string{key}, Filter{})
		if err != nil && !input.IsError(err) { // a broken key is for the sweep to report
			return nil, err
		}
		for _, p := range matrix.Selection().Points {
			hashes[key] = append(hashes[key], p.Hash)
		}
	}
	newImages := map[string]string{}
	for _, move := range c.Moves {
		newImages[move.Key] = move.To
	}
	var keys []string
	for _, key := range c.Keys {
		standsIn := func(other string) bool {
			provesItsImage := newImages[key] == "" || newImages[key] == newImages[other]
			return provesItsImage && containsAll(hashes[other], hashes[key]) && !containsAll(hashes[key], hashes[other])
		}
		if len(hashes[key]) > 0 && slices.ContainsFunc(c.Keys, standsIn) {
			keys = append(keys, key)
		}
	}
	return keys, nil
}

// collisions returns how many points are measured more than once, by the
// identity on which the repository looks for duplicates, and the keys that hold them.
func collisions(points []measure.Point) (count int, keys []string) {
	type result struct {
		measure.Identity
		runner string
	}
	holders := map[result][]string{}
	for _, p := range points {
		r := result{p.Reported(), p.Runner}
		r.Router, r.KVTransfer = "", ""
		if r.Agentic && !r.Multinode {
			r.SpecDecoding = ""
		}
		holders[r] = append(holders[r], p.Key)
	}
	for _, holding := range holders {
		if len(holding) > 1 {
			count++
			keys = append(keys, holding...)
		}
	}
	return count, lists.SortedSet(keys)
}
