package bump

import (
	"cmp"
	"slices"

	"github.com/nightbump/nightbump/internal/engine/launch"
	"github.com/nightbump/nightbump/internal/engine/triage"
	"github.com/nightbump/nightbump/internal/measure"
	"github.com/nightbump/nightbump/internal/pin"
	"github.com/nightbump/nightbump/internal/results"
)

// Remedy is one answer to a failed run.
type Remedy string

// The remedies, cheapest first.
const (
	RemedyRerun   Remedy = "rerun"
	RemedyEdit    Remedy = "edit"
	RemedyCommand Remedy = "command"
	RemedyBisect  Remedy = "bisect"
)

// Attempts is what a bump has done about its failures.
type Attempts struct {
	Repairs int
	// The fingerprint of each failure that was answered in that way.
	Retried, Repaired []string `json:",omitempty"`
	Refusals          []string `json:",omitempty"`
}

// Remedies returns what is worth trying for a failure, in order. The bump gives
// up when none of them comes to anything. located says that a GPU job failed.
func Remedies(d triage.Diagnosis, located bool, done Attempts, s Settings) (remedies []Remedy) {
	if count(done.Retried, d.Fingerprint) < d.Retries && len(done.Retried) < s.Limits.InfrastructureRetries {
		return []Remedy{RemedyRerun}
	}
	if !located {
		return nil
	}
	// The same failure twice ends repairing, unless the repair is one that goes in steps.
	repaired := count(done.Repaired, d.Fingerprint)
	if ImagesFault(d) && done.Repairs < s.Limits.Repairs {
		if len(d.Edits) > 0 && repaired <= d.Repeats {
			remedies = append(remedies, RemedyEdit)
		}
		if s.RepairCommand && repaired == 0 {
			remedies = append(remedies, RemedyCommand)
		}
	}
	if d.Bisect && s.Bisect {
		remedies = append(remedies, RemedyBisect)
	}
	return remedies
}

func count(list []string, value string) (n int) {
	for _, item := range list {
		if item == value {
			n++
		}
	}
	return n
}

// ClustersFault reports whether a later bump may fare better on a mended cluster.
// The candidate is looked up before each run, so a missing image is another, and stays missing.
func ClustersFault(d triage.Diagnosis) bool {
	return d.Class == triage.Infrastructure && d.Signature != triage.ImageMissing
}

// ImagesFault reports whether a failure may be repaired, or held against the image.
func ImagesFault(d triage.Diagnosis) bool {
	return d.Class != triage.Infrastructure && d.Class != triage.ModelAccess
}

// BackwardCompatibleEdits returns the edits that suit an older image too, which may not know a flag's new name.
func BackwardCompatibleEdits(edits []launch.Edit) []launch.Edit {
	return slices.DeleteFunc(slices.Clone(edits), func(e launch.Edit) bool { return e.Op == launch.Rename || e.Op == launch.Remove })
}

// WorthRetest reports whether a run of what has failed should go before the
// smoke run: it is cheaper, or measures something that the smoke run does not.
func WorthRetest(retest, smoke measure.Selection) bool {
	covered := Subjects(smoke)
	return retest.GPUHours() < smoke.GPUHours() || slices.ContainsFunc(Subjects(retest), func(s Subject) bool { return !slices.Contains(covered, s) })
}

// BreachedRules returns the rules of the gate that an assessment stands in breach of.
func BreachedRules(a results.Assessment) (rules []results.Rule) {
	add := func(s results.Standing) {
		for _, breach := range s.Breaches {
			if s.Fails() && !slices.Contains(rules, breach.Rule) {
				rules = append(rules, breach.Rule)
			}
		}
	}
	for _, p := range a.Points {
		add(p.Standing)
	}
	for _, e := range a.Evals {
		add(e.Standing)
	}
	return rules
}

