package pin

import (
	"fmt"
	"strings"
)

// CautionKind is what a Caution is about.
type CautionKind string

// The kinds of caution.
const (
	DynamoPin       CautionKind = "dynamo-pin"       // a recipe installs a fixed Dynamo into whatever image it is given
	CollidingKeys   CautionKind = "colliding-keys"   // the sweep holds points that their results cannot tell apart
	EvalOnlyKey     CautionKind = "eval-only-key"    // a key that only repeats another's points is not swept
	UnknownScenario CautionKind = "unknown-scenario" // a key has a scenario whose results are not judged
)

// Caution is what a reviewer should know of a change. It does not hold the change.
type Caution struct {
	Kind  CautionKind `json:"kind"`
	File  string      `json:"file"`
	Line  int         `json:"line"`
	Keys  []string    `json:"keys"`
	Name  string      `json:"name,omitempty"`  // the version of Dynamo, or the scenario
	Count int         `json:"count,omitempty"` // of colliding points
}

// String says what is the matter, without the place.
func (c Caution) String() string {
	keys := strings.Join(c.Keys, ", ")
	switch c.Kind {
	case DynamoPin:
		return fmt.Sprintf("%s: the recipe installs Dynamo %s, which does not move with the image", keys, c.Name)
	case CollidingKeys:
		return fmt.Sprintf("%s: the sweep measures %d of its points more than once", keys, c.Count)
	case EvalOnlyKey:
		return keys + ": it only repeats another key's points, so it is not swept and its own eval does not run"
	default:
		return fmt.Sprintf("%s: the scenario %q is unknown, so its results are not judged", keys, c.Name)
	}
}

// Fix says what to do about it.
func (c Caution) Fix() string {
	switch c.Kind {
	case DynamoPin:
		return "check that this Dynamo supports the new engine, or move it too"
	case CollidingKeys:
		return "drop the repeated points, if the reuse of the sweep is refused for duplicates"
	case EvalOnlyKey:
		return "to run its eval, dispatch the key with --evals-only"
	default:
		return "read that scenario's results yourself"
	}
}
