package inferencex

import (
	"slices"

	"github.com/nightbump/nightbump/internal/files/input"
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
