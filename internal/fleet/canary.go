package fleet

import (
	"slices"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/lists"
	"github.com/nightbump/nightbump/internal/pin"
)

// imageOnGPU is what a canary tries: a new image on one kind of GPU.
type imageOnGPU struct{ digest, hardware string }

// canaries chooses the bump that tries each image first, while the others wait.
// Its maps stay empty when canaries are off.
type canaries struct {
	on         bool
	tried      map[imageOnGPU]bool
	underWay   map[imageOnGPU]string // the bump's name
	candidates map[imageOnGPU]*applicant
}

func (p *planner) canaries() canaries {
	c := canaries{
		on:    p.fleet.Setup.Settings.Canary,
		tried: map[imageOnGPU]bool{}, underWay: map[imageOnGPU]string{}, candidates: map[imageOnGPU]*applicant{},
	}
	if !c.on {
		return c
	}
	for i := range p.fleet.Memory {
		if m := &p.fleet.Memory[i]; m.Kind == bump.GoodImage {
			c.tried[imageOnGPU{m.Digest, m.Hardware}] = true
		}
	}
	for _, b := range p.fleet.Live {
		c.addLive(b)
	}
	return c
}

func imagesOnGPUs(proposal *Proposal, moves []pin.Move) []imageOnGPU {
	return lists.Map(moves, func(move pin.Move) imageOnGPU {
		return imageOnGPU{move.Digest, proposal.subject(move.Key).Hardware}
	})
}

// addLive notes the images that a live bump tries. A bump that bisects stays the
// canary of its first image, as the others do best to wait for the image that it finds.
func (c canaries) addLive(b *live) {
	if !c.on {
		return
	}
	done := b.Summary.Smoked || !b.active()
	for _, t := range imagesOnGPUs(&b.Entry.Proposal, b.Summary.Change.Moves) {
		c.tried[t] = c.tried[t] || done
	}
	if !done {
		for _, t := range imagesOnGPUs(&b.Entry.Proposal, slices.Concat(b.Summary.Change.Moves, b.Entry.Change.Moves)) {
			if c.underWay[t] == "" {
				c.underWay[t] = b.name()
			}
		}
	}
}

// addCandidate notes a bump that could start. A manual bump is the preferred canary, then the cheapest.
func (c canaries) addCandidate(a *applicant) {
	if !c.on || a.avoidsBadImage {
		return
	}
	for _, t := range imagesOnGPUs(&a.Proposal, a.moves) {
		other := c.candidates[t]
		if other == nil || !other.isManual() && (a.isManual() || compareCost(a, other) < 0) {
			c.candidates[t] = a
		}
	}
}

// queuedCanary returns another queued bump that should try one of a's images first, or nil.
func (c canaries) queuedCanary(a *applicant) *applicant {
	if !c.on || a.isManual() || a.avoidsBadImage {
		return nil
	}
	for _, t := range imagesOnGPUs(&a.Proposal, a.moves) {
		if other := c.candidates[t]; other != a && !c.tried[t] && c.underWay[t] == "" {
			return other
		}
	}
	return nil
}

// runningCanary returns the name of a live bump that is trying one of a's images, or "".
func (c canaries) runningCanary(a *applicant) string {
	if !c.on || a.isManual() {
		return ""
	}
	for _, t := range imagesOnGPUs(&a.Proposal, a.moves) {
		if name := c.underWay[t]; name != "" && !c.tried[t] {
			return name
		}
	}
	return ""
}
