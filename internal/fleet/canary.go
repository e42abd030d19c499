package fleet

import (
	"slices"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/pin"
)

// trial is a new image on one kind of GPU.
type trial struct{ digest, hardware string }

// canaries says who tries each image first. Its maps stay empty when canaries are off.
type canaries struct {
	on         bool
	tried      map[trial]bool
	underWay   map[trial]string // the bump's name
	volunteers map[trial]*applicant
}

func (p *pass) canaries() canaries {
	c := canaries{on: p.Setup.Settings.Canary, tried: map[trial]bool{}, underWay: map[trial]string{}, volunteers: map[trial]*applicant{}}
	if !c.on {
		return c
	}
	for i := range p.Memory {
		if m := &p.Memory[i]; m.Kind == bump.GoodImage {
			c.tried[trial{m.Digest, m.Hardware}] = true
		}
	}
	for _, b := range p.Live {
		c.launch(b)
	}
	return c
}

func trials(proposal *Proposal, moves []pin.Move) []trial {
	all := make([]trial, len(moves))
	for i, move := range moves {
		all[i] = trial{move.Digest, proposal.subject(move.Key).Hardware}
	}
	return all
}

// launch notes a bump under way. While it bisects it is still the canary of
// its first image, as the others do best to wait for what it settles on.
func (c canaries) launch(b *live) {
	if !c.on {
		return
	}
	done := b.Summary.Smoked || !b.active()
	for _, t := range trials(&b.Entry.Proposal, b.Summary.Change.Moves) {
		c.tried[t] = c.tried[t] || done
	}
	if !done {
		for _, t := range trials(&b.Entry.Proposal, slices.Concat(b.Summary.Change.Moves, b.Entry.Change.Moves)) {
			if c.underWay[t] == "" {
				c.underWay[t] = b.name()
			}
		}
	}
}

// volunteer notes a bump that could start.
func (c canaries) volunteer(a *applicant) {
	if !c.on || a.dodges {
		return
	}
	for _, t := range trials(&a.Proposal, a.moves) {
		if other := c.volunteers[t]; other == nil || !other.asked() && (a.asked() || cheapest(a, other) < 0) {
			c.volunteers[t] = a
		}
	}
}

// cheaper returns a queued bump that should try one of a's images before it does.
func (c canaries) cheaper(a *applicant) *applicant {
	if !c.on || a.asked() || a.dodges {
		return nil
	}
	for _, t := range trials(&a.Proposal, a.moves) {
		if other := c.volunteers[t]; other != a && !c.tried[t] && c.underWay[t] == "" {
			return other
		}
	}
	return nil
}

// flying returns the name of a bump that is trying one of a's images.
func (c canaries) flying(a *applicant) string {
	if !c.on || a.asked() {
		return ""
	}
	for _, t := range trials(&a.Proposal, a.moves) {
		if name := c.underWay[t]; name != "" && !c.tried[t] {
			return name
		}
	}
	return ""
}
