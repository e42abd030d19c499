package monthtest

import (
	"reflect"
	"slices"
	"time"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/engine/launch"
	"github.com/nightbump/nightbump/internal/engine/triage"
	"github.com/nightbump/nightbump/internal/measure"
	"github.com/nightbump/nightbump/internal/results"
)

// course is one bump. Its methods follow those of the same names in the
// workflows package, less GitHub, and must be kept in step with them.
type course struct {
	bump.Start
	*month
	spec    *spec
	started time.Time
	pr      int
	repairs []repair
	mended  []repair // that an older image will need as well

	stage     bump.Stage
	jobs      []job
	request   bump.Request
	permitted bool
	requests  int
	reserved  []bump.Stage
	charges   []bump.Charge

	smoked    bool
	failed    measure.Selection
	baseline  *results.Baseline // nil until a run needs it
	gated     bump.Stage        // of the last run that was no second measurement or probe
	doubt     *doubt
	misled    bool // by a regression that was only noise
	bisection *bisection
	bisected  bool
	attempts  bump.Attempts
	lessons   []bump.Lesson
	outcome   bump.OutcomeName
	closed    time.Time
}

type repair struct {
	source      bump.RepairSource
	class       triage.Class
	edits       []launch.Edit
	fingerprint string
}

func (c *course) tell(state bump.State) {
	s := bump.Summary{
		Change: c.Change, Started: c.started, Updated: c.now, State: state, Stage: c.stage, Outcome: c.outcome, PR: c.pr,
		Smoked: c.smoked || c.stage == bump.Sweep, Failed: c.failed,
		Run: c.request, Running: c.permitted, Charges: slices.Clone(c.charges), Lessons: c.lessons,
	}
	if slices.Contains(c.reserved, bump.Smoke) {
		s.Reserve += c.spec.smoke.GPUHours()
	}
	if slices.Contains(c.reserved, bump.Sweep) {
		s.Reserve += c.spec.sweep.GPUHours()
	}
	c.fleet.Record(s, c.now)
}

func (c *course) learn(lesson bump.Lesson) {
	if lesson.Kind != bump.GoodRepair {
		lesson.Stage = c.gated
	}
	known := slices.ContainsFunc(bump.SinceLastReversal(c.lessons, lesson), func(l bump.Lesson) bool {
		l.At = time.Time{}
		return reflect.DeepEqual(l, lesson)
	})
	lesson.At = c.now
	if !known {
		c.lessons = append(c.lessons, lesson)
	}
}

func (c *course) open() {
	c.reserved = []bump.Stage{bump.Smoke, bump.Sweep}
	c.pin(bump.CommitImage)
	c.planRetest(c.Suspect)
}

// exposure returns what is wrong with the branch's images, but for the drift that it has mended.
func (c *course) exposure() exposure {
	e := exposure{faults: map[string][]*fault{}, sweep: c.spec.sweep}
	for _, move := range c.Change.Moves {
		e.faults[move.Key] = slices.DeleteFunc(c.world.between(move.Key, c.pins[move.Key].day, c.built[move.Digest]), func(f *fault) bool {
			return f.drift && c.edited(f.name)
		})
	}
	return e
}

func (c *course) edited(name string) bool {
	return slices.ContainsFunc(c.repairs, func(r repair) bool {
		return slices.ContainsFunc(r.edits, func(e launch.Edit) bool { return e.Name == name })
	})
}

// unmended returns the edits that the branch needs, of those that pass a test.
func (c *course) unmended(offered func(*fault) (launch.Edit, bool)) (edits []launch.Edit) {
	exposure := c.exposure()
	for _, move := range c.Change.Moves {
		for _, f := range exposure.faults[move.Key] {
			if edit, ok := offered(f); ok && !slices.Contains(edits, edit) {
				edits = append(edits, edit)
			}
		}
	}
	return edits
}

