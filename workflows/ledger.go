package workflows

import (
	"reflect"
	"slices"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/github/resource"
	"github.com/nightbump/nightbump/internal/measure"
	"github.com/nightbump/nightbump/internal/results"
)

const (
	// A bump that waits for months must still fit one payload.
	maxEvents  = 100
	maxCommits = 500
)

// bumpState is a bump's whole state. The fleet fills in Start, and the rest is
// carried when the bump continues as new, which it can between any two steps.
type bumpState struct {
	bump.Start
	Step    step
	Started time.Time
	Spec    bump.Spec

	Pull    resource.Pull // as last seen
	Head    bump.Head
	Commits []string // that have been the head, oldest first
	Shown   int      // the index of the latest that GitHub has shown as the head
	Foreign bool     // a person has worked on the branch, so it is never deleted

	Trial     trial
	Runs      []bump.RunRecord
	RunIDs    []int64
	Abandoned int // runs that were stopped, whose names are spent
	Cancelled []results.Run
	Resent    bool // a run of ours that nobody awaits may turn up
	// Unlisted is the time until which a run that was asked for may yet show up.
	Unlisted time.Time
	Requests int
	Reserved []bump.Stage // the runs to come whose cost the fleet has set aside
	Charges  []bump.Charge

	Smoke     *results.Assessment // that passed
	Latest    *results.Assessment // of the last run that met the gate, which was of the stage Gated
	Gated     bump.Stage
	Doubt     *doubt
	Bisection *bisection
	Attempts  bump.Attempts
	Mended    []mended
	Lessons   []bump.Lesson
	Failed    measure.Selection
	// Accepted are the rules of the gate whose breach AcceptedBy has accepted.
	Accepted   []results.Rule
	AcceptedBy string

	Outcome  bump.OutcomeName // empty while it works
	Reason   bump.Reason
	Detail   string
	Outcomes int // posted
	Review   review
	Inbox    []bump.Command
	Timeline []bump.Event

	seen bump.Observation // the last; lost on continuing as new
	told bump.Summary     // what the fleet last heard
}

func (b *bumpState) summary(ctx workflow.Context, state bump.State) bump.Summary {
	s := bump.Summary{
		Change: b.Change, Started: b.Started, Execution: workflow.GetInfo(ctx).WorkflowExecution.RunID,
		State: state, Stage: b.Trial.Stage, Outcome: b.Outcome, Reason: b.Reason, Detail: b.Detail,
		PR: b.Pull.Number, URL: b.Pull.URL, Title: b.Spec.Title, RunURL: b.Trial.URL, Mergeable: b.Pull.Mergeable,
		Owners: b.Spec.Owners, Repairs: b.Attempts.Repairs, Smoked: b.Smoke != nil || b.Trial.Stage == bump.Sweep,
		Run: b.Trial.Request, Running: b.Trial.Permitted, Charges: slices.Clone(b.Charges), Lessons: b.Lessons, Failed: b.Failed,
	}
	if b.Latest != nil {
		s.Verdict = b.Latest.Verdict
		if trends := b.Latest.Trends; len(trends) > 0 && trends[0].Metric.IsThroughput() {
			s.Throughput = new(trends[0].Typical())
		}
	}
	if slices.Contains(b.Reserved, bump.Smoke) {
		s.Reserve += b.Spec.Smoke.Expected.GPUHours()
	}
	if slices.Contains(b.Reserved, bump.Sweep) {
		s.Reserve += b.Spec.Sweep.GPUHours()
	}
	return s
}

// tell gives the fleet a summary, if it is news.
func (b *bumpState) tell(ctx workflow.Context, summary bump.Summary) {
	if summary.Updated = b.told.Updated; same(summary, b.told) {
		return
	}
	summary.Updated = workflow.Now(ctx)
	// Without a fleet the bump goes on by its own timer, and tells the next one.
	_ = workflow.SignalExternalWorkflow(ctx, bump.FleetID(b.Settings.Repo), "", bump.SummarySignal, summary).Get(ctx, nil)
	b.told = summary
}

func (b *bumpState) tellWorking(ctx workflow.Context) { b.tell(ctx, b.summary(ctx, bump.Working)) }

func (b *bumpState) detail() (bump.Detail, error) {
	return bump.Detail{Summary: b.told, Bump: b.Spec.Bump, Timeline: b.Timeline, Runs: b.Runs, Assessment: b.Latest}, nil
}

// record adds an entry to the timeline, for the next note to show.
func (b *bumpState) record(ctx workflow.Context, event bump.Event) {
	event.At = workflow.Now(ctx)
	if last := len(b.Timeline) - 1; event.Kind == bump.EventKeptCurrent && last >= 0 && b.Timeline[last].Kind == event.Kind {
		b.Timeline = b.Timeline[:last]
	}
	b.Timeline = append(b.Timeline[max(len(b.Timeline)+1-maxEvents, 0):], event)
}

// note records an event and shows it on the pull request.
func (b *bumpState) note(ctx workflow.Context, event bump.Event) error {
	b.record(ctx, event)
	return act(ctx, do.PostTimeline, bump.TimelinePost{PR: b.Pull.Number, Events: b.Timeline, Separate: b.Settings.Bot.CommentEachWait})
}

// learn keeps a lesson for the fleet, unless it only repeats what the bump last said of that image.
func (b *bumpState) learn(ctx workflow.Context, lesson bump.Lesson) {
	standing := b.Lessons
	if lesson.Kind != bump.ClusterFault && revisableLessons.applies(ctx) {
		if lesson.Kind != bump.GoodRepair {
			lesson.Stage = b.Gated
		}
		standing = bump.SinceLastReversal(standing, lesson)
	}
	known := slices.ContainsFunc(standing, func(l bump.Lesson) bool {
		l.At = time.Time{}
		return same(l, lesson)
	})
	lesson.At = workflow.Now(ctx)
	if !known || lesson.Kind == bump.ClusterFault {
		b.Lessons = append(b.Lessons, lesson)
	}
}

// same gives one answer in whatever order it walks a map.
//
//workflowcheck:ignore
func same(a, b any) bool { return reflect.DeepEqual(a, b) }
