package bump

import (
	"strings"
	"testing"

	"github.com/nightbump/nightbump/internal/github/resource"
	"github.com/nightbump/nightbump/internal/pin"
	"github.com/nightbump/nightbump/internal/results"
)

func TestBranchNamesTheCandidate(t *testing.T) {
	change := func(to, digest string) pin.Change {
		return pin.Change{Family: "m-fp8-h200-vllm", Moves: []pin.Move{{Key: "k", To: to, Digest: digest}}}
	}
	branch := Branch("nightbump/", change("a:1", "sha256:1"))
	if branch != Branch("nightbump/", change("a:1@sha256:1", "sha256:1")) {
		t.Error("another spelling of one image is another candidate")
	}
	if branch == Branch("nightbump/", change("a:2", "sha256:2")) {
		t.Error("two images are one candidate")
	}
	if !IsBranchOf(branch, "nightbump/", "m-fp8-h200-vllm") {
		t.Errorf("%s is not known for its family's", branch)
	}
	if IsBranchOf("nightbump/m-fp8-h200-vllm-agentic-0123456789", "nightbump/", "m-fp8-h200-vllm") {
		t.Error("a longer family's branch is taken for a shorter one's")
	}
}

func TestMarkerCountsOnlyAtTheEnd(t *testing.T) {
	marker := OutcomeMarker(Validated)
	text := marker.On("done\n")
	if want := "done\n\n<!-- nightbump:outcome:validated -->"; text != want {
		t.Errorf("got %q, want %q", text, want)
	}
	for body, want := range map[string]bool{
		text: true, strings.ReplaceAll(text, "\n", "\r\n") + "\r\n": true,
		StatusMarker.On(text): false, "> " + strings.ReplaceAll(text, "\n", "\n> "): false,
	} {
		if marker.Marks(body) != want {
			t.Errorf("Marks(%q) = %t", body, !want)
		}
	}
}

func TestOwnership(t *testing.T) {
	own := Ownership{Branch: "b", Commits: []string{"c"}, RunPrefix: RunPrefix("nightbump-", 7)}
	for _, test := range []struct {
		run  resource.Run
		want bool
	}{
		{resource.Run{Title: "e2e Test - nightbump-7-c-1", Actor: "Bot"}, true},
		{resource.Run{Title: "e2e Test - nightbump-7-c-1", Actor: "maintainer"}, false},
		{resource.Run{Title: "e2e Test - nightbump-70-c-1", Actor: "bot"}, false},
		{resource.Run{Title: "e2e Test - my-nightbump-7-c-1", Actor: "bot"}, false},
		{resource.Run{Event: "pull_request", Branch: "b", Head: "c"}, true},
		{resource.Run{Event: "pull_request", Branch: "b", Head: "theirs"}, true},
		{resource.Run{Event: "pull_request", Branch: "b", Head: "c", FromFork: true}, false},
		{resource.Run{Event: "pull_request", Branch: "copy", Head: "c"}, false},
		{resource.Run{Event: "workflow_dispatch", Branch: "b", Head: "c"}, false},
	} {
		if got := own.Dispatched(test.run, "bot") || own.Triggered(test.run); got != test.want {
			t.Errorf("%+v is ours: %t", test.run, got)
		}
	}
}

func TestFault(t *testing.T) {
	gpu, control := []Failure{{Job: "agentic / c4", OnGPU: true}}, []Failure{{Job: "calc-success-rate"}}
	complete, partial := results.Assessment{Measured: true, Complete: true}, results.Assessment{Measured: true}
	sweep := complete
	sweep.Run.Sweep = true
	for name, test := range map[string]struct {
		conclusion string
		failures   []Failure
		assessment results.Assessment
		want       Reason
	}{
		"green and complete":               {resource.Success, nil, sweep, ""},
		"red sweep":                        {"failure", control, sweep, ReasonRunFailed},
		"red dispatch with sound GPU jobs": {"failure", control, complete, ""},
		"failed GPU job with a result":     {"failure", gpu, complete, ReasonRunFailed},
		"green no-op":                      {resource.Success, nil, results.Assessment{}, ReasonIncomplete},
		"red dispatch lacking a point":     {"failure", nil, partial, ReasonIncomplete},
		"cancelled halfway":                {resource.Cancelled, nil, partial, ReasonRunFailed},
		"never got going":                  {"startup_failure", nil, results.Assessment{}, ReasonRunFailed},
	} {
		if got := Fault(RunReport{Conclusion: test.conclusion, Failures: test.failures, Assessment: test.assessment}); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}
