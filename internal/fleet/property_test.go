package fleet

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/nightbump/nightbump/internal/bump"
)

// The properties see the same cases on every run, unless -rapid.seed says otherwise.
func init() { _ = flag.Set("rapid.seed", "1") }

// drill flies a fleet's bumps, and keeps its own books on them.
type drill struct {
	*rig
	t       *rapid.T
	offered map[string]Proposal
	left    map[string][]bump.Request // by live bump
	charges []bump.Charge
	begun   map[string]bool
	extras  bool
}

func newDrill(t *rapid.T) *drill {
	d := &drill{rig: newRig(t), t: t, offered: map[string]Proposal{}, left: map[string][]bump.Request{}, begun: map[string]bool{}}
	d.extras = rapid.Bool().Draw(t, "extras")
	d.setup.LowPriority = rapid.IntRange(0, 5).Draw(t, "unprotected") > 0
	limits := &d.setup.Settings.Limits
	limits.ActiveBumps, limits.RunsPerCluster = rapid.IntRange(1, 5).Draw(t, "active"), rapid.IntRange(1, 2).Draw(t, "runs")
	limits.AwaitingPeople = rapid.IntRange(1, 8).Draw(t, "awaiting")
	d.setup.Settings.Timing.Recheck = 10 * day
	for i := range rapid.IntRange(1, 12).Draw(t, "families") {
		d.add(fmt.Sprint("f", i), 500, rapid.IntRange(1, 30).Draw(t, "behind"))
	}
	d.discover()
	d.follow()
	return d
}

func (d *drill) add(name string, most, days int) {
	p := proposal(name, float64(rapid.IntRange(1, most).Draw(d.t, "hours")), behind(days),
		on(rapid.SampledFrom([]string{"h200", "cluster:h200-a", "cluster:h200-b", "cluster:c"}).Draw(d.t, "label")))
	if build := rapid.SampledFrom([]string{"", "m", "n"}).Draw(d.t, "image"); build != "" && days > 0 {
		to(build)(&p)
	}
	d.proposals, d.offered[name] = append(d.proposals, p), p
}

// follow has each bump do what the fleet has told it.
func (d *drill) follow() {
	for len(d.starts) > 0 || len(d.signals) > 0 {
		if len(d.starts) > 0 {
			name := d.starts[0].Change.Family
			p := d.offered[name]
			d.starts, d.begun[name] = d.starts[1:], true
			d.proposals = slices.DeleteFunc(d.proposals, func(p Proposal) bool { return p.Change.Family == name })
			d.left[name] = []bump.Request{{GPUHours: p.Smoke, Reserved: true}, {GPUHours: p.Sweep, Reserved: true}}
			for d.extras && len(d.left[name]) < 5 && rapid.Bool().Draw(d.t, "extra") {
				d.left[name] = slices.Insert(d.left[name], 1, bump.Request{GPUHours: p.Smoke})
			}
			d.next(name)
			continue
		}
		signal := d.signals[0]
		d.signals = d.signals[1:]
		if s := d.bumps[signal.Family]; signal.Permit.Wait.Reason == "" && signal.Permit.Number == s.Run.Number && !s.Running {
			charge := bump.Charge{Number: s.Run.Number, At: d.now, GPUHours: s.Run.GPUHours}
			d.charges = append(d.charges, charge)
			d.tell(signal.Family, func(s *bump.Summary) { s.Running, s.Charges = true, append(s.Charges, charge) })
		}
	}
	d.check()
}

func (d *drill) next(name string) {
	d.tell(name, func(s *bump.Summary) {
		number := s.Run.Number + 1
		s.State, s.Smoked, s.Running, s.Reserve, s.Run = bump.Parked, number > 1, false, 0, bump.Request{}
		if len(d.left[name]) == 0 {
			awaits(bump.Validated)(s)
			return
		}
		s.Run, d.left[name] = d.left[name][0], d.left[name][1:]
		if s.Run.Number, s.Run.Runners = number, d.offered[name].Runners; len(d.left[name]) > 0 {
			s.Reserve = d.offered[name].Sweep
		}
	})
}

