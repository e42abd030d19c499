package bump

import (
	"time"

	"github.com/nightbump/nightbump/internal/engine/launch"
	"github.com/nightbump/nightbump/internal/engine/triage"
	"github.com/nightbump/nightbump/internal/github"
	"github.com/nightbump/nightbump/internal/report"
	"github.com/nightbump/nightbump/internal/target/inferencex"
)

// Proposal asks what a change would edit and measure.
type Proposal struct {
	Change       inferencex.Change
	BranchPrefix string
	Asked        bool // by a person, so neither an earlier close nor a block stops it
	Preflight    bool
	// Base is set by a bump that has its pull request already.
	Base string
}

// Spec is all that a bump edits and measures.
type Spec struct {
	report.Bump
	Contract inferencex.Contract
	Branch   string
	Title    string
	Owners   []string
	// EarlierPR is the last withdrawn pull request from the same branch name.
	EarlierPR int
}

// BareSpec is enough to cancel a pull request's runs and to say so.
func BareSpec(change inferencex.Change, branch string) Spec {
	return Spec{Bump: report.Bump{Change: change}, Contract: inferencex.LeastContract(), Branch: branch}
}

// Prepared is a spec, or the reason why there is nothing to do.
type Prepared struct {
	Spec      Spec
	Base      string               // the commit of the default branch that it starts from
	Published inferencex.Selection // the family's sweep on its old images
	Skip      string
}

// Head is a commit of a bump's branch.
type Head struct {
	SHA    string
	Synced string // the commit of the default branch that it holds
	Logged bool   // it has the changelog entry
	Skips  bool   `json:",omitempty"` // its message forbids a sweep
}

// Edit asks for a commit. The same Edit on the same main gives the same commit.
type Edit struct {
	Spec Spec
	Kind report.CommitKind
	Date time.Time
	Head Head        // its parent; before the first commit, only Synced is set
	Pull github.Pull // zero until it is open
	// Foreign is set when the branch holds a person's work, which our checks do not judge.
	Foreign bool
	// Restore is an earlier commit of the branch, whose files come back.
	Restore string `json:",omitempty"`
}

// Merge is what came of merging the default branch in.
type Merge struct {
	Head Head // zero when there is no commit
	Main MainChange
	// Conflict is a file that both sides have changed in one place.
	Conflict string `json:",omitempty"`
}

// MainChange is what the default branch has done to a family since a bump last held it.
type MainChange struct {
	Superseded string `json:",omitempty"` // how it has made the change void
	Altered    string `json:",omitempty"` // how it has changed what would be measured
}

// Mend asks for a commit that repairs the launch files.
type Mend struct {
	Edit
	Source    report.RepairSource
	Edits     []launch.Edit
	Diagnosis triage.Diagnosis
}

// Mended is the answer to a Mend. It has no SHA when nothing was changed.
type Mended struct {
	SHA     string
	Repair  report.Repair
	Refusal string
}

// Push moves a branch to a commit.
type Push struct {
	Branch string
	To     string
	Create bool
}

// Reading asks what a pull request's branch proposes as it stands.
type Reading struct {
	Change    inferencex.Change // as it was last known
	Pull      github.Pull
	Preflight bool
}

// Branching is a branch as GitHub has it, for a bump that cannot rely on its memory.
type Branching struct {
	Prepared
	Head Head
	Ours []string // the bot's commits, oldest first
	// Foreign is a commit that the bot did not make.
	Foreign string `json:",omitempty"`
}

// Past is what a pull request's comments and events tell of its bump.
type Past struct {
	Outcome    report.OutcomeName // the latest
	Outcomes   int
	ReopenedBy string
}

// Upkeep asks how a finished pull request stands with the default branch.
type Upkeep struct {
	Spec Spec
	PR   int
	Head Head
	// PostsReuse is set when a reuse comment under the bot's login is the bot's own.
	PostsReuse bool
	Wanted     bool      // a push is, whatever the default branch has done
	Since      time.Time // no sweep that still runs is older, but for a rerun of Sweeps
	Sweeps     []int64
}

// Standing is the answer to an Upkeep.
type Standing struct {
	MainChange
	Behind      bool   // the changelog has grown
	SignedOffBy string // whose sign-off a push would void
	Sweeping    bool   // a push would cancel a sweep
}
