package workflows

import (
	"cmp"
	"slices"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/nightbump/nightbump/internal/bump"
)

// quickLooks is how often a bump looks again soon for what is not known yet,
// before it leaves that to the slow timer.
const quickLooks = 5

// review is the state of a pull request that is with people.
type review struct {
	Since    time.Time
	Main     string // the tip of the default branch that has been dealt with
	SyncHeld bool   // the timeline says that a sign-off holds the sync back
	Looks    int
}

// awaitPeople waits, for as long as it takes, for a merge, a close or a
// command, and meanwhile keeps the pull request true and mergeable.
func (b *bumpState) awaitPeople(ctx workflow.Context) error {
	tended := b.Outcome != bump.HandedOff
	target := bump.ObserveInput{Main: tended}
	if b.Trial.Permitted {
		target.RunID = b.Trial.RunID // one that it left running
	}
	seen, err := b.observe(ctx, target)
	// A run that GitHub will not show has been deleted.
	if b.Trial.Permitted && (isPermanent(err) || err == nil && (seen.Run.Ended || target.RunID == 0)) {
		b.account(ctx)
		return nil
	} else if err != nil {
		return err
	}
	if len(b.Inbox) > 0 {
		return b.obey(ctx)
	}
	settled := true
	if tended {
		if settled, err = b.tend(ctx, seen); err != nil || b.Step != reviewing {
			return err
		}
	}
	wait := bump.Wait{Reason: bump.WaitDecision, Since: b.Review.Since}
	if b.Outcome == bump.Validated {
		wait.Reason, settled = bump.WaitReview, settled && seen.Pull.Mergeable != nil && seen.Pull.Head == b.Head.SHA
	}
	if settled {
		b.Review.Looks = 0
	} else if b.Review.Looks++; b.Review.Looks <= quickLooks {
		return b.nap(ctx, bump.Awaiting, wait, target, time.Duration(b.Review.Looks)*b.Settings.Timing.Poll)
	}
	return b.sleep(ctx, bump.Awaiting, wait, target)
}

// tend holds a finished pull request to the registry and the default branch.
// An outage of either leaves it unsettled, and is no reason to give it up.
func (b *bumpState) tend(ctx workflow.Context, seen bump.Observation) (settled bool, err error) {
	err = b.holdImages(withAttempts(ctx, noRetry), bump.ReasonImageGone, bump.ReasonImageMoved)
	if isEnding(err) {
		return false, err
	}
	settled = err == nil
	if seen.Main == b.Review.Main && (!b.conflicted() || b.Review.SyncHeld || b.Outcome == bump.Regressed) {
		return settled, nil
	}
	done, err := b.upkeep(ctx, false)
	if done && b.Step == reviewing {
		b.Review.Main = seen.Main
	}
	return settled && done, err
}

func (b *bumpState) conflicted() bool {
	return b.Pull.Head == b.Head.SHA && b.Pull.Mergeable != nil && !*b.Pull.Mergeable
}

// sweeps returns those that people could run again.
func (b *bumpState) sweeps() (ids []int64) {
	for _, run := range b.Runs {
		if run.Sweep && !slices.Contains(ids, run.ID) {
			ids = append(ids, run.ID)
		}
	}
	return ids
}

// upkeep merges the default branch in where that is needed and allowed, and
// validates again if it has altered the family. It is not done while a sweep runs.
func (b *bumpState) upkeep(ctx workflow.Context, asked bool) (done bool, err error) {
	reading := ctx
	if b.Outcome != "" {
		reading = withAttempts(ctx, retryShort) // the next look tries again
	}
	wanted := asked || b.conflicted() || b.Outcome == bump.Withdrawn
	standing, err := ask(reading, do.ReadStanding, bump.ReadStandingInput{
		Spec: b.Spec, PR: b.Pull.Number, Head: b.Head, PostsReuse: b.Settings.Bot.PostReuseCommand, Wanted: wanted,
		Since: b.ownership(ctx).Since, Sweeps: b.sweeps(),
	})
	switch {
	case err != nil:
		return false, err
	case standing.Superseded != "":
		return false, &ending{Name: bump.Superseded, Reason: bump.ReasonMainChanged, Detail: standing.Superseded}
	case b.Outcome == bump.Regressed:
		return true, nil
	}
	altered := standing.Altered
	if b.Outcome == bump.Withdrawn {
		altered = cmp.Or(altered, b.Detail, b.Change.Family)
	}
	if err := b.retract(ctx, bump.ReasonMainChanged, altered); err != nil {
		return false, err
	}
	switch {
	case altered == "" && !standing.Behind && !wanted:
		return true, nil
	case standing.Sweeping:
		// Only a change to the family is worth holding the delivery for.
		return b.Outcome == "" && altered == "", nil
	case standing.SignedOffBy != "" && !asked && (b.Outcome != "" || altered == ""):
		if b.Review.SyncHeld || b.Outcome == "" {
			return true, nil
		}
		b.Review.SyncHeld = true
		return true, b.note(ctx, bump.Event{Kind: bump.EventSyncHeld, Actor: standing.SignedOffBy})
	}
	return true, b.catchUp(ctx, altered)
}