func (c *course) pin(kind bump.CommitKind) {
	c.spec, c.repairs = c.prepare(c.Change), nil
	mend := func(r repair) {
		if len(c.repairs) < c.Settings.Limits.Repairs {
			c.mend(r)
		}
	}
	if c.Settings.Preflight {
		mend(repair{source: bump.FromPreflight, edits: c.unmended(func(f *fault) (launch.Edit, bool) {
			return launch.Edit{Op: launch.Rename, Name: f.name}, f.foreseen
		})})
	}
	remembered := c.Repairs
	if kind != bump.CommitImage {
		remembered = bump.BackwardCompatibleEdits(remembered)
	}
	mend(repair{source: bump.FromMemory, edits: c.unmended(func(f *fault) (launch.Edit, bool) {
		return launch.Edit{Name: f.name}, slices.ContainsFunc(remembered, func(e launch.Edit) bool { return e.Name == f.name })
	})})
	for _, earlier := range c.mended {
		mend(earlier)
	}
	if kind != bump.CommitProbe {
		c.attempts.Repairs = max(c.attempts.Repairs, len(c.repairs))
	}
}

func (c *course) mend(r repair) bool {
	if r.edits = slices.DeleteFunc(slices.Clone(r.edits), func(e launch.Edit) bool { return c.edited(e.Name) }); len(r.edits) == 0 {
		return false
	}
	c.repairs = append(c.repairs, r)
	return true
}

func (c *course) plan(stage bump.Stage, expected measure.Selection) {
	c.stage = stage
	i := slices.Index(c.reserved, stage)
	if i >= 0 {
		c.reserved = slices.Delete(c.reserved, i, i+1)
	}
	c.awaitPermit(expected, i >= 0)
}

func (c *course) awaitPermit(expected measure.Selection, reserved bool) {
	c.requests++
	c.jobs, c.request = jobsOf(expected), bump.NewRequest(c.requests, c.stage, expected)
	c.request.Reserved = reserved
	c.tell(bump.Parked)
	number := c.requests
	c.after(c.Settings.Timing.Capacity, func() {
		if c.request.Number == number && !c.permitted {
			c.end(bump.Deferred)
		}
	})
}

func (c *course) imageGone() bool { return slices.ContainsFunc(c.Change.Moves, c.gone) }

func (c *course) start() {
	if c.imageGone() {
		if c.stage == bump.Probe {
			c.skipProbe()
		} else {
			c.end(bump.Superseded)
		}
		return
	}
	c.permitted = true
	c.charges = append(c.charges, bump.Charge{Number: c.request.Number, At: c.now, GPUHours: c.request.GPUHours})
	c.tell(bump.Parked)
	exposure := c.exposure()
	measured := exposure.run(c.jobs, c.stage == bump.Sweep)
	c.runs = append(c.runs, run{
		pr: c.pr, change: c.Change, request: c.request, began: c.now, ended: c.now.Add(measured.duration()),
		gpuHours: measured.gpuHours, spoiler: exposure.spoiler(),
		needless: c.stage == bump.Remeasure || c.stage == bump.Probe && c.misled,
	})
	c.after(measured.duration(), func() {
		c.charges[len(c.charges)-1].GPUHours = measured.gpuHours
		c.request, c.permitted = bump.Request{}, false
		c.judge(measured)
	})
}

func (c *course) judge(measured result) {
	if c.stage == bump.Probe {
		c.judgeProbe(measured)
		return
	}
	if c.stage != bump.Remeasure {
		c.gated, c.doubt = c.stage, nil
	}
	switch {
	case measured.fault != nil:
		c.respond(measured)
	case c.stage == bump.Remeasure:
		c.doubt.repeats = append(c.doubt.repeats, c.assess())
		c.applyGate(c.doubt.first.Confirm(c.doubt.repeats...))
	default:
		c.applyGate(c.assess())
	}
}

func (c *course) proceed() {
	if c.gated != bump.Retest {
		c.vouch()
	}
	c.smoked = c.smoked || c.gated == bump.Smoke
	switch {
	case c.gated == bump.Sweep && c.imageGone():
		c.end(bump.Superseded)
	case c.gated == bump.Sweep:
		if c.exposure().spoiler() != nil {
			c.slowValidated++
		}
		c.end(bump.Validated)
	case c.smoked:
		c.plan(bump.Sweep, c.spec.sweep)
	default:
		c.plan(bump.Smoke, c.spec.smoke)
	}
}

