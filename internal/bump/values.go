package bump

import (
	"time"

	"github.com/nightbump/nightbump/internal/config"
	"github.com/nightbump/nightbump/internal/github"
	"github.com/nightbump/nightbump/internal/inferencex"
	"github.com/nightbump/nightbump/internal/report"
	"github.com/nightbump/nightbump/internal/results"
)

// Settings are the part of the config that workflows see. A bump keeps those
// it started with. They are stored in its history, so they hold no secret.
type Settings struct {
	Repo   string
	Bot    config.Bot
	Limits config.Limits
	Timing config.Timing
	Policy results.Policy

	Preflight, Canary, Bisect bool
	RepairCommand             bool // one is configured
	DryRun                    bool
}

// SettingsOf returns what workflows may see of a config.
func SettingsOf(repo string, c config.Config, dryRun bool) Settings {
	return Settings{
		Repo: repo, Bot: c.Bot, Limits: c.Limits, Timing: c.Timing, Policy: c.Policy, DryRun: dryRun,
		Preflight: c.Repair.Preflight, Canary: c.Repair.Canary, Bisect: c.Repair.Bisect, RepairCommand: len(c.Repair.Command) > 0,
	}
}

// Proposal asks whether a change can become a pull request now.
type Proposal struct {
	Change       inferencex.Change
	BranchPrefix string
}

// Spec is all that is decided before a bump first writes to GitHub.
type Spec struct {
	report.Bump
	Contract inferencex.Contract
	Base     string // the commit of the default branch that it starts from
	Branch   string
	// EarlierPR is the last withdrawn pull request from the same branch name.
	EarlierPR int
}

// Prepared is a spec, or the reason why there is nothing to do.
type Prepared struct {
	Spec      Spec
	Published inferencex.Selection // the family's sweep on its old images
	Skip      string
}

// Edit asks for a commit. The same Edit on the same main gives the same commit.
type Edit struct {
	Spec Spec
	Date time.Time
	// The rest is set once the pull request is open.
	Pull   github.Pull
	Head   string
	Synced string // the commit of the default branch that Head holds
	Logged bool   // Head has the changelog entry
}

// Commit is the answer to an Edit.
type Commit struct {
	SHA    string
	Synced string
	// Superseded says how main has changed the family, when no commit could be made.
	Superseded string
}

// Push moves a branch to a commit.
type Push struct {
	Branch string
	To     string
	Create bool
}

// Label puts a label on a pull request, or takes it off.
type Label struct {
	PR   int
	Name string
	On   bool
}

// Draft makes a pull request a draft, or ready for review.
type Draft struct {
	PR    int
	Draft bool
}

// Target is what a bump is watching. RunID may be 0.
type Target struct {
	PR    int
	RunID int64
}

// Observation is a Target as GitHub has it.
type Observation struct {
	Pull github.Pull
	Run  github.Run
	Main string // the default branch's tip, where that is watched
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

// SweepSearch looks for the sweep of a commit.
type SweepSearch struct {
	Workflow string
	Branch   string
	Commit   string
	Synced   string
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

// Collected is what an ended run left.
type Collected struct {
	Evidence results.Evidence
	Failures []report.Failure
}

// Recheck asks how to measure again what failed the gate.
type Recheck struct {
	Commit  string
	Failing inferencex.Selection
}

// Ownership is how a bump's runs and branch are told from anyone else's.
type Ownership struct {
	PR       int
	Contract inferencex.Contract
	Branch   string
	Commits  []string
	RunNames []string
	RunIDs   []int64
	Spare    int64 // a run that must go on
	Since    time.Time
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
	// PostReuse also gives InferenceX the reuse command.
	PostReuse bool
}
