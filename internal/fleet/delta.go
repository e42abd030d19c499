package fleet

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/lists"
)

// Holdings is what the fleet has of earlier discoveries. A discovery asks for it, and then
// sends only the difference: Temporal stores each signal, but no answer to a query.
type Holdings struct {
	Pins  string            `json:",omitempty"` // the digest of the last discovery's
	Queue map[string]string `json:",omitempty"` // the digests of discovered proposals, by family
	// Taken holds the keys of the bumps that are under way or asked for, which no proposal replaces.
	Taken []string `json:",omitempty"`
}

// Holdings returns what a discovery need not send again.
func (f *Fleet) Holdings() Holdings {
	held := Holdings{Pins: f.PinsDigest, Queue: map[string]string{}}
	for _, q := range f.Queue {
		if q.isManual() {
			held.Taken = append(held.Taken, q.Change.Keys...)
		} else {
			held.Queue[q.name()] = digestOf(q.Proposal)
		}
	}
	for _, b := range f.Live {
		if b.Entry.Subjects != nil { // one that was found running still lacks its proposal
			held.Taken = append(held.Taken, b.Summary.Change.Keys...)
		}
	}
	return held
}

// Without returns the offer less what the fleet holds already.
func (o Offer) Without(held Holdings) Offer {
	delta := o
	delta.IsDelta, delta.Proposals, delta.PinsDigest = true, nil, digestOf(o.Pins)
	if delta.PinsDigest == held.Pins {
		delta.Pins = nil
	}
	taken, stays := setOf(held.Taken), setOf(o.Unsure)
	for _, proposal := range o.Proposals {
		family := proposal.Change.Family
		if slices.ContainsFunc(proposal.Change.Keys, func(key string) bool { return taken[key] }) {
			continue
		}
		stays[family] = true
		if held.Queue[family] != digestOf(proposal) {
			delta.Proposals = append(delta.Proposals, proposal)
		}
	}
	for family := range held.Queue {
		if !stays[family] {
			delta.Dropped = append(delta.Dropped, family)
		}
	}
	slices.Sort(delta.Dropped)
	delta.Unsure = slices.DeleteFunc(slices.Clone(o.Unsure), func(family string) bool { return held.Queue[family] == "" })
	return delta
}

// HasNews reports whether an offer changes the queue or the pins.
func (o Offer) HasNews() bool {
	return !o.IsDelta || len(o.Proposals)+len(o.Dropped)+len(o.Pins) > 0
}

// carriedOver returns the discovered bumps that stay queued without a proposal in the offer.
func (f *Fleet) carriedOver(offer Offer) (kept []*queued) {
	unsure, replaced := setOf(offer.Unsure), setOf(offer.Dropped)
	for _, proposal := range offer.Proposals {
		replaced[proposal.Change.Family] = true
	}
	for _, q := range f.Queue {
		switch {
		case q.isManual():
		case unsure[q.name()]:
			kept = append(kept, q)
		case offer.IsDelta && !replaced[q.name()]:
			confirmed := &queued{Proposal: q.Proposal, Since: q.Since, Rank: q.Rank, Wait: q.Wait}
			if !q.Resolved.IsZero() { // otherwise it is known to need resolving
				confirmed.Resolved = offer.Read
			}
			kept = append(kept, confirmed)
		}
	}
	return kept
}

// Roster is the bumps and pull requests that the fleet knows, so that a listing can leave them out.
type Roster struct {
	Live   []Enrolled `json:",omitempty"`
	Closed []int      `json:",omitempty"` // pull requests whose end it has recorded
	Claims []Claim    `json:",omitempty"`
}

// Enrolled is a live bump in a Roster.
type Enrolled struct {
	Family   string
	PR       int `json:",omitempty"`
	Admitted time.Time
}

// Roster returns what a listing of workflows or pull requests need not report.
func (f *Fleet) Roster() Roster {
	roster := Roster{Claims: f.Claims}
	for _, b := range f.Live {
		roster.Live = append(roster.Live, Enrolled{Family: b.name(), PR: b.Summary.PR, Admitted: b.Admitted})
	}
	for i := range f.Ended {
		if e := &f.Ended[i]; e.PR != 0 && bump.Closes(e.Outcome) {
			roster.Closed = append(roster.Closed, e.PR)
		}
	}
	return roster
}

// Knows reports whether a pull request of ours would be no news to the fleet.
func (r Roster) Knows(pr int, open bool) bool {
	if open {
		return slices.ContainsFunc(r.Live, func(b Enrolled) bool { return b.PR == pr })
	}
	return slices.Contains(r.Closed, pr)
}

// HasClaims reports whether the fleet's claims hold the same bumps as these would.
func (r Roster) HasClaims(claims []Claim) bool {
	list := Watchlist{Bumps: lists.Map(r.Live, func(b Enrolled) Watched { return Watched{PR: b.PR} })}
	return list.ClaimsDigest(claims) == list.ClaimsDigest(r.Claims)
}

// digestOf is equal for two values that are stored alike.
//
//workflowcheck:ignore Marshal gives one text for one value.
func digestOf(value any) string {
	text, _ := json.Marshal(value) // these values have all been stored as JSON
	return shortHash(string(text))
}

func setOf(items []string) map[string]bool {
	set := make(map[string]bool, len(items))
	for _, item := range items {
		set[item] = true
	}
	return set
}
