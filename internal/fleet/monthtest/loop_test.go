package monthtest

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/config"
	"github.com/nightbump/nightbump/internal/engine/preflight"
	"github.com/nightbump/nightbump/internal/engine/triage"
	"github.com/nightbump/nightbump/internal/fleet"
	"github.com/nightbump/nightbump/internal/pin"
	"github.com/nightbump/nightbump/internal/target/inferencex/repotest"
)

// month drives the real fleet from one event to the next.
type month struct {
	*setting
	world      world
	signatures *triage.Signatures
	setup      fleet.Setup
	fleet      *fleet.Fleet
	now        time.Time
	events     []event // soonest first
	pins       map[string]build
	courses    map[string]*course // by family, while they last
	pulls      map[string]*course // the latest, by branch
	lapses     []lapse
	record
}

type event struct {
	at time.Time
	do func()
}

// lapse takes out of the fleet a part of memory that no setting turns off by itself.
type lapse func(*fleet.Fleet)

func steadyRests(f *fleet.Fleet) {
	for _, key := range f.Keys {
		key.Repeats = 0
	}
}

func noSuspects(f *fleet.Fleet) { f.Suspects = nil }

func simulate(s *setting, w world, settings config.Config, lapses ...lapse) record {
	m := &month{
		setting: s, world: w, signatures: repotest.Must(signatures())(s.tb), now: opening, lapses: lapses,
		fleet: &fleet.Fleet{Rules: fleet.LatestRules},
		setup: fleet.Setup{Settings: bump.SettingsOf("acme/bench", settings, false), Scheduler: true, Clusters: s.repo.Clusters()},
		pins:  map[string]build{}, courses: map[string]*course{}, pulls: map[string]*course{},
		record: record{firsts: map[string]exposure{}, outcomes: map[bump.OutcomeName]int{}},
	}
	for _, t := range s.tracks {
		m.pins[t.Key] = build{image: t.Image, day: t.pinned}
	}
	for day := range days {
		m.after(time.Duration(day+1)*oneDay-time.Second, m.noteStaleness)
	}
	m.discover()
	for m.today() < days {
		if wake := m.settle(); !wake.IsZero() && wake.Before(m.events[0].at) {
			m.now = wake
			continue
		}
		next := m.events[0]
		m.now, m.events = next.at, m.events[1:]
		if m.today() < days {
			next.do()
		}
	}
	return m.record
}

func (m *month) today() int { return dayOf(m.now) }

func (m *month) gone(move pin.Move) bool {
	return m.byKey[move.Key].gone(m.built[move.Digest], m.today())
}

func (m *month) after(delay time.Duration, do func()) {
	at, i := m.now.Add(delay), len(m.events)
	for i > 0 && m.events[i-1].at.After(at) {
		i--
	}
	m.events = slices.Insert(m.events, i, event{at, do})
}

// settle does what the fleet asks until it asks nothing, and returns when it wants waking.
func (m *month) settle() time.Time {
	for {
		for _, lapse := range m.lapses {
			lapse(m.fleet)
		}
		steps := m.fleet.Plan(m.now)
		if steps.ListWorkflows == nil && steps.ListPulls == nil && steps.Resolve == nil && !steps.ReadCapacity && len(steps.Starts)+len(steps.Signals) == 0 {
			return steps.Wake
		}
		if steps.ListWorkflows != nil {
			m.fleet.WorkflowsListed(*steps.ListWorkflows, fleet.WorkflowList{}, "", m.now)
		}
		if steps.ListPulls != nil {
			m.fleet.PullsListed(*steps.ListPulls, fleet.PullList{}, "", m.now)
		}
		if steps.Resolve != nil {
			m.fleet.Resolved(*steps.Resolve, m.resolve(*steps.Resolve), "", m.now)
		}
		if steps.ReadCapacity {
			m.fleet.CapacityRead(m.room(), m.now)
		}
		for _, start := range steps.Starts {
			m.launch(start)
		}
		for _, signal := range steps.Signals {
			if c := m.courses[signal.Family]; c != nil && !c.permitted && signal.Permit.Number == c.request.Number && signal.Permit.Wait.Reason == "" {
				c.start()
			}
		}
	}
}

