package bump

import (
	"time"

	"github.com/nightbump/nightbump/internal/github"
	"github.com/nightbump/nightbump/internal/report"
	"github.com/nightbump/nightbump/internal/results"
	"github.com/nightbump/nightbump/internal/target/inferencex"
)

// Target is what a bump is watching.
type Target struct {
	PR    int
	RunID int64 `json:",omitempty"`
	Main  bool  `json:",omitempty"`
}

// Observation is a Target as GitHub has it.
type Observation struct {
	Pull github.Pull
	Run  github.Run `json:",omitzero"`
	Main string     `json:",omitempty"` // the default branch's tip, where that is watched
}

// ImageFault is a candidate that is no longer the image that was resolved.
type ImageFault struct {
	Reason report.Reason // empty when every image is as it was
	Image  string
}

// Dispatch asks for one run of the smoke workflow.
type Dispatch struct {
	Contract inferencex.Contract
	Name     string
	Commit   string
	Command  string
	Since    time.Time // no run of this name is older
}

// Dispatched is what came of a Dispatch.
type Dispatched struct {
	RunID int64 // 0 until GitHub shows the run
	// Unsent is set when it is certain that nothing was started, and trying later may work.
	Unsent bool
}

// Rerun asks for the jobs of an attempt that did not succeed to run again.
type Rerun struct {
	RunID   int64
	Attempt int
}

// SweepSearch looks for the sweep of a commit.
type SweepSearch struct {
	Workflow string
	Branch   string
	Head     Head
	Since    time.Time
	After    int64 // runs up to this ID are known
}

// SweepStart is how far a sweep has got in starting.
type SweepStart struct {
	Started   int64 // a run that has planned its jobs
	Pending   bool  // a run may yet do so
	Rejected  int64 // a run that failed before it could
	MainMoved bool
}

// Collection asks what an attempt that has ended proves.
type Collection struct {
	Run   github.Run
	Stage report.Stage
	// Trial lacks its Run, and has the Evidence of the earlier attempts.
	Trial results.Trial
}

// Collected is the answer to a Collection.
type Collected struct {
	Report   report.RunReport
	Evidence results.Evidence
	// Failing is what the first job to fail was measuring.
	Failing inferencex.Selection `json:",omitzero"`
	// Overtaken is set when another attempt began meanwhile.
	Overtaken bool `json:",omitempty"`
}

// Usage asks what a run's latest attempt has taken.
type Usage struct {
	RunID    int64
	After    int // attempts up to this one are accounted for
	Expected inferencex.Selection
}

// Recheck asks how to measure a few points and evals again, on a commit's images.
type Recheck struct {
	Commit  string
	Failing inferencex.Selection
}

// Ownership is how a bump's runs and branch are told from anyone else's.
type Ownership struct {
	PR        int
	Contract  inferencex.Contract
	Branch    string
	Commits   []string
	RunPrefix string // that the name of each of its dispatches starts with
	RunIDs    []int64
	Spare     int64 // a run that must go on
	Force     bool
	Since     time.Time
}
