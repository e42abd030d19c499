package workflows

import (
	"slices"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/nightbump/nightbump/internal/bump"
)

// observe reads the pull request, and what else the target names. Every step
// and every wait goes through it, and so ends as soon as a person has stepped in.
func (b *bumpState) observe(ctx workflow.Context, target bump.ObserveInput) (bump.Observation, error) {
	// A hint that came before this read is answered by it.
	drain(workflow.GetSignalChannel(ctx, bump.ChangedSignal))
	target.PR = b.Pull.Number
	seen, err := ask(b.urgently(ctx), do.Observe, target)
	if err != nil {
		return seen, err
	}
	b.seen, b.Pull = seen, seen.Pull
	b.receiveCommands(ctx)
	// GitHub may show a push late, but a head that goes back has been reset.
	position, handOff := slices.Index(b.Commits, seen.Pull.Head), b.Settings.Bot.HandOffLabel
	switch stop := b.asked(bump.Stop); {
	case seen.Pull.Merged:
		return seen, &ending{Name: bump.Merged}
	case !seen.Pull.Open:
		return seen, &ending{Name: bump.ClosedByMaintainer}
	case stop != nil:
		return seen, &ending{Name: bump.ClosedByMaintainer, Reason: bump.ReasonStopped, Actor: stop.By}
	case b.Outcome == bump.HandedOff, b.Step == preparing:
		return seen, nil
	case position < b.Shown:
		return seen, &ending{Name: bump.HandedOff, Reason: bump.ReasonForeignCommit, Detail: seen.Pull.Head}
	case seen.Pull.HasLabel(handOff):
		return seen, &ending{Name: bump.HandedOff, Reason: bump.ReasonHandOffLabel, Detail: handOff}
	}
	b.Shown = position
	return seen, nil
}

// drain empties a channel of hints, and reports whether it held any.
func drain(hints workflow.ReceiveChannel) (held bool) {
	for hints.ReceiveAsync(nil) {
		held = true
	}
	return held
}

// sleep is the durable wait. The fleet's poll ends it when GitHub no longer
// shows what was seen, and a slow timer does in case that hint is lost.
func (b *bumpState) sleep(ctx workflow.Context, state bump.State, wait bump.Wait, target bump.ObserveInput) error {
	longest, now := b.Settings.Timing.Recheck, workflow.Now(ctx)
	if !wait.Until.IsZero() {
		longest = min(longest, wait.Until.Sub(now))
	}
	if b.Resent && now.Before(b.Unlisted) {
		longest = min(longest, b.Unlisted.Sub(now))
	}
	return b.nap(ctx, state, wait, target, longest)
}

func (b *bumpState) nap(ctx workflow.Context, state bump.State, wait bump.Wait, target bump.ObserveInput, longest time.Duration) error {
	summary := b.summary(ctx, state)
	if summary.Wait = wait; b.Pull.Number != 0 {
		seen := bump.Observation{Pull: b.Pull}
		if target.RunID != 0 {
			seen.Run = b.seen.Run
		}
		if target.Main {
			seen.Main = b.seen.Main
		}
		summary.Watch = bump.Watch{RunID: target.RunID, Main: target.Main, Seen: seen.Fingerprint(b.Settings.Bot)}
	}
	b.tell(ctx, summary)
	if longest <= 0 {
		return ctx.Err()
	}
	pending := func(signal string) bool { return workflow.GetSignalChannel(ctx, signal).Len() > 0 }
	woken, err := workflow.AwaitWithTimeout(ctx, longest, func() bool {
		return b.Pull.Number != 0 && pending(bump.ChangedSignal) || b.Step == queueing && pending(bump.PermitSignal) ||
			b.Step == reviewing && (len(b.Inbox) > 0 || pending(bump.CommandSignal))
	})
	if !woken {
		// The fleet may be a new one, which has not heard it.
		b.told.Execution = ""
	}
	return err
}

// pacer spaces the looks of a short wait: quick at first, as GitHub mostly
// takes seconds, and then ever wider, which keeps the history short.
type pacer struct {
	next, widest time.Duration
}

func (b *bumpState) pacer() *pacer {
	poll := b.Settings.Timing.Poll
	return &pacer{next: min(poll, 2*time.Second), widest: 15 * poll}
}

// wait ends at the deadline at the latest, unless that has passed.
func (p *pacer) wait(ctx workflow.Context, deadline time.Time) error {
	pause := p.next
	if left := deadline.Sub(workflow.Now(ctx)); left > 0 {
		pause = min(pause, left)
	}
	p.next = min(p.next*3/2, p.widest)
	return workflow.Sleep(ctx, pause)
}

// until observes and asks done, until it says so or the time is up. It always
// looks once more after the deadline, which may have passed while the agent was down.
func (b *bumpState) until(ctx workflow.Context, deadline time.Time, target bump.ObserveInput, done func(bump.Observation) (bool, error)) (bool, error) {
	for pace := b.pacer(); ; {
		late := !workflow.Now(ctx).Before(deadline)
		seen, err := b.observe(ctx, target)
		if err != nil {
			return false, err
		}
		if ok, err := done(seen); ok || late || err != nil {
			return ok, err
		}
		if err := pace.wait(ctx, deadline); err != nil {
			return false, err
		}
	}
}
