package sandboxtest

import (
	"slices"
	"time"
)

// landmarks are the requests to GitHub that take a bump into its next phase.
var landmarks = []string{
	"GET /pulls?head&state=all", // it prepares, or opens its pull request
	"POST /git/trees",
	"POST /pulls",
	"POST /actions/workflows/e2e-tests.yml/dispatches",
	"GET /actions/runs/N/artifacts",
	"PATCH /git/refs/heads/BRANCH",
	"POST /graphql", // it leaves the draft state, or returns to it
}

// phases follows a bump by its requests, and allows each kind of request one outage in each phase.
type phases struct {
	number   int
	landmark string // the last that was passed
	outages  map[Request]outage
	lastEnd  time.Time
}

// outage is the latest of one kind of request.
type outage struct {
	phase int
	ends  time.Time
	over  bool // a true answer has followed it
}

func (p *phases) next() { p.number++ }

// note starts a phase at each landmark, but not at a retry of the last one.
func (p *phases) note(request Request) {
	name := request.Method + " " + request.Route
	if name != p.landmark && slices.Contains(landmarks, name) {
		p.landmark = name
		p.next()
	}
}

// inOutage begins this phase's outage of a request if it is due. A true answer comes
// between two, or the agent would rightly take them for one that lasts.
func (p *phases) inOutage(request Request, now time.Time, lasts func() time.Duration) bool {
	latest, had := p.outages[request]
	if !had || latest.phase < p.number && latest.over {
		latest.ends = now.Add(lasts())
	}
	latest.phase, latest.over = p.number, !now.Before(latest.ends)
	if p.outages == nil {
		p.outages = map[Request]outage{}
	}
	p.outages[request] = latest
	if latest.ends.After(p.lastEnd) {
		p.lastEnd = latest.ends
	}
	return !latest.over
}
