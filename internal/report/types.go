package report

import (
	"time"

	"github.com/nightbump/nightbump/internal/inferencex"
	"github.com/nightbump/nightbump/internal/results"
	"github.com/nightbump/nightbump/registry"
)

// Bump is what is known when a pull request opens.
type Bump struct {
	Change   inferencex.Change
	Baseline results.Baseline
	Images   []ImagePair // one per distinct move
	Smoke    inferencex.Dispatch
	Sweep    inferencex.Selection
	Files    []string // edited
}

// ImagePair is an old image and its successor. A zero Image is unknown.
type ImagePair struct {
	From, To string
	Old, New registry.Image
	OldGone  bool // the registry no longer has From
}

// CommitKind is which of a bump's commits a message is for.
type CommitKind string

// The commits.
const (
	CommitImage     CommitKind = "image"
	CommitChangelog CommitKind = "changelog"
	CommitSync      CommitKind = "sync"
)

// Stage is what a run is for.
type Stage string

// The stages.
const (
	Smoke     Stage = "smoke"
	Sweep     Stage = "sweep"
	Remeasure Stage = "remeasure"
)

// EventKind is what happened to a bump.
type EventKind string

// The events.
const (
	Opened       EventKind = "opened"
	Parked       EventKind = "parked"
	Resumed      EventKind = "resumed"
	SweepRetried EventKind = "sweep-retried" // the default branch moved, so the sweep starts again
	Ended        EventKind = "ended"
)

// Event is one entry of a bump's timeline.
type Event struct {
	At         time.Time
	Kind       EventKind
	Stage      Stage
	RunID      int64
	RunURL     string
	Conclusion string // the outcome's name, for Ended
}

// Failure is a job that did not succeed.
type Failure struct {
	Job, URL, Conclusion, Step string
	Log                        []string // a few raw lines
}

// Next is what the agent does after a report.
type Next string

// The next steps.
const (
	NextSweep     Next = "sweep"
	NextRemeasure Next = "remeasure"
	NextReview    Next = "review"
	NextDecision  Next = "decision"
	NextStop      Next = "stop"
)

// RunReport is a run that has ended.
type RunReport struct {
	Stage      Stage
	Assessment results.Assessment
	Conclusion string // GitHub's
	Passed     bool
	Failures   []Failure
	Next       Next
}

// OutcomeName is how a bump ended.
type OutcomeName string

// The outcomes.
const (
	Validated          OutcomeName = "validated"
	Regressed          OutcomeName = "regressed"
	Failed             OutcomeName = "failed"
	ClosedByMaintainer OutcomeName = "closed-by-maintainer"
	Superseded         OutcomeName = "superseded"
	Deferred           OutcomeName = "deferred" // for a cause that says nothing of the image
	HandedOff          OutcomeName = "handed-off"
)

// Reason is why a bump ended short of review.
type Reason string

// The reasons.
const (
	ReasonRunFailed       Reason = "run-failed"
	ReasonIncomplete      Reason = "incomplete"
	ReasonRunNeverStarted Reason = "run-never-started"
	ReasonRunTimedOut     Reason = "run-timed-out"
	ReasonImageMoved      Reason = "image-moved"
	ReasonImageGone       Reason = "image-gone"
	ReasonMainChanged     Reason = "main-changed" // the family's config or recipe changed on the default branch
	ReasonForeignCommit   Reason = "foreign-commit"
	ReasonError           Reason = "error" // the agent could not go on; see Outcome.Detail
)

// Outcome is the end of a bump. Failed, Deferred and Superseded are posted just
// before the pull request is closed, ClosedByMaintainer after the clean-up.
type Outcome struct {
	Name          OutcomeName
	Reason        Reason
	Detail        string
	Actor         string // who closed or pushed
	Repairs       int
	Runs          []results.Run // only those that measured something
	Final         *results.Assessment
	Reuse         string // such as "/use 123"
	Cancelled     []results.Run
	StillRunning  []results.Run
	BranchDeleted bool
}