func (m *month) room() fleet.Capacity {
	capacity := fleet.Capacity{At: m.now, Free: map[string]int{}}
	for clusters := range maps.Values(m.setup.Clusters) {
		for _, cluster := range clusters {
			capacity.Free[cluster] = 1000
		}
	}
	return capacity
}

func (m *month) launch(start bump.Start) {
	branch := bump.Branch("", start.Change)
	if last := m.pulls[branch]; last != nil && !last.mayBeRepeated() {
		m.fleet.Record(bump.Summary{Change: start.Change, Started: m.now, State: bump.Ended}, m.now)
		return
	}
	m.bumps++
	c := &course{Start: start, month: m, spec: m.prepare(start.Change), started: m.now, pr: m.bumps}
	m.courses[start.Change.Family], m.pulls[branch] = c, c
	if _, seen := m.firsts[start.Change.Family]; !seen {
		m.firsts[start.Change.Family] = c.exposure()
	}
	c.open()
}

func (m *month) discover() {
	offer := fleet.Offer{Setup: m.setup, Read: m.now}
	for _, family := range m.families {
		if proposal := m.propose(family, nil); proposal != nil {
			offer.Proposals = append(offer.Proposals, *proposal)
		}
	}
	m.fleet.Accept(offer, m.now)
	m.after(m.setup.Settings.Timing.Discovery, m.discover)
}

func (m *month) resolve(query fleet.ResolveQuery) (resolution fleet.Resolution) {
	for _, wish := range query.Items {
		resolution.Found = append(resolution.Found, fleet.Found{Proposal: m.propose(wish.Family, query.Lessons)})
	}
	return resolution
}

// propose stands in for the activities that discover and resolve. It is nil for a family that is current.
func (m *month) propose(family string, lessons []bump.Lesson) *fleet.Proposal {
	var p fleet.Proposal
	var moves []pin.Move
	for _, t := range m.members[family] {
		pinned := m.pins[t.Key]
		builds := t.newer(pinned.day, m.today())
		if t.blocked || len(builds) == 0 {
			continue
		}
		subject, to := fleet.Subject{Key: t.Key, Hardware: t.Hardware, ModelPrefix: t.ModelPrefix}, builds[len(builds)-1]
		if fleet.KnownBad(lessons, subject, to.Ref.Digest()) {
			var digests []string
			for _, b := range builds {
				digests = append(digests, b.Ref.Digest())
			}
			if i := fleet.NewestUsable(lessons, subject, digests); i >= 0 {
				to, subject.Older = builds[i], true
			}
		}
		moves = append(moves, pin.Move{Key: t.Key, From: pinned.image, To: to.image, Digest: to.Ref.Digest(), Engine: t.engine})
		p.Subjects, p.DaysBehind = append(p.Subjects, subject), max(p.DaysBehind, t.behind(pinned.day, m.today()))
		p.Expired = p.Expired || prunedTag.MatchString(pinned.image) && t.gone(pinned.day, m.today())
	}
	if moves == nil {
		return nil
	}
	slices.SortFunc(moves, func(a, b pin.Move) int { return strings.Compare(a.Key, b.Key) })
	priced := m.price(moves).priced
	p.Change = priced.Change
	p.Change.Moves = moves
	p.Smoke, p.Sweep, p.Runners, p.Nodes = priced.Smoke, priced.Sweep, priced.Runners, priced.Nodes
	p.Holds = slices.DeleteFunc(slices.Clone(priced.Holds), func(hold preflight.Hold) bool {
		return !m.setup.Settings.Preflight && hold.Kind != preflight.Blocked
	})
	return &p
}

func (m *month) merge(change pin.Change) {
	for _, move := range change.Moves {
		m.pins[move.Key] = build{image: move.To, day: m.built[move.Digest]}
	}
}

func (m *month) noteStaleness() {
	var behind []float64
	for _, t := range m.tracks {
		behind = append(behind, float64(t.behind(m.pins[t.Key].day, m.today())))
	}
	m.behind = append(m.behind, behind)
}
