package bump

import (
	"time"

	"github.com/nightbump/nightbump/internal/plan"
)

// worthWaiting is how near a deadline must be for an agent that is about to exit to see it through.
const worthWaiting = 15 * time.Second

// IsWaiting reports whether only a run, a person or a later time can take a bump further.
func (s Summary) IsWaiting(now time.Time) bool {
	switch s.State {
	case Working:
		return false
	case Queued:
		return s.Wait.Reason != "" && s.Wait.Reason != WaitTurn
	case Parked:
		return s.Wait.Until.IsZero() || s.Wait.Until.Sub(now) > worthWaiting
	default:
		return true
	}
}

// Unresolved returns the first pin's error if the last discovery could resolve no pin at all, and otherwise "".
func (o Overview) Unresolved() (cause string) {
	for _, pinned := range o.Pins {
		switch {
		case pinned.Error != nil && cause == "":
			cause = pinned.Key + ": " + *pinned.Error
		case pinned.Error == nil && pinned.Status != plan.Ignored && pinned.Status != plan.Custom:
			return ""
		}
	}
	return cause
}
