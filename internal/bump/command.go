package bump

import "time"

// Verb is what a person can ask for.
type Verb string

// The verbs. The first five are also comment commands.
const (
	Stop   Verb = "stop"
	Retry  Verb = "retry"
	Accept Verb = "accept"
	Sync   Verb = "sync"
	Adopt  Verb = "adopt"

	BumpNow Verb = "bump"
	Pause   Verb = "pause"
	Resume  Verb = "resume"
	Forget  Verb = "forget"
)

// Command is one thing that a person has asked for.
type Command struct {
	ID   string // the same for a repeat, which then does nothing
	Verb Verb
	By   string // a GitHub login, or the name given to the page or the command line
	Via  string // "github", "web" or "api"
	At   time.Time

	// The bump: by its pull request or, without one, by its name.
	PR     int    `json:",omitempty"`
	Family string `json:",omitempty"`

	// For BumpNow, instead of Family.
	Keys    []string `json:",omitempty"` // globs
	Image   string   `json:",omitempty"`
	Channel string   `json:",omitempty"`

	Memory string `json:",omitempty"` // for Forget: a Memory's ID, or "all"
}

// Refusal is the error of a command that does not apply.
type Refusal struct {
	NotFound bool
	Message  string
}

func (r *Refusal) Error() string { return r.Message }
