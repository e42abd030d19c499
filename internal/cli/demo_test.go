package cli

import (
	"strings"
	"testing"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/pin"
	"github.com/nightbump/nightbump/internal/sandbox"
)

func TestDemoNoticesEachWrongEnd(t *testing.T) {
	right := sandbox.RightEnd{Outcome: "validated", Image: "a:good", FirstBad: "a:bad"}
	for want, spoil := range map[string]func(*bump.Detail){
		"":                   func(*bump.Detail) {},
		"before it opened":   func(d *bump.Detail) { d.Summary.PR = 0 },
		`came out "failed"`:  func(d *bump.Detail) { d.Summary.Outcome = bump.Failed },
		"ended on a:older":   func(d *bump.Detail) { d.Summary.Change.Moves[0].To = "a:older" },
		"first bad image":    func(d *bump.Detail) { d.Bump.Culprit = nil },
		"number of repairs":  func(d *bump.Detail) { d.Bump.Repairs = []bump.Repair{{}} },
		"failed, where none": func(d *bump.Detail) { d.Runs = []bump.RunRecord{{Conclusion: "cancelled", Class: "drift"}} },
	} {
		detail := bump.Detail{
			Summary: bump.Summary{PR: 1, Outcome: bump.Validated, Change: pin.Change{Moves: []pin.Move{{To: "a:good@sha256:1"}}}},
			Bump:    bump.Bump{Culprit: &bump.Culprit{FirstBad: "a:bad@sha256:2"}},
		}
		spoil(&detail)
		if got := unexpectedOutcome(right, detail); (got == "") != (want == "") || !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
