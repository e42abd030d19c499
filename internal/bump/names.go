// Package bump holds what the workflows and the activities agree on: the values
// that pass between them, the names by which a bump knows its own work, and
// the decisions that need no I/O.
package bump

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/nightbump/nightbump/internal/inferencex"
	"github.com/nightbump/nightbump/internal/report"
)

// Names that Temporal stores. Running workflows depend on them.
const (
	FleetWorkflow = "Fleet"
	SummarySignal = "summary"
	ChangedSignal = "changed"

	ClosedSignal  = "closed"  // to a bump: its pull request seems not to be open
	PermitSignal  = "permit"  // to a bump, with a Permit
	CommandSignal = "command" // to a bump, with a Command
	DetailQuery   = "detail"  // of a bump, for a Detail
)

// TaskQueue is shared by the workers of one repository.
func TaskQueue(repo string) string { return "nightbump/" + strings.ToLower(repo) }

// UrgentQueue carries what frees GPUs, so that it never waits behind slow work.
func UrgentQueue(repo string) string { return TaskQueue(repo) + "/urgent" }

// FleetID is the ID of a repository's fleet workflow.
func FleetID(repo string) string { return TaskQueue(repo) + "/fleet" }

// DiscoveryID is the ID of a repository's schedule, and of the discovery at start-up.
func DiscoveryID(repo string) string { return TaskQueue(repo) + "/discovery" }

// WorkflowID depends on the family alone, so a family never has two bumps.
func WorkflowID(repo, family string) string { return TaskQueue(repo) + "/bump/" + family }

const candidateLength = 10

// ImageOf names a key's new image, however it is spelt.
func ImageOf(move inferencex.Move) string { return move.Key + "@" + move.Digest }

// Images lists the new images of a change.
func Images(change inferencex.Change) []string {
	images := make([]string, len(change.Moves))
	for i, move := range change.Moves {
		images[i] = ImageOf(move)
	}
	return images
}

// Candidate is a short name for Images.
func Candidate(change inferencex.Change) string {
	sum := sha256.Sum256([]byte(strings.Join(Images(change), "\n") + "\n"))
	return hex.EncodeToString(sum[:])[:candidateLength]
}

// Branch names the family and the candidate, so GitHub remembers what was proposed.
func Branch(prefix string, change inferencex.Change) string {
	return prefix + change.Family + "-" + Candidate(change)
}

// IsBranchOf reports whether Branch could have given this name to a bump of the family.
func IsBranchOf(branch, prefix, family string) bool {
	candidate, found := strings.CutPrefix(branch, prefix+family+"-")
	_, err := hex.DecodeString(candidate)
	return found && err == nil && len(candidate) == candidateLength
}

// RunName is the token in the title of a bump's nth dispatched run.
func RunName(prefix string, pr int, commit string, n int) string {
	return fmt.Sprintf("%s%d-%.12s-%d", prefix, pr, commit, n)
}

// TitleHolds reports whether a run's title is that of a dispatch with this name.
func TitleHolds(title, runName string) bool { return strings.HasSuffix(title, " "+runName) }

// Signed ends a commit message with the trailer that marks it as ours.
func Signed(message string, change inferencex.Change) string {
	return strings.TrimSpace(message) + "\n\nNightbump-Candidate: " + Candidate(change) + "\n"
}

// A Marker is the invisible last line by which a text of ours is found again.
type Marker string

// StatusMarker marks the one comment that is edited in place.
const StatusMarker Marker = "status"

// EventMarker marks the nth entry of the timeline, where each is a comment.
func EventMarker(n int, kind report.EventKind) Marker {
	return Marker(fmt.Sprintf("event:%d:%s", n, kind))
}

// ReportMarker marks one part of a run's report.
func ReportMarker(r report.RunReport, part int) Marker {
	return Marker(fmt.Sprintf("report:%d:%d:%d", r.Assessment.Run.ID, r.Assessment.Run.Attempt, part))
}

// OutcomeMarker marks an outcome.
func OutcomeMarker(name report.OutcomeName) Marker { return Marker("outcome:" + string(name)) }

func (m Marker) line() string { return markerOpen + string(m) + markerClose }

// On returns text with the marker at its end.
func (m Marker) On(text string) string { return strings.TrimSpace(text) + "\n\n" + m.line() }

// Marks reports whether text ends in the marker. One that is merely quoted does not count.
func (m Marker) Marks(text string) bool {
	return strings.HasSuffix(strings.TrimSpace(text), "\n"+m.line())
}
