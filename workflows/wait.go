package workflows

import (
	"reflect"
	"slices"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/github"
	"github.com/nightbump/nightbump/internal/report"
)

// observe reads the pull request and a run. Every step and every wait goes
// through it, and so ends as soon as a person has closed, merged or pushed.
func (b *ledger) observe(ctx workflow.Context, runID int64) (bump.Observation, error) {
	// A hint that came before this read is answered by it.
	for hints := workflow.GetSignalChannel(ctx, bump.ChangedSignal); hints.ReceiveAsync(nil); { //nolint:revive // draining is the work
	}
	seen, err := ask(trying(ctx, tirelessly), do.Observe, bump.Target{PR: b.Pull.Number, RunID: runID})
	// GitHub may show a push late, but a head that goes back has been reset.
	position := slices.Index(b.Commits, seen.Pull.Head)
	switch {
	case err != nil:
		return seen, err
	case seen.Pull.Merged:
		return seen, &ending{Name: bump.Merged}
	case !seen.Pull.Open:
		return seen, &ending{Name: report.ClosedByMaintainer}
	case b.Outcome == "" && position < b.Shown:
		return seen, &ending{Name: report.HandedOff, Reason: report.ReasonForeignCommit, Detail: seen.Pull.Head}
	}
	b.Shown = max(b.Shown, position)
	return seen, nil
}

// sleep is the durable wait. The fleet's poll ends it when GitHub no longer
// shows what was seen, and a slow timer does in case that hint is lost.
func (b *ledger) sleep(ctx workflow.Context, state bump.State, seen bump.Observation, longest time.Duration) error {
	b.tell(ctx, state, bump.Target{PR: b.Pull.Number, RunID: seen.Run.ID}, seen.Fingerprint(b.Settings.Bot))
	hints := workflow.GetSignalChannel(ctx, bump.ChangedSignal)
	_, err := workflow.AwaitWithTimeout(ctx, min(longest, b.Settings.Timing.Recheck), func() bool { return hints.Len() > 0 })
	return err
}

// park waits for a run to end.
func (b *ledger) park(ctx workflow.Context, stage report.Stage, runID int64) (github.Run, error) {
	if !slices.Contains(b.RunIDs, runID) {
		b.RunIDs = append(b.RunIDs, runID)
	}
	deadline := workflow.Now(ctx).Add(b.Settings.Timing.Run)
	seen, err := b.observe(ctx, runID)
	if err != nil {
		return seen.Run, err
	}
	event := report.Event{Kind: report.Parked, Stage: stage, RunID: runID, RunURL: seen.Run.URL}
	if err := b.note(ctx, event); err != nil {
		return seen.Run, err
	}
	for !seen.Run.Ended {
		left := deadline.Sub(workflow.Now(ctx))
		if left <= 0 {
			return seen.Run, &ending{Name: report.Deferred, Reason: report.ReasonRunTimedOut, Detail: seen.Run.URL}
		}
		if err := b.cancelDuplicates(ctx, runID); err != nil {
			return seen.Run, err
		}
		if err := b.sleep(ctx, bump.Parked, seen, left); err != nil {
			return seen.Run, err
		}
		if seen, err = b.observe(ctx, runID); err != nil {
			return seen.Run, err
		}
	}
	b.tell(ctx, bump.Working, bump.Target{PR: b.Pull.Number}, "")
	event.Kind = report.Resumed
	return seen.Run, b.note(ctx, event)
}

// awaitPeople waits, for as long as it takes, for a merge or a close.
func (b *ledger) awaitPeople(ctx workflow.Context) error {
	for {
		seen, err := b.observe(ctx, 0)
		if err != nil {
			return err
		}
		if workflow.GetInfo(ctx).GetContinueAsNewSuggested() {
			return workflow.NewContinueAsNewError(ctx, bumpWorkflow, *b)
		}
		if err := b.sleep(ctx, bump.Awaiting, seen, b.Settings.Timing.Recheck); err != nil {
			return err
		}
	}
}

// pacer spaces the looks of a short wait: quick at first, as GitHub mostly
// takes seconds, and then ever wider, which keeps the history short.
type pacer struct {
	next, widest time.Duration
}

func (b *ledger) pacer() *pacer {
	poll := b.Settings.Timing.Poll
	return &pacer{next: min(poll, 2*time.Second), widest: 5 * poll}
}

func (p *pacer) wait(ctx workflow.Context) error {
	pause := p.next
	p.next = min(p.next*3/2, p.widest)
	return workflow.Sleep(ctx, pause)
}

// until looks at the pull request and asks done, until it says so or the time
// is up. It always looks once more after the deadline, which may have passed
// while the agent was down.
func (b *ledger) until(ctx workflow.Context, deadline time.Time, done func(github.Pull) (bool, error)) (bool, error) {
	for pace := b.pacer(); ; {
		late := !workflow.Now(ctx).Before(deadline)
		seen, err := b.observe(ctx, 0)
		if err != nil {
			return false, err
		}
		if ok, err := done(seen.Pull); ok || late || err != nil {
			return ok, err
		}
		if err := pace.wait(ctx); err != nil {
			return false, err
		}
	}
}

// note adds an entry to the timeline on the pull request.
func (b *ledger) note(ctx workflow.Context, event report.Event) error {
	event.At = workflow.Now(ctx)
	b.Timeline = append(b.Timeline, event)
	return act(ctx, do.PostTimeline, bump.Timeline{PR: b.Pull.Number, Events: b.Timeline, Separate: b.Settings.Bot.CommentEachWait})
}

// tell gives the fleet the bump's summary, if it has changed.
func (b *ledger) tell(ctx workflow.Context, state bump.State, target bump.Target, seen string) {
	summary := bump.Summary{Change: b.Change, State: state, Outcome: b.Outcome, PR: target.PR, Watch: bump.Watch{RunID: target.RunID, Seen: seen}}
	if reflect.DeepEqual(summary, b.Told) {
		return
	}
	news := summary
	news.Updated = workflow.Now(ctx)
	// Without a fleet the bump goes on by its own timer, and tells the next one.
	if err := workflow.SignalExternalWorkflow(ctx, bump.FleetID(b.Settings.Repo), "", bump.SummarySignal, news).Get(ctx, nil); err == nil {
		b.Told = summary
	}
}