func (d *drill) check() {
	limits := d.setup.Settings.Limits
	if !d.setup.LowPriority {
		limits.ActiveBumps = 1
	}
	active, runs, spent := 0, map[string]int{}, 0.0
	for name := range d.left {
		s := d.bumps[name]
		if s.State != bump.Awaiting {
			active++
		}
		for _, cluster := range []string{"h200-a", "h200-b", "c"} {
			if s.Running && (s.Run.Runners[0] == "cluster:"+cluster || s.Run.Runners[0] == "h200" && cluster != "c") {
				runs[cluster]++
			}
		}
	}
	for _, charge := range d.charges {
		if d.now.Sub(charge.At) < day {
			spent += charge.GPUHours
		}
	}
	// An extra run that breaks a deadlock, of a quarter of a sweep's budget at most, comes on top of the reservations.
	if d.extras {
		limits.GPUHoursPerDay *= 1.25
	}
	if active > limits.ActiveBumps || len(d.left) > limits.AwaitingPeople || spent > limits.GPUHoursPerDay ||
		max(runs["h200-a"], runs["h200-b"], runs["c"]) > limits.RunsPerCluster {
		d.t.Fatalf("%d active of %d, runs %v and %v GPU hours pass %+v", active, len(d.left), runs, spent, limits)
	}
	for _, q := range d.fleet.Queue {
		if q.Wait.Reason == "" || q.Wait.Reason == bump.WaitTurn || q.Wait.Since.IsZero() {
			d.t.Fatalf("%s waits for %+v", q.name(), q.Wait)
		}
	}
}

// advance ends a bump's run, or merges it.
func (d *drill) advance(name string) {
	switch s := d.bumps[name]; {
	case s.State == bump.Awaiting:
		delete(d.left, name)
		d.tell(name, ends(bump.Merged))
	case s.Running:
		d.next(name)
	}
	d.follow()
}

func (d *drill) live() []string { return slices.Sorted(maps.Keys(d.left)) }

func TestLimitsHoldAndAllFinishWhateverHappens(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		d := newDrill(t)
		for range rapid.IntRange(0, 60).Draw(t, "events") {
			live := d.live()
			switch event := rapid.IntRange(0, 9).Draw(t, "event"); {
			case event == 0:
				d.continueAsNew()
			case event == 1:
				d.discover()
			case event == 2:
				d.obeys(bump.Command{Verb: rapid.SampledFrom([]bump.Verb{bump.Pause, bump.Resume}).Draw(t, "verb")})
			case event == 3 || live == nil:
				d.pass(time.Duration(rapid.IntRange(1, 30).Draw(t, "hours")) * time.Hour)
			case event == 4:
				name := rapid.SampledFrom(live).Draw(t, "failing")
				delete(d.left, name)
				d.tell(name, ends(bump.Failed))
			case event == 5:
				d.tell(rapid.SampledFrom(live).Draw(t, "repeating"))
			default:
				d.advance(rapid.SampledFrom(live).Draw(t, "advancing"))
			}
			d.follow()
		}
		d.obeys(bump.Command{Verb: bump.Resume})
		for round := 0; len(d.left) > 0 || len(d.proposals) > 0; round++ {
			if round > 400 {
				t.Fatalf("%q never finish, and %d never start", d.live(), len(d.proposals))
			}
			for _, name := range d.live() {
				d.advance(name)
			}
			d.pass(6 * time.Hour)
			d.follow()
		}
	})
}

func TestStreamOfSmallBumpsStarvesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		d := newDrill(t)
		first := slices.Collect(maps.Keys(d.offered))
		for round := 0; slices.ContainsFunc(first, func(name string) bool { return !d.begun[name] }); round++ {
			if round > 400 {
				t.Fatalf("%s still waits for %+v", d.fleet.Queue[0].name(), d.fleet.Queue[0].Wait)
			}
			for i := 0; len(d.proposals) < len(first)+4; i++ {
				d.add(fmt.Sprint("small", round, "-", i), 60, 0)
			}
			d.discover()
			d.follow()
			for _, name := range d.live() {
				d.advance(name)
			}
			d.pass(6 * time.Hour)
			d.follow()
		}
	})
}
