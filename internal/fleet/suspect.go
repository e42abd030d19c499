package fleet

import (
	"slices"
	"time"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/measure"
	"github.com/nightbump/nightbump/internal/pin"
)

// maxSuspects is small because a point takes as much room as several lessons.
const maxSuspects = 48

// suspect is the point or eval on which a family last found a candidate bad.
type suspect struct {
	Family  string
	PR      int
	Failed  measure.Selection
	Expires time.Time
}

// noteSuspect is called only for a new lesson of a bad image, so that a repeated
// summary neither prolongs a suspect nor brings back one that was forgotten.
func (f *Fleet) noteSuspect(summary bump.Summary, at time.Time) {
	if len(bump.Subjects(summary.Failed)) == 0 {
		return
	}
	expires := at.Add(f.Setup.Settings.Timing.Memory)
	next := suspect{Family: summary.Change.Family, PR: summary.PR, Failed: summary.Failed, Expires: expires}
	f.dropSuspect(next.Family)
	f.Suspects = latest(append(f.Suspects, next), maxSuspects)
}

func (f *Fleet) dropSuspect(family string) {
	f.Suspects = slices.DeleteFunc(f.Suspects, func(s suspect) bool { return s.Family == family })
}

// movedKey returns the key of the suspect's point, if the change moves that key.
func (s *suspect) movedKey(change pin.Change) (key string, moved bool) {
	if s.Family != change.Family {
		return "", false
	}
	move, moved := bump.MoveOf(change, bump.Subjects(s.Failed)[0].Key)
	return move.Key, moved
}

// suspectOf returns what a bump should try before its smoke run, if anything.
func (f *Fleet) suspectOf(change pin.Change) measure.Selection {
	for i := range f.Suspects {
		if _, moved := f.Suspects[i].movedKey(change); moved {
			return f.Suspects[i].Failed
		}
	}
	return measure.Selection{}
}

// dropPassedSuspect drops a suspect once a later bump is validated. An older
// image, chosen by a bisection or to avoid a bad one, proves nothing.
func (f *Fleet) dropPassedSuspect(b *live, summary bump.Summary) {
	if summary.Outcome != bump.Validated || len(bump.Subjects(summary.Failed)) > 0 {
		return
	}
	f.Suspects = slices.DeleteFunc(f.Suspects, func(s suspect) bool {
		key, moved := s.movedKey(summary.Change)
		return moved && s.PR != summary.PR && !b.Entry.subject(key).Older
	})
}

// foundBadImage reports whether any of the memories is of an image that a family found bad.
func foundBadImage(memories []bump.Memory, family string) bool {
	return slices.ContainsFunc(memories, func(m bump.Memory) bool { return m.Kind == bump.BadImage && m.Family == family })
}