// Passes reports whether an assessment passes the gate, or fails it only in
// ways that a person has accepted. Accepting a slower image accepts no wrong answers.
func Passes(a results.Assessment, accepted []results.Rule) bool {
	broken := BreachedRules(a)
	return a.GatePassed || len(broken) > 0 && !slices.ContainsFunc(broken, func(r results.Rule) bool { return !slices.Contains(accepted, r) })
}

// WorstRegression returns the one measurement of a new image that shows a regression
// best, and its change where it is a point's.
func WorstRegression(a results.Assessment) (worst measure.Selection, loss *results.Delta) {
	for _, e := range a.Evals {
		if e.Fails() && !e.Unmoved {
			return measure.Selection{Evals: []measure.Eval{e.Eval}}, nil
		}
	}
	furthest := -1.0
	for _, p := range a.Points {
		for _, breach := range p.Breaches {
			beyond := max(breach.Value, -breach.Value) / cmp.Or(max(breach.Limit, -breach.Limit), 1)
			if !p.Fails() || p.Unmoved || beyond <= furthest {
				continue
			}
			furthest, worst, loss = beyond, measure.Selection{Points: []measure.Point{p.Point}}, nil
			if breach.Rule != results.RequestErrors {
				loss = &results.Delta{Metric: breach.Metric, Change: breach.Value, Signal: results.Worse}
			}
		}
	}
	return worst, loss
}

// Subject is what one point or eval is of.
type Subject struct {
	measure.Identity
	Key, Runner, Label string
}

// Subjects lists what a selection measures, its points first.
func Subjects(s measure.Selection) (subjects []Subject) {
	for _, p := range s.Points {
		subjects = append(subjects, Subject{p.Identity, p.Key, p.Runner, p.Label()})
	}
	for _, e := range s.Evals {
		subjects = append(subjects, Subject{e.Identity, e.Key, e.Runner, e.Label()})
	}
	return subjects
}

// Lesson returns a lesson learnt on the subject.
func (s Subject) Lesson(kind LessonKind, image, digest string) Lesson {
	return Lesson{Kind: kind, Image: image, Digest: digest, Hardware: s.Hardware, Runner: s.Runner, ModelPrefix: s.ModelPrefix}
}

// Blame returns the lesson that an image is bad at one point or eval. A zero diagnosis is a regression.
func Blame(failing measure.Selection, image, digest string, d triage.Diagnosis) Lesson {
	lesson := Subjects(failing)[0].Lesson(BadImage, image, digest)
	anyModel := d.Class == triage.Incompatible || d.Class == triage.ImageBug && d.Signature != triage.UnsupportedModel
	lesson.ModelOnly, lesson.Cause = !anyModel, cmp.Or(d.Signature, string(d.Class), "regression")
	return lesson
}

// MoveOf returns the move of a key, unless the key stays where it is.
func MoveOf(change pin.Change, key string) (pin.Move, bool) {
	i := slices.IndexFunc(change.Moves, func(m pin.Move) bool { return m.Key == key })
	if i < 0 {
		return pin.Move{}, false
	}
	return change.Moves[i], true
}

// Missing returns what an assessment has no sound measurement of.
func Missing(a results.Assessment) (missing measure.Selection) {
	for _, p := range a.Points {
		if !p.Verified() {
			missing.Points = append(missing.Points, p.Point)
		}
	}
	for _, e := range a.Evals {
		if !e.Verified() && !slices.Contains(missing.Evals, e.Eval) {
			missing.Evals = append(missing.Evals, e.Eval)
		}
	}
	return missing
}

// NewRequest describes a run to the fleet.
func NewRequest(number int, stage Stage, jobs measure.Selection) Request {
	request := Request{Number: number, Stage: stage, Nodes: max(jobs.Nodes(), 1), GPUHours: jobs.GPUHours()}
	for _, subject := range Subjects(jobs) {
		if !slices.Contains(request.Runners, subject.Runner) {
			request.Runners = append(request.Runners, subject.Runner)
		}
	}
	return request
}
