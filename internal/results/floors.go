package results

import "maps"

// WithRepositoryFloors returns the policy with a repository's own eval floors in
// place of the default ones. A floor that was set to another value than its
// default stays. Nil floors change nothing.
func (p Policy) WithRepositoryFloors(floors map[string]float64) Policy {
	if floors == nil {
		return p
	}
	defaults := DefaultPolicy().Gate
	merged := maps.Clone(floors)
	if p.Gate.EvalFloor != defaults.EvalFloor {
		// That setting is for the tasks that have no floor of their own by default.
		maps.DeleteFunc(merged, func(name string, _ float64) bool {
			_, hasDefault := defaults.EvalFloors[name]
			return !hasDefault
		})
	}
	configured := maps.Clone(p.Gate.EvalFloors)
	maps.DeleteFunc(configured, func(name string, floor float64) bool {
		usual, hasDefault := defaults.EvalFloors[name]
		return hasDefault && floor == usual
	})
	maps.Copy(merged, configured)
	p.Gate.EvalFloors = merged
	return p
}
