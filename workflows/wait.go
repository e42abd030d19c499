package workflows

import (
	"slices"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/nightbump/nightbump/internal/bump"
)

// observe reads the pull request, and what else is watched. Every step and every
// wait goes through it, and so ends as soon as a person has stepped in.
func (b *bumpState) observe(ctx workflow.Context, watched bump.ObserveInput) (bump.Observation, error) {
	// This read answers every hint that came before it.
	drain(workflow.GetSignalChannel(ctx, bump.ChangedSignal))
	watched.PR = b.Pull.Number
	seen, err := ask(b.onUrgentQueue(ctx), do.Observe, watched)
	if err != nil {
		return seen, err
	}
	b.lastSeen, b.Pull = seen, seen.Pull
	b.receiveCommands(ctx)
	position := slices.Index(b.Commits, seen.Pull.Head)
	switch stop := b.pendingCommand(bump.Stop); {
	case seen.Pull.Merged:
		return seen, &ending{Name: bump.Merged}
	case !seen.Pull.Open:
		return seen, &ending{Name: bump.ClosedByMaintainer}
	case stop != nil:
		return seen, &ending{Name: bump.ClosedByMaintainer, Reason: bump.ReasonStopped, Actor: stop.By}
	case b.Outcome == bump.HandedOff, b.Step == bump.StepPreparing:
		return seen, nil
	case position < b.SeenHead: // GitHub may show our push late, but never an older head again
		return seen, &ending{Name: bump.HandedOff, Reason: bump.ReasonForeignCommit, Detail: seen.Pull.Head}
	case seen.BaseChanged:
		return seen, &ending{Name: bump.HandedOff, Reason: bump.ReasonBaseChanged, Detail: seen.Pull.Base}
	case seen.Pull.HasLabel(b.Settings.Bot.HandOffLabel):
		return seen, &ending{Name: bump.HandedOff, Reason: bump.ReasonHandOffLabel, Detail: b.Settings.Bot.HandOffLabel}
	}
	b.SeenHead = position
	return seen, nil
}

// drain empties a channel of hints, and reports whether it held any.
func drain(hints workflow.ReceiveChannel) (held bool) {
	for hints.ReceiveAsync(nil) {
		held = true
	}
	return held
}

// wait is the durable wait. The fleet's poll ends it when GitHub no longer shows
// what the bump last saw. In case that hint is lost, timing.recheck ends it too.
func (b *bumpState) wait(ctx workflow.Context, state bump.State, reason bump.Wait, watched bump.ObserveInput) error {
	longest, now := b.Settings.Timing.Recheck, workflow.Now(ctx)
	if !reason.Until.IsZero() {
		longest = min(longest, reason.Until.Sub(now))
	}
	if b.MayHaveDuplicate && now.Before(b.AppearDeadline) {
		longest = min(longest, b.AppearDeadline.Sub(now))
	}
	return b.waitAtMost(ctx, longest, state, reason, watched)
}

func (b *bumpState) waitAtMost(ctx workflow.Context, longest time.Duration, state bump.State, reason bump.Wait, watched bump.ObserveInput) error {
	b.flushOutbox(ctx)
	for _, due := range []time.Time{b.nextDue(), b.Review.syncDue()} {
		if !due.IsZero() {
			longest = min(longest, max(due.Sub(workflow.Now(ctx)), b.Settings.Timing.Poll))
		}
	}
	summary := b.summary(ctx, state)
	summary.Wait = reason
	if b.Pull.Number != 0 {
		summary.Watch = b.watch(watched)
	}
	b.tellFleet(ctx, summary)
	if longest <= 0 {
		return ctx.Err()
	}
	pending := func(signal string) bool { return workflow.GetSignalChannel(ctx, signal).Len() > 0 }
	woken, err := workflow.AwaitWithTimeout(ctx, longest, func() bool {
		return b.Pull.Number != 0 && pending(bump.ChangedSignal) ||
			b.Step == bump.StepQueueing && pending(bump.PermitSignal) ||
			b.Step == bump.StepReviewing && (len(b.Inbox) > 0 || pending(bump.CommandSignal))
	})
	if !woken {
		// The fleet may be a new one, so the next summary must count as news.
		b.lastSent.Execution = ""
	}
	return err
}

// watch tells the fleet's poll what the bump last saw of what it watches.
func (b *bumpState) watch(watched bump.ObserveInput) bump.Watch {
	seen := bump.Observation{Pull: b.Pull}
	if watched.RunID != 0 {
		seen.Run = b.lastSeen.Run
	}
	if watched.Main {
		seen.Main = b.lastSeen.Main
	}
	if watched.Checks {
		seen.Checks = b.lastSeen.Checks
	}
	watch := bump.Watch{RunID: watched.RunID, Main: watched.Main, HandOffLabel: b.Settings.Bot.HandOffLabel}
	watch.Checks = watched.Checks
	watch.Seen = seen.Fingerprint(watch.HandOffLabel)
	if !b.isFormat1() {
		watch.Base = b.Pull.Base
	}
	return watch
}

// backoff spaces the reads of a short wait: quickly at first, as GitHub mostly
// takes seconds, and then ever wider, which keeps the history short.
type backoff struct {
	next, widest time.Duration
}

func (b *bumpState) newBackoff() *backoff {
	poll := b.Settings.Timing.Poll
	return &backoff{next: min(poll, 2*time.Second), widest: 15 * poll}
}

// sleep ends at the deadline at the latest, unless that has passed.
func (p *backoff) sleep(ctx workflow.Context, deadline time.Time) error {
	pause := p.next
	if left := deadline.Sub(workflow.Now(ctx)); left > 0 {
		pause = min(pause, left)
	}
	p.next = min(p.next*3/2, p.widest)
	return workflow.Sleep(ctx, pause)
}

// runDeadline is when a run that began now would have taken too long.
func (b *bumpState) runDeadline(ctx workflow.Context) time.Time {
	return workflow.Now(ctx).Add(b.Settings.Timing.Run)
}

// pollUntil observes until done says so or the time is up. It always reads once
// more after the deadline, which may have passed while the agent was down.
func (b *bumpState) pollUntil(ctx workflow.Context, deadline time.Time, watched bump.ObserveInput, done func(bump.Observation) (bool, error)) (bool, error) {
	for pause := b.newBackoff(); ; {
		late := !workflow.Now(ctx).Before(deadline)
		seen, err := b.observe(ctx, watched)
		if err != nil {
			return false, err
		}
		if ok, err := done(seen); ok || late || err != nil {
			return ok, err
		}
		b.flushOutbox(ctx)
		if err := pause.sleep(ctx, deadline); err != nil {
			return false, err
		}
	}
}
