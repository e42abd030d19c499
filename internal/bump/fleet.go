package bump

import (
	"cmp"
	"slices"
	"time"

	"github.com/nightbump/nightbump/internal/inferencex"
	"github.com/nightbump/nightbump/internal/plan"
	"github.com/nightbump/nightbump/internal/report"
)

// Fleet is the queue of one repository, and the memory of its bumps.
type Fleet struct {
	Settings Settings
	Queue    []plan.Proposal
	Bumps    []Summary // one for each family at most
	// Rejected holds the keys' images that people closed, so that none returns
	// inside another candidate when a sibling key moves on.
	Rejected []string
}

// maxRejected is years' worth of closes.
const maxRejected = 2000

// Accept replaces the queue: deleted pins first, then the stalest.
func (f *Fleet) Accept(offer Offer, now time.Time) {
	f.Settings, f.Queue = offer.Settings, slices.Clone(offer.Proposals)
	for i := range f.Queue {
		moves := &f.Queue[i].Change.Moves
		*moves = slices.DeleteFunc(slices.Clone(*moves), func(m inferencex.Move) bool { return slices.Contains(f.Rejected, ImageOf(m)) })
	}
	urgency := func(p plan.Proposal) int {
		if p.Expired {
			return 1
		}
		return 0
	}
	slices.SortStableFunc(f.Queue, func(a, b plan.Proposal) int {
		return cmp.Or(cmp.Compare(urgency(b), urgency(a)), cmp.Compare(b.DaysBehind, a.DaysBehind))
	})
	// A family that is taken is offered again by a later discovery, with a fresh candidate.
	f.Queue = slices.DeleteFunc(f.Queue, func(p plan.Proposal) bool { return len(p.Change.Moves) == 0 || f.holds(p.Change.Family, now) })
	f.Bumps = slices.DeleteFunc(f.Bumps, func(s Summary) bool { return s.State == Ended && !f.holds(s.Change.Family, now) })
}

// Record takes a bump's news.
func (f *Fleet) Record(summary Summary) {
	switch summary.Outcome {
	case report.ClosedByMaintainer:
		f.Rejected = append(f.Rejected, Images(summary.Change)...)
		f.Rejected = f.Rejected[max(len(f.Rejected)-maxRejected, 0):]
	case report.Deferred:
		// A missing permission, say, would stop every bump, so the rest wait for the next discovery.
		f.Queue = nil
	}
	if i := f.index(summary.Change.Family); i >= 0 {
		f.Bumps[i] = summary
	} else {
		f.Bumps = append(f.Bumps, summary)
	}
}

// Live lists the families whose bumps have not ended.
func (f *Fleet) Live() []string {
	var families []string
	for _, s := range f.Bumps {
		if s.State != Ended {
			families = append(families, s.Change.Family)
		}
	}
	return families
}

// Lose frees the slot of a bump whose workflow ended without a word.
func (f *Fleet) Lose(family string, now time.Time) {
	if i := f.index(family); i >= 0 && f.Bumps[i].State != Ended {
		f.Bumps[i].State, f.Bumps[i].Watch.Seen, f.Bumps[i].Updated = Ended, "", now
	}
}

// Admit takes the next proposal off the queue, if the limits allow one.
func (f *Fleet) Admit(now time.Time) (plan.Proposal, bool) {
	count := map[State]int{}
	for _, s := range f.Bumps {
		count[s.State]++
	}
	active, limits := count[Working]+count[Parked], f.Settings.Limits
	// An active bump will await people too.
	if len(f.Queue) == 0 || active >= limits.ActiveBumps || active+count[Awaiting] >= limits.AwaitingPeople {
		return plan.Proposal{}, false
	}
	next := f.Queue[0]
	f.Queue = f.Queue[1:]
	f.Record(Summary{Change: next.Change, State: Working, Updated: now})
	return next, true
}

// holds reports whether a family has a bump, or rests after one that reached people.
func (f *Fleet) holds(family string, now time.Time) bool {
	i := f.index(family)
	if i < 0 {
		return false
	}
	s := f.Bumps[i]
	rests := s.PR != 0 && s.Outcome != report.Superseded && now.Before(s.Updated.Add(f.Settings.Timing.Rest))
	return s.State != Ended || rests
}

func (f *Fleet) index(family string) int {
	return slices.IndexFunc(f.Bumps, func(s Summary) bool { return s.Change.Family == family })
}
