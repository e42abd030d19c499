package fleet

import (
	"slices"
	"time"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/pin"
)

// freshFor is how long a resolved image is taken to be the newest, and still there.
const freshFor = 5 * time.Minute

// Ask is a person's wish for a bump.
type Ask struct {
	By      string
	At      time.Time
	Keys    []string `json:",omitempty"` // globs
	Image   string   `json:",omitempty"`
	Channel string   `json:",omitempty"`
	// Retry takes the newest image even if it is known to be bad.
	Retry bool `json:",omitempty"`
}

// Query asks what some bumps would be, were they started now.
type Query struct {
	Wishes  []Wish
	Lessons []bump.Lesson `json:",omitempty"` // on bad and good images
}

// Wish is one bump of a Query: a family's, or one that a person asked for.
type Wish struct {
	Family string
	Ask    Ask `json:",omitzero"`
}

// Resolution answers a Query.
type Resolution struct {
	Found  []Found // one for each Wish
	Claims []Claim
}

// Found answers a Wish. Without a Proposal, Detail says why.
type Found struct {
	Proposal *Proposal `json:",omitempty"`
	Detail   string    `json:",omitempty"`
	Passing  bool      `json:",omitempty"` // asking again may give one
}

func (f *Fleet) query(wishes []Wish, hardware []string) *Query {
	query := &Query{Wishes: wishes}
	anyBad := false
	for _, m := range f.Memory {
		if (m.Kind == bump.BadImage || m.Kind == bump.GoodImage) && (hardware == nil || slices.Contains(hardware, m.Hardware)) {
			m.Image, m.Runner = "", ""
			query.Lessons, anyBad = append(query.Lessons, m.Lesson), anyBad || m.Kind == bump.BadImage
		}
	}
	if !anyBad {
		query.Lessons = nil
	}
	return query
}

// Resolved takes the answer to Steps.Resolve, or why there is none.
func (f *Fleet) Resolved(query Query, resolution Resolution, failure string, now time.Time) {
	f.resolving, f.settled = false, false
	if failure == "" {
		f.SetClaims(resolution.Claims)
	}
	for i, wish := range query.Wishes {
		found := Found{Detail: failure, Passing: true}
		if i < len(resolution.Found) {
			found = resolution.Found[i]
		}
		if q := f.queued(wish.Family); q != nil && q.Ask.At.Equal(wish.Ask.At) && q.Ask.By == wish.Ask.By {
			f.renew(q, found, query.Lessons, now)
		}
	}
}

func (f *Fleet) renew(q *queued, found Found, lessons []bump.Lesson, now time.Time) {
	if found.Passing {
		q.Setback = bump.Wait{Reason: bump.WaitUnresolved, Detail: clip(found.Detail), Until: now.Add(f.retryAfter())}
		return
	}
	f.dequeue(q.name(), nil)
	if found.Proposal != nil {
		if b := f.holder(found.Proposal.Change.Keys); b != nil {
			found = Found{Detail: b.name() + " has a bump under way"}
		}
	}
	if found.Proposal == nil {
		if q.asked() { // whoever asked should see what came of it
			f.archive(ended{Summary: bump.Summary{Change: q.Change, Detail: found.Detail, Owners: q.Owners}, facts: q.facts(), Ask: q.Ask}, now)
		}
		return
	}
	q.Proposal, q.Resolved, q.Unavoidable = *found.Proposal, now, nil
	for _, move := range q.Change.Moves {
		if KnownBad(lessons, q.subject(move.Key), move.Digest) {
			q.Unavoidable = append(q.Unavoidable, move.Digest)
		}
	}
	f.enqueue(q)
}

// retryAfter is how long a read that has failed is left alone.
func (f *Fleet) retryAfter() time.Duration {
	return min(max(5*f.Setup.Settings.Timing.Poll, time.Second), 10*time.Minute)
}

// JointName names a bump of several families, safely for a branch.
func JointName(families []string) string {
	families = slices.Clone(families)
	slices.Sort(families)
	return families[0] + "-joint-" + shortHash(families...)[:6]
}

func movedKeys(change pin.Change) []string {
	keys := make([]string, len(change.Moves))
	for i, move := range change.Moves {
		keys[i] = move.Key
	}
	return keys
}
