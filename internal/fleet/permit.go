package fleet

import (
	"cmp"
	"slices"

	"github.com/nightbump/nightbump/internal/bump"
)

func (b *live) granted() bool {
	return b.Summary.Run.Number > 0 && b.Permit.Number == b.Summary.Run.Number && b.Permit.Wait.Reason == ""
}

func (b *live) holdsClusters() bool { return b.Summary.Running || b.granted() }
func (b *live) wantsPermit() bool   { return b.Summary.Run.Number > 0 && !b.holdsClusters() }

// refusal is why the run that it wants has had to wait.
func (b *live) refusal() bump.Wait {
	if !b.wantsPermit() || b.Permit.Number != b.Summary.Run.Number {
		return bump.Wait{}
	}
	return b.Permit.Wait
}

// stalled reports whether it waits for something that may take days, and that we cannot hasten.
func (b *live) stalled() bool {
	reason := b.refusal().Reason
	return reason == bump.WaitCapacity || reason == bump.WaitClusterRest
}

// runLabels are those of its run or, where a summary does not say, of its sweep.
func (b *live) runLabels() []string {
	if len(b.Summary.Run.Runners) > 0 {
		return b.Summary.Run.Runners
	}
	return b.Entry.Runners
}

// permit answers the bumps that want to start a run, longest waiting first.
func (p *pass) permit() {
	var waiting []*live
	runs, total := load{}, 0
	for _, b := range p.Live {
		if b.holdsClusters() {
			runs.add(p.clusters(b.runLabels()))
			total++
		} else if b.wantsPermit() {
			waiting = append(waiting, b)
		}
	}
	slices.SortStableFunc(waiting, func(a, b *live) int {
		return cmp.Or(trueFirst(a.Entry.asked(), b.Entry.asked()), a.Requested.Compare(b.Requested))
	})
	for _, b := range waiting {
		run, clusters := b.Summary.Run, p.clusters(b.runLabels())
		extra := !run.Reserved && !b.Entry.asked()
		wait := p.pause()
		if wait.Reason == "" && !b.Entry.asked() {
			wait = p.clusterRest(clusters)
		}
		if wait.Reason == "" && extra && !p.affords(run.GPUHours) && (p.setAside > 0 || !p.deadlocked()) {
			wait.Reason = bump.WaitBudget
		}
		if wait.Reason == "" {
			wait = runs.full(clusters, p.limits.RunsPerCluster)
		}
		// Recovered bumps can outnumber the limit.
		if wait.Reason == "" && p.oneAtATime() && total > 0 {
			wait.Reason = bump.WaitSlot
		}
		if wait.Reason == "" {
			wait = p.room(b.runLabels(), run.Nodes, b.refusal())
		}

		switch wait.Reason {
		case "":
			p.takeNodes(clusters, run.Nodes)
			if total++; !run.Reserved {
				p.budget.reserved += run.GPUHours
			}
			runs.add(clusters)
		case bump.WaitCluster, bump.WaitTurn:
			// It keeps its place on each cluster, or a run that needs two might never find both free.
			runs.add(clusters)
			fallthrough
		case bump.WaitBudget, bump.WaitSlot:
			if extra {
				p.setAside += run.GPUHours
			}
		}
		p.answer(b, wait)
	}
}

func (p *pass) answer(b *live, wait bump.Wait) {
	p.wakeAt(wait.Until)
	earlier := b.refusal()
	unchanged := wait.Reason != "" && wait.Reason == earlier.Reason && wait.Detail == earlier.Detail && wait.Until.Equal(earlier.Until)
	// The scheduler answers in a moment, which is not worth a line on the pull request.
	if unchanged || wait.Reason == bump.WaitTurn {
		return
	}
	if wait.Reason != "" {
		wait = since(wait, earlier, p.now)
	}
	b.Permit = bump.Permit{Number: b.Summary.Run.Number, Wait: wait}
	p.Outbox = append(p.Outbox, Signal{Family: b.name(), Permit: new(b.Permit)})
}
