package fleet

import (
	"slices"
	"time"

	"github.com/nightbump/nightbump/internal/bump"
)

// rounding keeps a sum that just meets the limit from passing it.
const rounding = 1e-6

// budget is the last day's GPU hours.
type budget struct {
	spent, reserved float64
	nextExpiry      time.Time // when the oldest charge drops out
}

func (f *Fleet) budget(now time.Time) (total budget) {
	count := func(charges []bump.Charge) {
		for _, charge := range charges {
			if ends := charge.At.Add(day); ends.After(now) && charge.GPUHours > 0 {
				total.spent += charge.GPUHours
				total.nextExpiry = sooner(total.nextExpiry, ends)
			}
		}
	}
	count(f.Charges)
	for _, b := range f.Live {
		count(b.Summary.Charges)
		total.reserved += b.reserved()
	}
	return total
}

// reserved returns the GPU hours that a bump has been promised and not yet charged.
func (b *live) reserved() float64 {
	if !b.Costed {
		return b.Entry.estimate()
	}
	run := b.Summary.Run
	if !b.runIsCharged() && (run.Reserved || b.holdsClusters()) {
		return b.Summary.Reserve + run.GPUHours
	}
	return b.Summary.Reserve
}

func (b *live) runIsCharged() bool {
	return slices.ContainsFunc(b.Summary.Charges, func(c bump.Charge) bool { return c.Number == b.Summary.Run.Number })
}

// affordsBesideRuns reports whether hours fit beside what is spent, and the runs that have a permit.
func (p *planner) affordsBesideRuns(hours float64) bool {
	for _, b := range p.fleet.Live {
		if b.holdsClusters() && !b.runIsCharged() {
			hours += b.Summary.Run.GPUHours
		}
	}
	return p.budget.spent+hours <= p.limits.GPUHoursPerDay+rounding
}

// affords reports whether hours fit beside all that is spent, reserved or set
// aside for something that has waited longer.
func (p *planner) affords(hours float64) bool {
	return p.budget.spent+p.budget.reserved+p.setAside+hours <= p.limits.GPUHoursPerDay+rounding
}

// deadlocked reports whether no wait can make room in the budget: nothing has
// been spent for a day, and each reservation is of a bump that waits for a permit.
func (p *planner) deadlocked() bool {
	return p.budget.spent == 0 && !slices.ContainsFunc(p.fleet.Live, func(b *live) bool {
		return b.reserved() > 0 && b.active() && (!b.wantsPermit() || b.Summary.Run.Reserved && !b.stalled())
	})
}

// sooner returns the earlier of two times, where the zero time means never.
func sooner(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
