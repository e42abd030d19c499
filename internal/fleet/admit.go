package fleet

import (
	"cmp"
	"slices"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/pin"
)

// applicant is a queued bump within one pass.
type applicant struct {
	*queued
	moves   []pin.Move // those that may be made
	dodges  bool       // one of them is known to be bad, and an older image may not be
	wait    bump.Wait
	decided bool
}

// admission is the part of a pass that takes bumps off the queue.
type admission struct {
	*pass
	canaries
	claims           map[string]Claim // by key
	active, awaiting int
	bumps            load
	stalled          map[string]bool // clusters
	headed           bool            // the first in line has had its share set aside

	wishes   []Wish
	hardware []string
}

func (p *pass) admit() {
	if len(p.Queue) == 0 {
		return
	}
	a := &admission{pass: p, canaries: p.canaries(), claims: map[string]Claim{}, bumps: load{}, stalled: map[string]bool{}}
	for _, claim := range p.Claims {
		a.claims[claim.Key] = claim
	}
	for _, b := range p.Live {
		a.count(b)
	}
	applicants := make([]applicant, len(p.Queue))
	for i, q := range p.Queue {
		applicants[i].queued = q
		if wait := a.obstacle(&applicants[i]); wait.Reason != "" {
			a.hold(&applicants[i], wait)
		} else {
			a.volunteer(&applicants[i])
		}
	}
	for i := range applicants {
		a.decide(&applicants[i])
	}
	if a.wishes != nil && !p.resolving {
		p.steps.Resolve, p.resolving = p.query(a.wishes, a.hardware), true
	}
}

func (a *admission) count(b *live) {
	if b.active() {
		a.active++
	} else if a.awaiting++; !b.holdsClusters() {
		return
	}
	clusters := a.clusters(slices.Concat(b.Entry.Runners, b.Summary.Run.Runners))
	a.bumps.add(clusters)
	for _, cluster := range clusters {
		a.stalled[cluster] = a.stalled[cluster] || b.stalled()
	}
}

func (a *admission) hold(c *applicant, wait bump.Wait) {
	c.decided, c.wait, c.Wait = true, wait, since(wait, c.Wait, a.now)
	a.wakeAt(wait.Until)
}

// obstacle returns what would keep a bump in the queue even if the fleet were idle.
func (a *admission) obstacle(c *applicant) bump.Wait {
	c.moves = c.Change.Moves
	if !c.asked() {
		if wait := a.unlessAsked(c); wait.Reason != "" {
			return wait
		}
	}
	for _, move := range c.moves {
		if claim, found := a.claims[move.Key]; found {
			return bump.Wait{Reason: bump.WaitOtherPull, Detail: claim.URL}
		}
	}
	switch {
	case a.Paused != nil:
		return a.pause()
	case c.Setback.Until.After(a.now):
		return c.Setback
	default:
		return a.unsurveyed()
	}
}

// unlessAsked returns an obstacle that a person can wave aside.
func (a *admission) unlessAsked(c *applicant) bump.Wait {
	if c.Problem != "" {
		return bump.Wait{Reason: bump.WaitUnresolved, Detail: clip(c.Problem)}
	}
	if wait := a.rest(c.Change.Keys, a.now); wait.Reason != "" {
		return wait
	}
	if wait := a.sift(c); wait.Reason != "" {
		return wait
	}
	switch {
	case len(c.Holds) > 0:
		return bump.Wait{Reason: bump.WaitHeld, Detail: clip(c.Holds[0].Detail)}
	case c.estimate() > a.limits.GPUHoursPerDay:
		return bump.Wait{Reason: bump.WaitTooLarge}
	case a.Halt.Reason != "":
		return a.Halt
	default:
		return a.clusterRest(a.clusters(c.Runners))
	}
}

