package fleet

import (
	"slices"
	"time"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/measure"
	"github.com/nightbump/nightbump/internal/pin"
)

// What is kept of ended bumps. Temporal refuses a payload of 2 MB.
const (
	maxEnded      = 500
	maxEndedBytes = 512 << 10
)

// Record takes a bump's news.
func (f *Fleet) Record(summary bump.Summary, now time.Time) {
	name := summary.Change.Family
	b := f.live(name)
	if b == nil || !b.Summary.Started.Equal(summary.Started) {
		if f.outdated(summary) || b != nil && summary.Started.Before(b.Summary.Started) {
			return
		}
		if b != nil && !b.Summary.Started.IsZero() {
			f.lose(b, now) // a family never has two
			b = nil
		}
	}
	if b == nil {
		b = f.adopt(summary, now)
	}
	before := b.Summary
	f.learn(b, summary)
	summary.Lessons, summary.Failed, summary.Detail = nil, measure.Selection{}, clip(summary.Detail)
	if summary.Owners == nil {
		summary.Owners = b.Entry.Owners
	}
	if summary.PR == 0 {
		summary.PR, summary.URL = before.PR, before.URL // of one that is being recovered
	}
	b.Summary = summary
	b.Costed = b.Costed || summary.Reserve > 0 || summary.Run.Number > 0 || len(summary.Charges) > 0 || summary.Outcome != ""

	if summary.State != before.State {
		f.countTime(before.State, b.Since, now)
		b.Since = now
	}
	if summary.Run.Number != before.Run.Number {
		b.Requested = now
	}
	if !slices.Equal(summary.Change.Keys, before.Change.Keys) {
		f.dequeue(name, summary.Change.Keys)
	}
	// A bump that continues as new drops the permits that it has not read.
	unheard := b.granted() || b.refusal().Reason != "" && summary.Execution != before.Execution
	if unheard && !summary.Running && summary.State != bump.Ended {
		f.Outbox = append(f.Outbox, Signal{Family: name, Permit: new(b.Permit)})
	}
	if summary.State == bump.Ended {
		f.retire(b, now)
	}
	f.settled = f.settled && len(f.Outbox) == 0 && samePlan(before, summary)
}

// samePlan reports whether two summaries of a bump are alike in all that Plan reads.
func samePlan(a, b bump.Summary) bool {
	return (a.State == bump.Awaiting) == (b.State == bump.Awaiting) && a.Outcome == b.Outcome && a.PR == b.PR &&
		a.Smoked == b.Smoked && a.Run.Number == b.Run.Number && a.Running == b.Running && a.Reserve == b.Reserve &&
		slices.Equal(a.Change.Moves, b.Change.Moves) &&
		slices.EqualFunc(a.Charges, b.Charges, func(a, b bump.Charge) bool { return a.GPUHours == b.GPUHours })
}

// outdated reports whether a summary is of a bump that has ended, or of one before that.
func (f *Fleet) outdated(summary bump.Summary) bool {
	return !summary.Started.IsZero() && slices.ContainsFunc(f.Ended, func(e ended) bool {
		return e.Change.Family == summary.Change.Family && !summary.Started.After(e.Started)
	})
}

// adopt takes in a bump that this fleet did not start.
func (f *Fleet) adopt(summary bump.Summary, now time.Time) *live {
	var entry queued
	if q := f.queued(summary.Change.Family); q != nil {
		entry.Proposal = q.Proposal
	}
	b := f.enlist(bump.Summary{Change: summary.Change, State: bump.Working, PR: summary.PR, URL: summary.URL, Updated: now}, entry, now)
	b.Costed = true
	return b
}

// lose ends a bump whose workflow has gone without a word.
func (f *Fleet) lose(b *live, now time.Time) {
	f.countTime(b.Summary.State, b.Since, now)
	if !bump.Closes(b.Summary.Outcome) {
		b.Summary.Outcome, b.Summary.Reason, b.Summary.Detail = "", bump.ReasonError, "its workflow has stopped"
	}
	f.retire(b, now)
}

