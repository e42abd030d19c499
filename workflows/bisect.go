package workflows

import (
	"slices"

	"go.temporal.io/sdk/workflow"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/engine/triage"
	"github.com/nightbump/nightbump/internal/measure"
	"github.com/nightbump/nightbump/internal/results"
)

// maxStrays keeps a second fault from turning the search into a walk over every image.
const maxStrays = 2

// bisection is the search for the newest image on which one point is good.
type bisection struct {
	bump.Search
	Failing measure.Selection
	Culprit bump.Culprit
	Strays  int // probes that failed in another way
	// What the bump goes back to if no image is good.
	Spec   bump.Spec
	Commit string
	End    bump.Outcome
}

// bisect begins the search, unless there is nothing to search or it has been done.
func (b *bumpState) bisect(ctx workflow.Context, measured bump.RunReport, failing measure.Selection, end bump.Outcome, loss *results.Delta) (bool, error) {
	subjects := bump.Subjects(failing)
	// A probe rewrites the files, which must not happen to a person's.
	if !b.Settings.Bisect || len(subjects) == 0 || b.Spec.Culprit != nil || b.Foreign {
		return false, nil
	}
	move, moved := bump.MoveOf(b.Change, subjects[0].Key)
	if !moved {
		return false, nil
	}
	options, err := ask(ctx, do.ListOptions, bump.ListOptionsInput{Change: b.Change, Key: move.Key, Base: b.Head.Synced})
	if err != nil || len(options) < 2 {
		return false, err
	}
	if plans, err := ask(ctx, do.PlanRemeasure, bump.RemeasureInput{Commit: b.Head.SHA, Failing: failing}); err != nil || len(plans) == 0 {
		return false, err
	}
	if err := b.post(ctx, measured, bump.NextBisect); err != nil {
		return false, err
	}
	if err := b.leaveSweep(ctx); err != nil {
		return false, err
	}
	s := &bisection{Search: bump.NewSearch(options, b.Good, b.Bad), Failing: failing, Spec: b.Spec, Commit: b.Head.SHA, End: end}
	if s.Likely != "" && !probeSiblingsImage.applies(ctx) {
		s.Search = s.With(true)
	}
	s.Culprit = bump.Culprit{
		Candidate: move.To, LastGood: move.From, Between: len(options) - 1, Point: subjects[0].Label, Diagnosis: end.Diagnosis, Loss: loss,
	}
	if s.Bad == len(options)-1 {
		s.Culprit.RunURL = b.Trial.URL
	}
	b.Bisection, b.Smoke = s, nil
	b.Mended = slices.DeleteFunc(b.Mended, func(m mended) bool { return m.Fingerprint == end.Diagnosis.Fingerprint })
	return true, b.probe(ctx)
}

// probe puts the next image on the branch and plans its run, or ends the search.
func (b *bumpState) probe(ctx workflow.Context) error {
	s := b.Bisection
	if s.Done() || s.Strays > maxStrays {
		return b.endBisection(ctx)
	}
	option := s.Options[s.Next()]
	if usable, err := b.retarget(ctx, option, bump.CommitProbe); err != nil {
		return err
	} else if !usable {
		return b.skipProbe(ctx)
	}
	plans, err := ask(ctx, do.PlanRemeasure, bump.RemeasureInput{Commit: b.Head.SHA, Failing: s.Failing})
	if err != nil {
		return err
	}
	b.plan(bump.Probe, plans[0])
	b.record(ctx, bump.Event{Kind: bump.EventProbing, Stage: bump.Probe, Detail: option.Image})
	return nil
}

// skipProbe goes on without an image that says nothing of the fault.
func (b *bumpState) skipProbe(ctx workflow.Context) error {
	b.Bisection.Search = b.Bisection.Without(b.Bisection.Next())
	return b.probe(ctx)
}

