package report

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/nightbump/nightbump/internal/markdown"
	"github.com/nightbump/nightbump/internal/results"
)

// maxFailures is how many failed jobs a report details. Fail-fast makes the rest alike.
const maxFailures = 5

type runView struct {
	Link    string // the id, linked
	Attempt string // "Run 1 / attempt 2", linked
	Commit  string
	Ended   string
}

func newRunView(run results.Run) runView {
	id := strconv.FormatInt(run.ID, 10)
	return runView{
		Link:    markdown.Link(id, run.URL),
		Attempt: markdown.Link(fmt.Sprintf("Run %s / attempt %d", id, max(run.Attempt, 1)), run.URL),
		Commit:  markdown.Code(fmt.Sprintf("%.12s", run.Commit)),
		Ended:   moment(run.Ended),
	}
}

func newRunViews(runs []results.Run) []runView { return mapped(runs, newRunView) }

type reportView struct {
	Bump bumpView
	resultsView
	BaselineDates []string
	Stage         Stage
	Run           runView
	Conclusion    string
	Passed        bool
	Failures      []failureView
	MoreFailures  int
	Next          Next
}

type failureView struct{ Job, Conclusion, Step, Log string }

func newReportView(bot string, b Bump, rr RunReport) reportView {
	v := reportView{
		Bump: newBumpView(bot, b), resultsView: newResultsView(rr.Assessment, b.Sweep.Points),
		BaselineDates: newBaselineView(b).Dates,
		Stage:         rr.Stage, Run: newRunView(rr.Assessment.Run), Conclusion: markdown.Word(rr.Conclusion), Passed: rr.Passed, Next: rr.Next,
		MoreFailures: max(len(rr.Failures)-maxFailures, 0),
	}
	for _, f := range rr.Failures[:len(rr.Failures)-v.MoreFailures] {
		v.Failures = append(v.Failures, failureView{
			markdown.Link(markdown.Code(f.Job), f.URL), markdown.Word(f.Conclusion), markdown.Code(f.Step), markdown.Block(f.Log),
		})
	}
	return v
}

// Answer names the phrase that answers "should I merge this?".
func (v reportView) Answer() string {
	switch {
	case v.Next == NextReview && v.Stage == Remeasure:
		return "retested"
	case v.Next == NextReview && (v.Verdict == results.Regressed || v.Verdict == results.Mixed):
		return "weigh"
	case v.Next == NextReview:
		return "ready"
	case v.Next == NextSweep:
		return "promising"
	case v.Next == NextRemeasure:
		return "suspect"
	case v.Next == NextDecision:
		return "gated"
	case len(v.Failures) > 0:
		return "run-failed"
	case !v.Measured:
		return "empty"
	case !v.Complete:
		return "incomplete"
	case !v.GatePassed:
		return "gated"
	case !v.Passed:
		return "run-failed"
	}
	return "passed"
}

type waitView struct {
	Reason        WaitReason
	Detail, Until string
}

func newWaitView(w Wait) waitView {
	v := waitView{Reason: w.Reason, Detail: markdown.Code(shortHashes(digestSuffix.ReplaceAllString(w.Detail, ""))), Until: moment(w.Until)}
	if w.Reason == WaitOtherPull {
		v.Detail = markdown.Link(v.Detail, w.Detail)
	}
	return v
}

type eventView struct {
	Time       string
	Kind       EventKind
	Stage      Stage
	Run        string
	Conclusion string
}

func newEventView(e Event) eventView {
	v := eventView{Time: moment(e.At), Kind: e.Kind, Stage: e.Stage, Conclusion: markdown.Word(e.Conclusion)}
	if e.RunID != 0 {
		v.Run = markdown.Link(strconv.FormatInt(e.RunID, 10), e.RunURL)
	}
	return v
}

type statusView struct {
	Now      eventView
	Timeline []eventView
	Earlier  int // entries left out for room
}

// maxTimeline keeps the status to one comment, however long a bump lives.
const maxTimeline = 60

func newStatusView(timeline []Event) statusView {
	v := statusView{Now: eventView{Kind: Opened}, Earlier: max(len(timeline)-maxTimeline, 0)}
	if v.Timeline = mapped(timeline[v.Earlier:], newEventView); len(v.Timeline) > 0 {
		v.Now = v.Timeline[len(v.Timeline)-1]
	}
	return v
}

type outcomeView struct {
	Bump                          bumpView
	Name                          OutcomeName
	Reason                        Reason
	Detail, Actor, Reuse          string
	Repairs                       int
	Runs, Cancelled, StillRunning []runView
	Final                         *resultsView
	Swept, BranchDeleted          bool
}

var reuseCommand = regexp.MustCompile(`^/[a-z-]+( \d+)?$`)

func newOutcomeView(bot string, b Bump, o Outcome) outcomeView {
	v := outcomeView{
		Bump: newBumpView(bot, b), Name: o.Name, Reason: o.Reason, Detail: markdown.Code(o.Detail), Actor: markdown.Code(o.Actor),
		Repairs: o.Repairs, BranchDeleted: o.BranchDeleted, Reuse: markdown.Code(o.Reuse),
		Swept: slices.ContainsFunc(o.Runs, func(run results.Run) bool { return run.Sweep }),
		Runs:  newRunViews(o.Runs), Cancelled: newRunViews(o.Cancelled), StillRunning: newRunViews(o.StillRunning),
	}
	// The command must survive being copied. Within a span it is no line of its own.
	if reuseCommand.MatchString(o.Reuse) {
		v.Reuse = "`" + o.Reuse + "`"
	}
	if o.Final != nil {
		final := newResultsView(*o.Final, b.Sweep.Points)
		v.Final = &final
	}
	return v
}