func (f *Fleet) retire(b *live, now time.Time) {
	summary := b.Summary
	f.Live = slices.DeleteFunc(f.Live, func(other *live) bool { return other == b })
	f.Charges = append(f.Charges, summary.Charges...)
	f.SpentEnded += summary.GPUHours()
	f.archive(ended{Summary: summary, facts: b.Entry.facts(), Ask: b.Entry.Ask}, now)
	if bump.Closes(summary.Outcome) {
		f.Claims = slices.DeleteFunc(f.Claims, func(c Claim) bool { return c.PR == summary.PR })
		f.Orphans = slices.DeleteFunc(f.Orphans, func(p OwnPull) bool { return p.PR == summary.PR })
	}
	switch {
	case summary.Outcome == bump.Superseded && !b.Entry.Requeued && b.Entry.Subjects != nil && !b.Entry.asked():
		b.Entry.Change = summary.Change
		f.enqueue(&queued{Proposal: b.Entry.Proposal, Since: now, Requeued: true})
	case summary.Outcome == bump.Deferred && (summary.Reason == bump.ReasonError || summary.Reason == bump.ReasonRunNeverStarted):
		// A missing permission, say, would cost every family a pull request.
		f.Halt = bump.Wait{Reason: bump.WaitUnresolved, Detail: clip(b.name() + " was deferred (" + string(summary.Reason) + "), so the queue waits for the next discovery")}
	}
}

// archive keeps an ended bump, and applies its outcome.
func (f *Fleet) archive(e ended, at time.Time) {
	f.noteOutcome(e.Change, e.Outcome, at)
	e.State, e.Updated, e.Detail = bump.Ended, at, clip(e.Detail)
	e.Wait, e.Watch, e.Run, e.Running, e.Reserve = bump.Wait{}, bump.Watch{}, bump.Request{}, false, 0
	if len(e.Charges) > 1 {
		e.Charges = []bump.Charge{{At: e.Charges[0].At, GPUHours: e.GPUHours()}}
	}
	if e.PR != 0 {
		f.Ended = slices.DeleteFunc(f.Ended, func(old ended) bool { return old.PR == e.PR })
	} else {
		// A family with nothing to do at each discovery must not crowd out the others.
		f.Ended = slices.DeleteFunc(f.Ended, func(old ended) bool { return old.PR == 0 && old.Change.Family == e.Change.Family })
	}
	i, _ := slices.BinarySearchFunc(f.Ended, at, func(old ended, at time.Time) int { return at.Compare(old.Updated) })
	f.Ended = slices.Insert(f.Ended, i, e)
	size := 0
	for i := range f.Ended {
		e := &f.Ended[i]
		const otherFields = 550
		if size += otherFields + len(e.Title) + len(e.Detail) + len(e.URL) + len(e.RunURL) + sizeOf(e.Change); i == maxEnded || size > maxEndedBytes {
			f.Ended = f.Ended[:i]
			break
		}
	}
	f.settled = false
}

// sizeOf is about how long a change is in JSON.
func sizeOf(change pin.Change) int {
	size := 50 + len(change.Family)
	for _, key := range change.Keys {
		size += 3 + len(key)
	}
	for _, move := range change.Moves {
		size += 60 + len(move.Key) + len(move.From) + len(move.To) + len(move.Digest)
	}
	return size
}

// NotStarted takes back one of Steps.Starts. The usual cause is a workflow of
// that name: one that has just sent its last summary, or one that the census
// will now find.
func (f *Fleet) NotStarted(start bump.Start, cause string, now time.Time) {
	b := f.live(start.Change.Family)
	if b == nil || !b.Summary.Started.IsZero() {
		return
	}
	f.Live = slices.DeleteFunc(f.Live, func(other *live) bool { return other == b })
	f.Census.Due, f.settled = true, false
	if start.Recover == 0 {
		entry := b.Entry
		entry.Change, entry.Resolved = start.Change, time.Time{}
		entry.Setback = bump.Wait{Reason: bump.WaitUnresolved, Detail: clip(cause), Until: now.Add(max(f.Setup.Settings.Timing.Poll, time.Second))}
		f.enqueue(&entry)
	}
}
