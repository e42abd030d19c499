package bump

import (
	"github.com/nightbump/nightbump/internal/report"
	"github.com/nightbump/nightbump/internal/target/inferencex"
)

// Labels asks for labels to be put on a pull request, and others taken off.
type Labels struct {
	PR      int
	On, Off []string `json:",omitempty"`
}

// The status labels. A pull request has one of them while it is open.
const (
	LabelRunning  = "nightbump:running"
	LabelReady    = "nightbump:ready"
	LabelDecision = "nightbump:needs-decision"
)

// WithStatus adds one status label, or none for "", and takes the others off.
func (l Labels) WithStatus(status string) Labels {
	for _, label := range []string{LabelRunning, LabelReady, LabelDecision} {
		if label == status {
			l.On = append(l.On[:len(l.On):len(l.On)], label)
		} else {
			l.Off = append(l.Off[:len(l.Off):len(l.Off)], label)
		}
	}
	return l
}

// Draft makes a pull request a draft, or ready for review.
type Draft struct {
	PR    int
	Draft bool
}

// Description is what a pull request's title and body are written from.
type Description struct {
	PR   int
	Bump report.Bump
}

// Timeline is the status comment's content.
type Timeline struct {
	PR       int
	Events   []report.Event
	Separate bool // each wait is a comment of its own instead
}

// RunReport is a report to post.
type RunReport struct {
	PR     int
	Bump   report.Bump
	Report report.RunReport
}

// Outcome is an outcome to post.
type Outcome struct {
	PR      int
	Bump    report.Bump
	Outcome report.Outcome
	Earlier int // how many the pull request has had
	// PostReuse is set when the bot also gives InferenceX the reuse command.
	PostReuse bool
}

// Gap asks for the images between a key's pin and its candidate.
type Gap struct {
	Change inferencex.Change
	Key    string
	Base   string
}

// Suspects asks what the registry says of the images on both sides of a fault.
type Suspects struct {
	Culprit report.Culprit
	Key     string
	Base    string
}
