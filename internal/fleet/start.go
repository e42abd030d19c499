package fleet

import "github.com/nightbump/nightbump/internal/bump"

// StartQuestion asks whether a bump's permit still holds, at the moment of starting its run.
type StartQuestion struct {
	Family string
	Setup  Setup // of the worker that asks
}

// StartAnswer answers a StartQuestion. The zero value lets the run start.
type StartAnswer struct {
	Held string `json:",omitempty"` // why the bump must ask for a new permit
	// NeedsSetup is set where the fleet has yet to hear of the worker's stricter setup.
	NeedsSetup bool `json:",omitempty"`
}

// MayStart says whether a bump's permit still holds. It changes nothing.
func (f *Fleet) MayStart(question StartQuestion) StartAnswer {
	b := f.live(question.Family)
	if b == nil {
		b = &live{} // a new fleet has not found the bump yet
	}
	switch change := b.Summary.Change; {
	case f.Paused != nil:
		return StartAnswer{Held: f.Paused.By + " has paused the fleet"}
	case f.Setup.keysWait(change).Reason == bump.WaitKeys:
		return StartAnswer{Held: "its keys are no longer configured"}
	case question.Setup.isStricterThan(&f.Setup), question.Setup.keysWait(change).Reason == bump.WaitKeys:
		return StartAnswer{Held: "this worker's settings are stricter than the fleet's", NeedsSetup: true}
	case b.TakenBack != 0 && b.TakenBack == b.Summary.Run.Number:
		return StartAnswer{Held: "the limits were lowered after its permit"}
	default:
		return StartAnswer{}
	}
}
