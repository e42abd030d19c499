package inferencex

import (
	"slices"

	"github.com/nightbump/nightbump/internal/files/input"
	"github.com/nightbump/nightbump/internal/measure"
	"github.com/nightbump/nightbump/internal/pin"
)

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
	return count, sortedSet(keys)
}
