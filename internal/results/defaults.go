package results

import "maps"

// Preset names a set of defaults for the gate's limits on speed.
type Preset string

// The presets.
const (
	TypicalPreset    Preset = "typical"     // tight limits on medians, wide ones on single points
	EveryPointPreset Preset = "every-point" // Klaud Cold's gate: 30% of throughput and 10% of latency at each point
)

const everyPointLatencyLoss = 0.10

// Resolve returns the policy that a user means, given which keys they set. The
// preset supplies defaults. A limit on each point that a user has set is then the
// only limit on its metrics, unless they set the others too.
func (p Policy) Resolve(isSet func(key string) bool) Policy {
	setDefault := func(key string, setting *float64, value float64) {
		if !isSet(key) {
			*setting = value
		}
	}
	const off = 0
	everyPoint := p.Gate.Preset == EveryPointPreset
	if everyPoint {
		setDefault("gate.latency-loss", &p.Gate.LatencyLoss, everyPointLatencyLoss)
	}
	if everyPoint || isSet("gate.throughput-loss") {
		setDefault("gate.typical-throughput-loss", &p.Gate.TypicalThroughputLoss, off)
	}
	if everyPoint || isSet("gate.latency-loss") {
		setDefault("gate.tpot-loss", &p.Gate.TPOTLoss, off)
		setDefault("gate.typical-tpot-loss", &p.Gate.TypicalTPOTLoss, off)
		setDefault("gate.typical-latency-loss", &p.Gate.TypicalLatencyLoss, off)
	}
	if isSet("noise.latency-floor") {
		setDefault("noise.tpot-floor", &p.Noise.TPOTFloor, off)
	}
	return p
}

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
