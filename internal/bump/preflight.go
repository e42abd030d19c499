package bump

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nightbump/nightbump/internal/engine/preflight"
)

// PreflightRepairs returns the repair that a branch must hold, given the
// pre-flights of its bare image edit and of its head.
func PreflightRepairs(bare, head preflight.Report) []Repair {
	repair, undone := Repair{Source: FromPreflight}, head.Edits()
	for _, finding := range bare.Findings {
		if finding.Repair == nil || slices.Contains(undone, *finding.Repair) {
			continue
		}
		if !slices.Contains(repair.Edits, *finding.Repair) {
			repair.Edits = append(repair.Edits, *finding.Repair)
		}
		if !slices.Contains(repair.Files, finding.File) {
			repair.Files = append(repair.Files, finding.File)
		}
	}
	if repair.Edits == nil || len(head.Findings) == 0 && len(head.Unchecked) > len(bare.Unchecked) {
		return nil
	}
	return []Repair{repair}
}

// DescribeHolds says on one line where each hold is, and why.
func DescribeHolds(holds []preflight.Hold) string {
	texts := make([]string, len(holds))
	for i, hold := range holds {
		texts[i] = fmt.Sprintf("%s:%d: %s", hold.File, hold.Line, hold.Detail)
	}
	return strings.Join(texts, "; ")
}