func (c *course) vouch() {
	for _, subject := range bump.Subjects(c.spec.smoke) {
		move, moved := bump.MoveOf(c.Change, subject.Key)
		if !moved {
			continue
		}
		c.learn(subject.Lesson(bump.GoodImage, move.To, move.Digest))
		for _, repair := range c.repairs {
			if repair.source != bump.FromMemory {
				lesson := subject.Lesson(bump.GoodRepair, move.To, move.Digest)
				lesson.Edits, lesson.ModelOnly = repair.edits, repair.class == triage.OutOfMemory
				c.learn(lesson)
			}
		}
	}
}

func (c *course) respond(measured result) {
	diagnosis := diagnose(c.signatures, measured.fault)
	for _, remedy := range bump.Remedies(diagnosis, true, c.attempts, c.Settings) {
		switch {
		case remedy == bump.RemedyRerun:
			c.attempts.Retried = append(c.attempts.Retried, diagnosis.Fingerprint)
			c.awaitPermit(selectionOf(measured.missing), false)
			return
		case remedy == bump.RemedyEdit && c.repair(measured.failing, diagnosis),
			remedy == bump.RemedyBisect && c.bisect(measured.failing, bump.Failed, diagnosis):
			return
		}
	}
	c.blame(measured.failing, diagnosis)
	c.end(bump.Failed)
}

func (c *course) repair(failing measure.Selection, diagnosis triage.Diagnosis) bool {
	made := repair{bump.FromSignature, diagnosis.Class, diagnosis.Edits, diagnosis.Fingerprint}
	if !c.mend(made) {
		return false
	}
	c.attempts.Repaired = append(c.attempts.Repaired, diagnosis.Fingerprint)
	c.attempts.Repairs++
	if made.edits = bump.BackwardCompatibleEdits(made.edits); len(made.edits) > 0 {
		c.mended = append(c.mended, made)
	}
	c.planRetest(failing)
	return true
}

func (c *course) planRetest(failing measure.Selection) {
	var plans []measure.Selection
	if len(bump.Subjects(failing)) > 0 {
		plans = c.remeasure(c.spec, failing)
	}
	if len(plans) > 0 && (c.smoked || bump.WorthRetest(plans[0], c.spec.smoke)) {
		c.plan(bump.Retest, plans[0])
	} else {
		c.smoked = false
		c.plan(bump.Smoke, c.spec.smoke)
	}
}

func (c *course) blame(failing measure.Selection, diagnosis triage.Diagnosis) {
	for _, subject := range bump.Subjects(failing) {
		if move, moved := bump.MoveOf(c.Change, subject.Key); moved {
			c.failed = failing
			c.learn(bump.Blame(failing, move.To, move.Digest, diagnosis))
		}
	}
}

// end gives an outcome. Maintainers merge what is validated and close what has regressed.
func (c *course) end(outcome bump.OutcomeName) {
	c.outcome, c.reserved, c.bisection, c.request = outcome, nil, nil, bump.Request{}
	c.outcomes[outcome]++
	if outcome != bump.Validated && outcome != bump.Regressed {
		c.closed = c.now
		delete(c.courses, c.Change.Family)
		c.tell(bump.Ended)
		return
	}
	c.tell(bump.Awaiting)
	c.after(c.world.review(c.Change), func() {
		switch {
		case c.imageGone():
			c.end(bump.Superseded)
		case outcome == bump.Regressed:
			c.end(bump.ClosedByMaintainer)
		default:
			c.merge(c.Change)
			c.end(bump.Merged)
		}
	})
}

// mayBeRepeated is the rule by which preparing a bump passes over a candidate that has had a pull request.
func (c *course) mayBeRepeated() bool {
	forgotten := c.outcome == bump.Failed && c.now.Sub(c.closed) > c.Settings.Timing.Memory
	return forgotten || c.outcome == bump.Superseded || c.outcome == bump.Deferred
}
