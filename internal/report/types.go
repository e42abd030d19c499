package report

import (
	"time"

	"github.com/nightbump/nightbump/internal/engine/launch"
	"github.com/nightbump/nightbump/internal/engine/preflight"
	"github.com/nightbump/nightbump/internal/engine/triage"
	"github.com/nightbump/nightbump/internal/results"
	"github.com/nightbump/nightbump/internal/target/inferencex"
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

	Preflight *preflight.Report // nil when it is switched off
	Repairs   []Repair          // oldest first
	Culprit   *Culprit          // set once a bisection has ended
	AskedBy   string            // who asked for the bump, if anyone
	// Overridden is what would have held the bump, had AskedBy not asked for it.
	Overridden []preflight.Hold
}

// RepairSource is where a repair came from.
type RepairSource string

// The sources.
const (
	FromPreflight RepairSource = "preflight"
	FromMemory    RepairSource = "memory" // it worked for another family
	FromSignature RepairSource = "signature"
	FromCommand   RepairSource = "command"
)

// Repair is one commit that adapts the launch files to the new image.
type Repair struct {
	Source  RepairSource
	Edits   []launch.Edit `json:",omitempty"` // none from the command
	Files   []string
	Class   triage.Class `json:",omitempty"` // of the failure that it answers, if one does
	Summary string       `json:",omitempty"` // the command's own words
}

// Culprit is what a bisection found.
type Culprit struct {
	Candidate string // the image that the bump first proposed
	// LastGood is the pin itself when Found is false.
	LastGood, FirstBad           string
	LastGoodImage, FirstBadImage registry.Image
	Found                        bool             // a good image newer than the pin
	Between                      int              // images between the pin and the candidate
	Probes                       int              // runs that it took
	Point                        string           // the label of what was measured
	Diagnosis                    triage.Diagnosis // of the first bad image; zero for a regression
	Loss                         *results.Delta   // its worst change, for a regression
	RunURL                       string           // of the run that showed it bad; empty when another family's did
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
	CommitUpkeep    CommitKind = "upkeep" // a sync after the sweep, which must start no other
	CommitRepair    CommitKind = "repair" // the last of Bump.Repairs
	CommitProbe     CommitKind = "probe"
	CommitRetarget  CommitKind = "retarget" // to the image that a bisection settled on
)

// Stage is what a run is for.
type Stage string

// The stages.
const (
	Smoke     Stage = "smoke"
	Sweep     Stage = "sweep"
	Remeasure Stage = "remeasure"
	Retest    Stage = "retest" // the failing point alone, after a repair
	Probe     Stage = "probe"  // the failing point alone, on an older image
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

	Waiting     EventKind = "waiting"      // for Wait, before a run of Stage can start
	Preempted   EventKind = "preempted"    // the run; the scheduler's own rerun is awaited
	Rerun       EventKind = "rerun"        // of the run's failed jobs, by the bot
	Repaired    EventKind = "repaired"     // Detail is the commit
	Unrepaired  EventKind = "unrepaired"   // a repair was refused or came to nothing; Detail says why
	Probing     EventKind = "probing"      // Detail is the image
	Retargeted  EventKind = "retargeted"   // Detail is the image
	KeptCurrent EventKind = "kept-current" // the default branch was merged in after the sweep
	SyncHeld    EventKind = "sync-held"    // a push would void Actor's sign-off, so it waits to be asked
	Restarted   EventKind = "restarted"    // the family changed on the default branch; Detail says how
	Duplicate   EventKind = "duplicate"    // a second run of one dispatch was cancelled
	Asked       EventKind = "asked"        // Actor gave the command in Detail
	Recovered   EventKind = "recovered"    // the agent lost its state and took the pull request up again

	SyncDeclined EventKind = "sync-declined" // it was asked for, but a push would cancel a running sweep
)

// WaitReason is why a bump does not go on.
type WaitReason string