// retarget moves the branch to another image, unless that has gone from the registry.
func (b *bumpState) retarget(ctx workflow.Context, option bump.Option, kind bump.CommitKind) (usable bool, err error) {
	change := b.Change
	change.Moves = option.Moves
	prepared, err := ask(ctx, do.Prepare, b.proposal(change))
	if err != nil || prepared.Skip != "" {
		return false, err
	}
	if err := b.respecify(ctx, prepared, false); err != nil {
		return false, err
	}
	return true, b.pin(ctx, kind)
}

// judgeProbe counts an image as good only if it ran soundly and passed the gate.
func (b *bumpState) judgeProbe(ctx workflow.Context, measured bump.RunReport, failing measure.Selection) error {
	s, diagnosis := b.Bisection, measured.Diagnosis
	b.blameCluster(ctx, failing, diagnosis)
	// A cluster's fault says nothing of the image, unless it is the fault being searched for.
	if diagnosis.Class == triage.Infrastructure && diagnosis.Fingerprint != s.End.Diagnosis.Fingerprint {
		if !slices.Contains(bump.Remedies(diagnosis, true, b.Attempts, b.Settings), bump.RemedyRerun) {
			return &ending{Name: bump.Deferred, Reason: bump.ReasonInfrastructure, Diagnosis: diagnosis}
		}
		b.retry(diagnosis)
		return nil
	}
	s.Culprit.Probes++
	sound := bump.Fault(measured) == ""
	if !sound && (s.End.Name == bump.Regressed || diagnosis.Class != s.End.Diagnosis.Class) {
		s.Strays++
		return b.skipProbe(ctx)
	}
	// Where the fault is a crash, speed is for the smoke run to judge.
	good := sound && (measured.Assessment.GatePassed || s.End.Name != bump.Regressed)
	if s.Search = s.With(good); !good {
		_, s.Culprit.Loss = bump.WorstRegression(measured.Assessment)
		s.Culprit.Diagnosis, s.Culprit.RunURL = diagnosis, b.Trial.URL
	}
	return b.probe(ctx)
}

// endBisection goes on with the newest good image, or back to the candidate to end as it would have.
func (b *bumpState) endBisection(ctx workflow.Context) (err error) {
	s, subject := b.Bisection, bump.Subjects(b.Bisection.Failing)[0]
	for _, option := range s.Options[s.Bad:] {
		if s.End.Name != bump.Deferred || s.Good >= 0 {
			b.Failed = s.Failing
			b.learn(ctx, bump.Blame(s.Failing, option.Image, option.Digest, s.End.Diagnosis))
		}
	}
	culprit := s.Culprit
	if culprit.FirstBad, culprit.Found = s.Options[s.Bad].Image, s.Good >= 0; culprit.Found {
		culprit.LastGood = s.Options[s.Good].Image
	}
	if culprit, err = ask(ctx, do.InspectCulprit, bump.InspectCulpritInput{Culprit: culprit, Key: subject.Key, Base: b.Head.Synced}); err != nil {
		return err
	}
	b.Bisection, b.Spec.Culprit, b.Attempts.Repaired = nil, &culprit, nil
	if culprit.Found {
		if usable, err := b.retarget(ctx, s.Options[s.Good], bump.CommitRetarget); err != nil {
			return err
		} else if !usable {
			return &ending{Name: bump.Superseded, Reason: bump.ReasonImageGone, Detail: culprit.LastGood}
		}
		b.record(ctx, bump.Event{Kind: bump.EventRetargeted, Detail: culprit.LastGood})
		b.plan(bump.Smoke, b.Spec.Smoke)
		return b.describe(ctx)
	}
	b.Spec, b.Change = s.Spec, s.Spec.Change
	if b.Spec.Culprit = &culprit; b.Head.SHA != s.Commit {
		edit := b.edit(ctx, bump.CommitRetarget, b.Head)
		edit.Restore = s.Commit
		head, err := ask(ctx, do.CommitImage, edit)
		if err == nil {
			err = b.push(ctx, head)
		}
		if err != nil {
			return err
		}
	}
	return (*ending)(&s.End)
}