func (b *bumpState) catchUp(ctx workflow.Context, altered string) error {
	before := b.Head.SHA
	lately, err := b.sync(ctx, bump.CommitUpkeep)
	if isPermanent(err) && b.Outcome == "" && cmp.Or(altered, lately) == "" {
		return nil // the sweep stands all the same, and the review tries again
	} else if err != nil {
		return err
	}
	if altered = cmp.Or(altered, lately); altered != "" {
		if err := b.retract(ctx, bump.ReasonMainChanged, altered); err != nil {
			return err
		}
		return b.revalidate(ctx, altered)
	}
	if b.Review.SyncHeld = false; b.Head.SHA == before {
		return nil
	}
	b.Pull.Mergeable = nil
	return b.note(ctx, bump.Event{Kind: bump.EventKeptCurrent})
}

// retract takes back a validation that no longer holds, if there is a cause.
func (b *bumpState) retract(ctx workflow.Context, reason bump.Reason, cause string) error {
	if cause == "" || b.Outcome != bump.Validated {
		return nil
	}
	outcome := bump.Outcome{Name: bump.Withdrawn, Reason: reason, Detail: cause}
	if err := act(ctx, do.Retract, b.outcome(outcome)); err != nil {
		return err
	}
	b.Outcome, b.Reason, b.Detail, b.Review.Since = outcome.Name, reason, cause, workflow.Now(ctx)
	b.record(ctx, bump.Event{Kind: bump.EventEnded, Conclusion: string(outcome.Name)})
	return b.label(ctx, bump.Labels{}, bump.LabelDecision)
}

// obey carries out the oldest command, if it still applies.
func (b *bumpState) obey(ctx workflow.Context) error {
	command := b.Inbox[0]
	b.Inbox = b.Inbox[1:]
	if !b.summary(ctx, bump.Awaiting).Allows(command.Verb) {
		return nil
	}
	if err := b.note(ctx, bump.Event{Kind: bump.EventAsked, Actor: command.By, Detail: string(command.Verb)}); err != nil {
		return err
	}
	switch {
	case command.Verb == bump.Adopt:
		return b.adopt(ctx)
	case command.Verb == bump.Accept:
		return b.accept(ctx, command.By)
	case b.Outcome == bump.Regressed:
		return b.restart(ctx)
	}
	done, err := b.upkeep(ctx, true)
	if err == nil && !done {
		err = b.note(ctx, bump.Event{Kind: bump.EventSyncDeclined})
	}
	return err
}

func (b *bumpState) accept(ctx workflow.Context, by string) error {
	if b.Latest == nil {
		// The measurements went with a lost state. Reading their runs again brings them back.
		return b.restart(ctx)
	}
	b.resume()
	b.Accepted, b.AcceptedBy = slices.Concat(b.Accepted, bump.BreachedRules(*b.Latest)), by
	if err := b.label(ctx, bump.Labels{}, bump.LabelRunning); err != nil {
		return err
	}
	return b.proceed(ctx, *b.Latest)
}

func (b *bumpState) receiveCommands(ctx workflow.Context) {
	for commands := workflow.GetSignalChannel(ctx, bump.CommandSignal); ; {
		var command bump.Command
		if !commands.ReceiveAsync(&command) {
			return
		}
		// Any other was meant for a state that the bump has left.
		if command.Verb == bump.Stop || b.Step == reviewing && b.asked(command.Verb) == nil {
			b.Inbox = append(b.Inbox, command)
		}
	}
}

func (b *bumpState) asked(verb bump.Verb) *bump.Command {
	if i := slices.IndexFunc(b.Inbox, func(c bump.Command) bool { return c.Verb == verb }); i >= 0 {
		return &b.Inbox[i]
	}
	return nil
}