// What a bump with a pull request waits for. The last five also keep one in the queue.
const (
	WaitRun        WaitReason = "run"
	WaitPreemption WaitReason = "preemption" // for the scheduler's own rerun
	WaitReview     WaitReason = "review"
	WaitDecision   WaitReason = "decision"
	WaitDryRun     WaitReason = "dry-run" // its next step would be a write
	WaitTurn       WaitReason = "turn"    // the fleet has not answered yet

	WaitPaused      WaitReason = "paused"       // Detail is who paused
	WaitCluster     WaitReason = "cluster"      // Detail is the cluster, which has our runs already
	WaitCapacity    WaitReason = "capacity"     // Detail is the cluster, which people need or which has too few free nodes
	WaitClusterRest WaitReason = "cluster-rest" // Detail is the cluster, after repeated infrastructure failures
	WaitBudget      WaitReason = "budget"
)

// What else keeps a bump in the queue.
const (
	WaitSlot       WaitReason = "slot"       // the limit of active bumps
	WaitReviewers  WaitReason = "reviewers"  // the limit of pull requests awaiting people
	WaitRest       WaitReason = "rest"       // Detail is the family's last outcome
	WaitCanary     WaitReason = "canary"     // Detail is the family that tries the image first
	WaitOtherPull  WaitReason = "other-pull" // Detail is the URL of anyone's pull request that moves the pin
	WaitBadImage   WaitReason = "bad-image"  // Detail is the image
	WaitRejected   WaitReason = "rejected"   // people closed or rolled back the image in Detail
	WaitTooLarge   WaitReason = "too-large"  // for a day's budget; needs a person
	WaitHeld       WaitReason = "held"       // by the pre-flight, for what Detail says; needs a person
	WaitUnresolved WaitReason = "unresolved" // Detail is the error
)

// Wait is what a bump waits for.
type Wait struct {
	Reason WaitReason
	Detail string    `json:",omitempty"`
	Since  time.Time `json:",omitzero"`
	Until  time.Time `json:",omitzero"` // when it ends at the latest, if that is known
}

// Event is one entry of a bump's timeline.
type Event struct {
	At         time.Time
	Kind       EventKind
	Stage      Stage
	RunID      int64
	Attempt    int `json:",omitempty"`
	RunURL     string
	Conclusion string // the outcome's name, for Ended
	Wait       Wait   `json:",omitzero"` // for Waiting; Parked and Preempted set Until
	Actor      string `json:",omitempty"`
	Detail     string `json:",omitempty"`
}

// Failure is a job that did not succeed.
type Failure struct {
	Job, URL, Conclusion, Step string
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
	NextRerun     Next = "rerun"  // of the failed jobs
	NextRepair    Next = "repair" // then the failing point alone
	NextBisect    Next = "bisect"
	NextSmoke     Next = "smoke"
)

// RunReport is a run that has ended.
type RunReport struct {
	Stage      Stage
	Assessment results.Assessment
	Conclusion string // GitHub's
	Passed     bool
	Failures   []Failure
	Next       Next
	Diagnosis  triage.Diagnosis `json:",omitzero"` // of a run that failed
	GPUHours   float64          // that its jobs took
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
	// Withdrawn replaces the text of a validated outcome that no longer holds.
	Withdrawn OutcomeName = "withdrawn"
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
	ReasonHandOffLabel    Reason = "hand-off-label" // Detail is the label
	ReasonConflict        Reason = "conflict"       // Detail is a file that cannot be merged with the default branch
	ReasonStopped         Reason = "stopped"        // by Actor's command; the bot closes the pull request
	ReasonPreempted       Reason = "preempted"      // too often
	ReasonNoCapacity      Reason = "no-capacity"    // for the whole of timing.capacity
	ReasonInfrastructure  Reason = "infrastructure" // failures outlasted the retries
	ReasonReopened        Reason = "reopened"       // by Actor
	ReasonUnlabelled      Reason = "unlabelled"     // a person took off the sweep label, in Detail
	ReasonError           Reason = "error"          // the agent could not go on; see Outcome.Detail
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

	Runners    []string         // that the runs in StillRunning hold
	Diagnosis  triage.Diagnosis `json:",omitzero"` // of the failure that ended the bump
	Retries    int              // reruns after infrastructure failures
	Refusals   []string         // why repairs were not made
	AcceptedBy string           // who accepted a regression, so that the gate did not decide
	Mention    []string         // owners to notify; empty unless configured
	GPUHours   float64
}
