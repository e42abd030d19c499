package bump

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/nightbump/nightbump/internal/github"
	"github.com/nightbump/nightbump/internal/inferencex"
	"github.com/nightbump/nightbump/internal/report"
	"github.com/nightbump/nightbump/internal/results"
)

func TestBranchNamesTheCandidate(t *testing.T) {
	change := func(to, digest string) inferencex.Change {
		return inferencex.Change{Family: "m-fp8-h200-vllm", Moves: []inferencex.Move{{Key: "k", To: to, Digest: digest}}}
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
	marker := OutcomeMarker(report.Validated)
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
	own := Ownership{Branch: "b", Commits: []string{"c"}, RunNames: []string{"nightbump-7-c-1"}}
	for _, test := range []struct {
		run  github.Run
		want bool
	}{
		{github.Run{Title: "e2e Test - nightbump-7-c-1", Actor: "Bot"}, true},
		{github.Run{Title: "e2e Test - nightbump-7-c-1", Actor: "maintainer"}, false},
		{github.Run{Title: "e2e Test - nightbump-7-c-10", Actor: "bot"}, false},
		{github.Run{Title: "e2e Test - my-nightbump-7-c-1", Actor: "bot"}, false},
		{github.Run{Event: "pull_request", Branch: "b", Head: "c"}, true},
		{github.Run{Event: "pull_request", Branch: "b", Head: "theirs"}, true},
		{github.Run{Event: "pull_request", Branch: "b", Head: "c", FromFork: true}, false},
		{github.Run{Event: "pull_request", Branch: "copy", Head: "c"}, false},
		{github.Run{Event: "workflow_dispatch", Branch: "b", Head: "c"}, false},
	} {
		if got := own.Dispatched(test.run, "bot") || own.Triggered(test.run); got != test.want {
			t.Errorf("%+v is ours: %t", test.run, got)
		}
	}
}

func TestFault(t *testing.T) {
	gpu, control := []report.Failure{{Job: "agentic / c4"}}, []report.Failure{{Job: "calc-success-rate"}}
	complete, partial := results.Assessment{Measured: true, Complete: true}, results.Assessment{Measured: true}
	sweep := complete
	sweep.Run.Sweep = true
	for name, test := range map[string]struct {
		conclusion string
		failures   []report.Failure
		assessment results.Assessment
		want       report.Reason
	}{
		"green and complete":               {Success, nil, sweep, ""},
		"red sweep":                        {"failure", control, sweep, report.ReasonRunFailed},
		"red dispatch with sound GPU jobs": {"failure", control, complete, ""},
		"failed GPU job with a result":     {"failure", gpu, complete, report.ReasonRunFailed},
		"green no-op":                      {Success, nil, results.Assessment{}, report.ReasonIncomplete},
		"red dispatch lacking a point":     {"failure", nil, partial, report.ReasonIncomplete},
		"cancelled halfway":                {Cancelled, nil, partial, report.ReasonRunFailed},
		"never got going":                  {"startup_failure", nil, results.Assessment{}, report.ReasonRunFailed},
	} {
		if got := Fault(test.conclusion, test.failures, test.assessment); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestExcerpt(t *testing.T) {
	const stamp = "2026-10-27T14:56:01.1234567Z "
	log := strings.Join([]string{
		"\uFEFF" + stamp + "##[group]Run ./launch.sh",
		stamp + `echo "ERROR: only printed if it goes wrong"`,
		stamp + "##[endgroup]",
		stamp + "loading " + strings.Repeat("#", 1<<20) + " Error",
		stamp + "\x1b[31mRuntimeError: CUDA out of memory\x1b[0m",
		stamp + "RuntimeError: CUDA out of memory",
		stamp + "fatal: https://user:hunter2@host/x?sig=0123456789 with hf_0123456789abcdefghij",
		stamp + "##[error]Process completed with exit code 1.",
	}, "\r\n")
	got, err := Excerpt(strings.NewReader(log))
	want := []string{"RuntimeError: CUDA out of memory", "fatal: https://***host/x?sig=*** with ***", "Process completed with exit code 1."}
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Errorf("error %v, lines (-want +got):\n%s", err, diff)
	}
}

func FuzzExcerpt(f *testing.F) {
	f.Add("##[group]Run x\nError\n##[endgroup]\nValueError: " + strings.Repeat("界", 200))
	f.Fuzz(func(t *testing.T, log string) {
		lines, err := Excerpt(strings.NewReader(log))
		if err != nil || len(lines) > excerptLines {
			t.Fatalf("%d lines, error %v", len(lines), err)
		}
		for _, line := range lines {
			if len(line) > excerptLineBytes || !utf8.ValidString(line) || strings.Contains(line, "\n") {
				t.Fatalf("line %q", line)
			}
		}
	})
}
