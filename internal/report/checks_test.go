package report_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/engine/launch"
	"github.com/nightbump/nightbump/internal/engine/preflight"
	"github.com/nightbump/nightbump/internal/engine/triage"
	"github.com/nightbump/nightbump/internal/github/resource"
	"github.com/nightbump/nightbump/internal/pin"
	"github.com/nightbump/nightbump/internal/report"
	"github.com/nightbump/nightbump/internal/report/markdown/markdowntest"
)

func unmeasuredBump(file string) bump.Bump {
	key := file + "#image.tag"
	edit := launch.Edit{Op: launch.Rename, Kind: launch.Flag, Name: "--old", NewName: "--new"}
	move := pin.Move{Key: key, From: "vllm/vllm-openai:v0.27.0", To: "docker.io/vllm/vllm-openai:v0.28.0", Engine: "vLLM"}
	return bump.Bump{
		ChecksOnly: true, Change: pin.Change{Family: "vllm-openai", Keys: []string{key}, Moves: []pin.Move{move}},
		Files:   []string{file},
		Repairs: []bump.Repair{{Source: bump.FromPreflight, Edits: []launch.Edit{edit}, Files: []string{file}}},
		Preflight: &preflight.Report{Findings: []preflight.Finding{
			{Kind: launch.Flag, Name: "--old", NewName: "--new", File: file, Line: 3, Status: preflight.Renamed, Repair: &edit},
			{Kind: launch.Flag, Name: "--strange", File: file, Line: 4, Status: preflight.Unknown},
		}},
	}
}

// unmeasuredTexts returns every comment, and then every title and commit, that such a bump can post.
func unmeasuredTexts(t *testing.T, b bump.Bump, checkName string) (comments, lines []string) {
	r := newRenderer(t)
	tally := bump.TallyChecks([]resource.Check{
		{Name: checkName, URL: checkName}, {Name: checkName, Conclusion: "success"}, {Name: checkName, Conclusion: "failure"},
	})
	diagnosis := triage.Diagnosis{Class: triage.Drift, Job: checkName, Lines: []string{checkName}}
	comments = []string{must(r.Body(b))(t), must(r.Refusal("accept", "login", "it does not apply"))(t)}
	var rows []report.BoardRow
	for name, reasons := range map[bump.OutcomeName][]bump.Reason{
		bump.Checked:            {""},
		bump.ChecksFailed:       {bump.ReasonChecksFailed, bump.ReasonChecksTimedOut, bump.ReasonChecksForbidden},
		bump.Withdrawn:          {bump.ReasonChecksFailed, bump.ReasonMainChanged, bump.ReasonForeignCommit},
		bump.Deferred:           {bump.ReasonError},
		bump.ClosedByMaintainer: {"", bump.ReasonStopped},
		bump.HandedOff:          {bump.ReasonForeignCommit, bump.ReasonHandOffLabel, bump.ReasonReopened, bump.ReasonBaseChanged},
		bump.Superseded: {
			bump.ReasonMainChanged, bump.ReasonMainRewritten, bump.ReasonConflict, bump.ReasonImageGone, bump.ReasonImageMoved,
		},
	} {
		for _, reason := range reasons {
			outcome := bump.Outcome{Name: name, Reason: reason, Checks: tally, Diagnosis: diagnosis}
			if name == bump.Deferred {
				outcome.Diagnosis = triage.Diagnosis{}
			}
			ended := bump.Event{Kind: bump.EventEnded, Stage: bump.Checks, Conclusion: string(name)}
			comments = append(comments, must(r.Outcome(b, outcome))(t), must(r.Status([]bump.Event{ended}))(t))
			rows = append(rows, report.BoardRow{Change: b.Change, Stage: bump.Checks, Outcome: name, Reason: reason})
		}
	}
	for _, kind := range []bump.EventKind{
		bump.EventOpened, bump.EventChecking, bump.EventRepaired, bump.EventUnrepaired, bump.EventKeptCurrent,
		bump.EventSyncHeld, bump.EventRestarted, bump.EventAsked, bump.EventRecovered, bump.EventEnded,
	} {
		timeline := []bump.Event{{Kind: bump.EventOpened, Stage: bump.Checks}, {Kind: kind, Stage: bump.Checks, Conclusion: "merged"}}
		comments = append(comments, must(r.Status(timeline))(t))
	}
	for _, reason := range []bump.WaitReason{bump.WaitChecks, bump.WaitFirstCheck, bump.WaitHeld, bump.WaitSlot, bump.WaitRest} {
		rows = append(rows, report.BoardRow{Change: b.Change, Stage: bump.Checks, Wait: bump.Wait{Reason: reason}})
	}
	_, board, err := r.Board(report.Board{Running: rows})
	comments = append(comments, must(board, err)(t))
	lines = []string{must(r.Title(b))(t)}
	for _, kind := range []bump.CommitKind{bump.CommitImage, bump.CommitRepair, bump.CommitUpkeep} {
		lines = append(lines, must(r.Commit(kind, b))(t))
	}
	return comments, lines
}

func TestAnUnmeasuredBumpNeverSpeaksOfMeasuring(t *testing.T) {
	foreign := regexp.MustCompile(`(?i)sweep|changelog|smoke|GPU|InferenceX|baseline|recipe|draft|基线|配方|草稿|门禁`)
	comments, lines := unmeasuredTexts(t, unmeasuredBump("chart/values.yaml"), "lint")
	for _, text := range append(comments, lines...) {
		if word := foreign.FindString(text); word != "" || !hasChinese(text) {
			t.Errorf("this speaks of %q, or lacks its Chinese:\n%s", word, text)
		}
	}
	if want := "[nightbump] Update vllm/vllm-openai to v0.28.0 in chart/values.yaml / "; !strings.HasPrefix(lines[0], want) {
		t.Errorf("the title is %q", lines[0])
	}
}

func TestCheckedSaysWhatIsNotKnown(t *testing.T) {
	r, b := newRenderer(t), unmeasuredBump("values.yaml")
	b.Preflight.Unchecked = []preflight.Unchecked{{Image: "engine:2", Reason: "no source"}}
	text := must(r.Outcome(b, bump.Outcome{Name: bump.Checked}))(t)
	for _, want := range []string{"Nothing was measured", "No check ran", "`--strange`", ": repaired", "**not checked**"} {
		if !strings.Contains(text, want) {
			t.Errorf("%q is missing from:\n%s", want, text)
		}
	}
}

func TestPathsAndCheckNamesStayText(t *testing.T) {
	for _, evil := range markdowntest.Hostile {
		comments, lines := unmeasuredTexts(t, unmeasuredBump(evil), evil)
		for _, text := range comments {
			if html := checkPostable(t, text); foreignTag.MatchString(html) && !strings.HasPrefix(evil, "http") {
				t.Errorf("%q became markup in:\n%s", evil, html)
			}
		}
		for _, line := range lines {
			if strings.ContainsAny(strings.ReplaceAll(line, "[nightbump]", ""), "@#<[`") {
				t.Errorf("%q is live in %q", evil, line)
			}
		}
	}
}
