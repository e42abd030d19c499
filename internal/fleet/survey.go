package fleet

import (
	"cmp"
	"slices"
	"time"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/pin"
)

// How far back closed pull requests are read.
const (
	firstRecall = 90 * day
	laterRecall = 7 * day // before the last one
)

// chore is a read that the fleet repeats, to hold its state to the world.
type chore struct {
	Due     bool      `json:",omitempty"`
	Done    time.Time `json:",omitzero"` // when the last that succeeded began
	Failure string    `json:",omitempty"`
	Retry   time.Time `json:",omitzero"`
	running bool
}

// Roll asks which bump workflows run.
type Roll struct {
	At    time.Time
	Names []string // that the fleet believes to
}

// Census answers a Roll.
type Census struct {
	Stopped []string       `json:",omitempty"`
	Unknown []bump.Summary `json:",omitempty"` // of those that run and are not on it
}

// RecallQuery asks for our open pull requests, and those closed since a time.
type RecallQuery struct{ At, Since time.Time }

// Recollection answers a RecallQuery.
type Recollection struct {
	Pulls  []OwnPull `json:",omitempty"` // the open ones, then the latest closed first
	Claims []Claim   `json:",omitempty"`
}

// OwnPull is a pull request of ours as GitHub has it.
type OwnPull struct {
	PR      int
	URL     string
	Title   string `json:",omitempty"`
	Change  pin.Change
	Closed  time.Time        `json:",omitzero"`  // zero while it is open
	Outcome bump.OutcomeName `json:",omitempty"` // one that Closes
}

// Add appends a pull request, unless that would make the answer too large for Temporal.
func (r *Recollection) Add(pull OwnPull) bool {
	size := 0
	for _, p := range r.Pulls {
		size += 200 + len(p.Title) + sizeOf(p.Change)
	}
	if size > 1<<20 {
		return false
	}
	r.Pulls = append(r.Pulls, pull)
	return true
}

// Claim is an open pull request, anyone's, that moves a key's pin.
type Claim struct {
	Key string
	PR  int
	URL string
}

// SetClaims takes all the claims that there are.
func (f *Fleet) SetClaims(claims []Claim) {
	f.Claims, f.settled = claims, false
}

func (p *pass) begin(c *chore) bool {
	if p.wakeAt(c.Retry); !c.Due || c.running || p.now.Before(c.Retry) {
		return false
	}
	c.running = true
	return true
}

// finish ends a chore. One that fell due again meanwhile counts as done, or
// discoveries in quick succession could keep the queue shut.
func (f *Fleet) finish(c *chore, began time.Time, failure string, now time.Time) {
	if f.settled = false; failure == "" {
		*c = chore{Done: began}
	} else {
		*c = chore{Due: true, Done: c.Done, Failure: clip(failure), Retry: now.Add(f.retryAfter())}
	}
}

func (p *pass) survey() {
	if p.Discovered.IsZero() {
		return
	}
	if len(p.Live) > 0 {
		// A workflow that is terminated says nothing.
		next := p.Census.Done.Add(max(p.Setup.Settings.Timing.Recheck, time.Minute))
		p.Census.Due = p.Census.Due || !p.now.Before(next)
		p.wakeAt(next)
	}
	if p.begin(&p.Census) {
		p.steps.Census = &Roll{At: p.now}
		for _, b := range p.Live {
			p.steps.Census.Names = append(p.steps.Census.Names, b.name())
		}
	}
	if p.begin(&p.Recall) {
		p.steps.Recall = &RecallQuery{At: p.now, Since: p.now.Add(-firstRecall)}
		if recent := p.Recall.Done.Add(-laterRecall); recent.After(p.steps.Recall.Since) {
			p.steps.Recall.Since = recent
		}
	}
}

// unsurveyed holds the queue until it is known which families have a bump or a pull request.
func (f *Fleet) unsurveyed() bump.Wait {
	switch {
	case !f.Recall.Due && !f.Recall.Done.IsZero() && !f.Census.Done.IsZero():
		return bump.Wait{}
	case f.Recall.Failure != "" || f.Census.Failure != "":
		return bump.Wait{Reason: bump.WaitUnresolved, Detail: cmp.Or(f.Recall.Failure, f.Census.Failure)}
	default:
		return bump.Wait{Reason: bump.WaitTurn}
	}
}

// Unreachable notes that a signal found no bump.
func (f *Fleet) Unreachable() { f.Census.Due, f.settled = true, false }

// Counted takes the answer to Steps.Census, or why there is none.
func (f *Fleet) Counted(roll Roll, census Census, failure string, now time.Time) {
	f.finish(&f.Census, roll.At, failure, now)
	for _, name := range census.Stopped {
		if b := f.live(name); b != nil && !b.Admitted.After(roll.At) {
			f.lose(b, now)
		}
	}
	for _, summary := range census.Unknown {
		name := summary.Change.Family
		endedSince := slices.ContainsFunc(f.Ended, func(e ended) bool { return e.Change.Family == name && !e.Updated.Before(roll.At) })
		if f.live(name) == nil && summary.State != bump.Ended && !endedSince {
			f.Record(summary, now)
		}
	}
}

// Recalled takes the answer to Steps.Recall, or why there is none.
func (f *Fleet) Recalled(query RecallQuery, found Recollection, failure string, now time.Time) {
	if f.finish(&f.Recall, query.At, failure, now); failure != "" {
		return
	}
	closed := map[int]time.Time{}
	for i := range f.Ended {
		if e := &f.Ended[i]; bump.Closes(e.Outcome) {
			closed[e.PR] = e.Updated
		}
	}
	f.Orphans = nil
	f.SetClaims(slices.DeleteFunc(found.Claims, func(c Claim) bool { return !closed[c.PR].Before(query.At) }))
	for _, pull := range found.Pulls {
		at, known := closed[pull.PR]
		b := f.live(pull.Change.Family)
		switch {
		case pull.Closed.IsZero():
			// One that is open after its bump has ended has been reopened.
			if at.Before(query.At) {
				f.Orphans = append(f.Orphans, pull)
			}
		case known:
		case pull.Outcome == "":
			f.Orphans = append(f.Orphans, pull)
		case b == nil || b.Summary.PR != pull.PR:
			summary := bump.Summary{Change: pull.Change, Outcome: pull.Outcome, PR: pull.PR, URL: pull.URL, Title: pull.Title}
			f.archive(ended{Summary: summary}, pull.Closed)
		}
	}
}

// recover gives a workflow to each pull request of ours that has none, whatever the limits.
func (p *pass) recover() {
	if p.Census.Done.Before(p.Recall.Done) && (p.Census.Due || p.Census.Done.IsZero()) {
		return // those that have lost theirs are not yet known
	}
	p.Orphans = slices.DeleteFunc(p.Orphans, func(pull OwnPull) bool {
		b := p.live(pull.Change.Family)
		if b != nil && (b.Summary.PR == pull.PR || b.Summary.PR == 0 && pull.Closed.IsZero()) {
			return true
		}
		if !pull.Closed.IsZero() {
			// We close only after saying why, so a person closed it.
			p.noteOutcome(pull.Change, bump.ClosedByMaintainer, pull.Closed)
		}
		if b != nil || p.Setup.Settings.DryRun {
			return b == nil // else it waits for the name
		}
		b = p.adopt(bump.Summary{Change: pull.Change, PR: pull.PR, URL: pull.URL}, p.now)
		start := bump.Start{Settings: p.Setup.Settings, Change: pull.Change, Recover: pull.PR}
		p.brief(&start, &b.Entry)
		p.steps.Starts = append(p.steps.Starts, start)
		return true
	})
}
