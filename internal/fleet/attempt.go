package fleet

import (
	"time"

	"github.com/nightbump/nightbump/internal/config"
)

// Attempt is one try of a discovery.
type Attempt struct {
	Began   time.Time
	Waited  time.Duration `json:",omitempty"` // the sum of the pauses before it
	Offered bool          `json:",omitempty"` // an earlier try has reached the fleet
}

// AttemptResult says what came of an Attempt.
type AttemptResult struct {
	Offered bool          `json:",omitempty"` // this try or an earlier one has reached the fleet
	Problem string        `json:",omitempty"` // why it saw nothing, or not everything
	Pause   time.Duration `json:",omitempty"` // before the next try; zero if there is none
}

// IsLast reports whether a fault has been waited out for timing.doubt.
func (a Attempt) IsLast(timing config.Timing) bool { return a.Waited >= timing.Doubt }

// Failed returns the result of a try that met a fault. The pauses double, from a
// sixtieth of timing.doubt up to a sixth, and never delay the next discovery.
func (a Attempt) Failed(problem string, timing config.Timing) AttemptResult {
	result := AttemptResult{Offered: a.Offered, Problem: clip(problem)}
	if !a.IsLast(timing) {
		result.Pause = min(max(a.Waited, timing.Doubt/60), timing.Doubt/6, timing.Discovery)
	}
	return result
}
