package sandboxtest

import (
	"testing"
	"time"
)

func TestEachPhaseHasOneOutage(t *testing.T) {
	push := Request{Service: "github", Method: "PATCH", Route: "/git/refs/heads/BRANCH"}
	open := Request{Service: "github", Method: "POST", Route: "/pulls"}
	var p phases
	for _, step := range []struct {
		what   string
		before Request
		second int64
		want   bool
	}{
		{what: "the first use", second: 0, want: true},
		{what: "a retry", second: 9, want: true},
		{what: "a later use", second: 10},
		{what: "the next phase", before: open, second: 20, want: true},
		{what: "the same landmark again", before: open, second: 31},
		{what: "a third phase", before: push, second: 40, want: true},
		{what: "a phase that begins in an outage", before: open, second: 49, want: true},
		{what: "the first use after that outage, in a later phase", before: push, second: 60},
	} {
		p.note(step.before)
		got := p.inOutage(Request{}, time.Unix(step.second, 0), func() time.Duration { return 10 * time.Second })
		if got != step.want {
			t.Errorf("%s is spoiled: %t", step.what, got)
		}
	}
}