// sift leaves out the moves to images that people have turned down or that are
// known to be bad. It returns a wait if that leaves none.
func (a *admission) sift(c *applicant) (wait bump.Wait) {
	c.moves = nil
	for _, move := range c.Change.Moves {
		subject := c.subject(move.Key)
		bad := KnownBad(a.lessons[move.Digest], subject, move.Digest)
		switch {
		case a.rejected(move, subject):
			wait = bump.Wait{Reason: bump.WaitRejected, Detail: move.To}
		case bad && slices.Contains(c.Unavoidable, move.Digest):
			wait = bump.Wait{Reason: bump.WaitBadImage, Detail: move.To}
		default:
			c.moves, c.dodges = append(c.moves, move), c.dodges || bad
		}
	}
	if c.moves != nil {
		return bump.Wait{}
	}
	return wait
}

// decide starts a bump, or says why not.
func (a *admission) decide(c *applicant) {
	if c.decided {
		return
	}
	c.decided = true
	// A canary goes in the turn of the first that waits for it.
	if canary := a.cheaper(c); canary != nil {
		if a.decide(canary); canary.wait.Reason != bump.WaitCapacity {
			a.hold(c, bump.Wait{Reason: bump.WaitCanary, Detail: canary.name()})
			return
		}
	}
	if name := a.flying(c); name != "" {
		a.hold(c, bump.Wait{Reason: bump.WaitCanary, Detail: name})
		return
	}
	clusters := a.clusters(c.Runners)
	wait := a.limit(c, clusters)
	if wait.Reason == "" {
		wait = a.room(c.Runners, c.Nodes, c.Wait)
	}
	if wait.Reason == "" && (c.dodges || a.now.Sub(c.Resolved) > freshFor) {
		a.wishes, wait.Reason = append(a.wishes, Wish{Family: c.name(), Ask: c.Ask}), bump.WaitTurn
		a.hardware = append(a.hardware, c.facts().Hardware...)
	}
	if wait.Reason == "" || wait.Reason == bump.WaitTurn {
		// One that only awaits a read keeps its place meanwhile.
		a.active++
		a.bumps.add(clusters)
		a.budget.reserved += c.estimate()
	}
	if wait.Reason != "" {
		a.hold(c, wait)
		return
	}
	a.start(c)
}

// limit returns the limit that a bump would pass.
func (a *admission) limit(c *applicant, clusters []string) bump.Wait {
	switch {
	case a.active >= a.limits.ActiveBumps:
		return bump.Wait{Reason: bump.WaitSlot}
	case a.active+a.awaiting >= a.limits.AwaitingPeople: // an active bump will await people too
		return bump.Wait{Reason: bump.WaitReviewers}
	}
	wait, affordable := a.bumps.full(clusters, a.limits.RunsPerCluster), c.asked() || a.affords(c.estimate())
	if wait.Reason == "" && !affordable {
		wait.Reason = bump.WaitBudget
	}
	// Those behind the first in line get only what it leaves, so small bumps
	// cannot starve a large one. It keeps no cluster idle while it saves up.
	if wait.Reason != "" && !a.headed && !a.stalled[wait.Detail] {
		a.headed, a.setAside = true, a.setAside+c.estimate()
		if affordable {
			a.bumps.add(clusters)
		}
	}
	return wait
}

func (a *admission) start(c *applicant) {
	change := c.Change
	change.Moves = c.moves
	start := bump.Start{Settings: a.Setup.Settings, Change: change, AskedBy: c.Ask.By, Overridden: c.Holds}
	a.brief(&start, c.queued)
	a.countTime(bump.Queued, c.Since, a.now)
	a.launch(a.enlist(bump.Summary{Change: change, State: bump.Working, Owners: c.Owners, Updated: a.now}, *c.queued, a.now))
	a.steps.Starts = append(a.steps.Starts, start)
}

func cheapest(a, b *applicant) int {
	return cmp.Or(cmp.Compare(a.Smoke, b.Smoke), cmp.Compare(a.Sweep, b.Sweep), cmp.Compare(a.name(), b.name()))
}
