package fleet

import (
	"slices"
	"strings"
	"time"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/engine/launch"
)

const (
	maxMemories = 300
	// Two infrastructure failures within faultWindow rest a cluster.
	faultWindow = 2 * day
)

// learn takes the lessons that are new in a summary.
func (f *Fleet) learn(b *live, summary bump.Summary) {
	lessons := summary.Lessons[min(b.Learnt, len(summary.Lessons)):]
	b.Learnt += len(lessons)
	for _, lesson := range lessons {
		f.remember(bump.Memory{ID: memoryID(lesson, b.name()), Lesson: lesson, Family: b.name(), PR: summary.PR})
		if lesson.Kind == bump.BadImage {
			f.noteSuspect(summary, lesson.At)
		} else if lesson.Stage == bump.Sweep && !blames(f.Memory, b.name()) {
			f.dropSuspect(b.name()) // a retry has overturned the family's last bad image
		}
	}
	f.acquit(b, summary)
}

// forget clears one lesson, or "all", and reports whether there was such a thing.
// A family's suspect goes with the last of its bad images.
func (f *Fleet) forget(id string) bool {
	if id == "all" {
		f.Memory, f.Suspects = nil, nil
		return true
	}
	i := slices.IndexFunc(f.Memory, func(m bump.Memory) bool { return m.ID == id })
	if i < 0 {
		return false
	}
	gone := f.Memory[i]
	if f.Memory = slices.Delete(f.Memory, i, i+1); gone.Kind == bump.BadImage && !blames(f.Memory, gone.Family) {
		f.dropSuspect(gone.Family)
	}
	return true
}

func (f *Fleet) expire(now time.Time) {
	f.Memory = slices.DeleteFunc(f.Memory, func(m bump.Memory) bool { return !now.Before(m.Expires) })
	f.Suspects = slices.DeleteFunc(f.Suspects, func(s suspect) bool { return !now.Before(s.Expires) })
}

// memoryID is the same for two lessons that say the same.
func memoryID(l bump.Lesson, family string) string {
	parts := []string{l.Digest, l.Hardware, l.ModelPrefix}
	switch l.Kind {
	case bump.ClusterFault:
		parts = []string{l.Runner, family, l.At.UTC().Format(time.RFC3339Nano)}
	case bump.GoodRepair:
		for _, edit := range l.Edits {
			parts = append(parts, string(edit.Op), edit.Name, edit.NewName, edit.Value)
		}
	}
	// The later of a bad and a good verdict on one point replaces the other.
	return shortHash(parts...)
}

func (f *Fleet) remember(m bump.Memory) {
	if slices.ContainsFunc(f.Memory, func(old bump.Memory) bool { return old.ID == m.ID && !m.Overturns(old.Lesson) }) {
		return
	}
	timing := f.Setup.Settings.Timing
	if m.Expires = m.At.Add(timing.Memory); m.Kind == bump.ClusterFault {
		m.Expires = m.At.Add(min(timing.Memory, faultWindow+timing.RestCluster))
	}
	m.Cause = clip(m.Cause)
	f.Memory = append(slices.DeleteFunc(f.Memory, func(old bump.Memory) bool { return old.ID == m.ID }), m)
	if len(f.Memory) > maxMemories {
		// To forget a good image costs a wait; to forget a bad one, GPU hours.
		i := max(slices.IndexFunc(f.Memory, func(old bump.Memory) bool { return old.Kind == bump.GoodImage }), 0)
		f.Memory = slices.Delete(f.Memory, i, i+1)
	}
	f.settled = false
}

// condemns reports whether a lesson says that its image would break a subject.
func condemns(l *bump.Lesson, s Subject) bool {
	return l.Kind == bump.BadImage && l.Digest != "" && l.Hardware == s.Hardware && (!l.ModelOnly || l.ModelPrefix == s.ModelPrefix)
}

// clears reports whether a lesson says that its image works for a subject.
func clears(l *bump.Lesson, s Subject) bool {
	return l.Kind == bump.GoodImage && l.Hardware == s.Hardware && l.ModelPrefix == s.ModelPrefix
}

// verdict returns the latest of the lessons that say how an image does for a subject, or nil.
func verdict(lessons []bump.Lesson, s Subject, digest string) *bump.Lesson {
	for i := len(lessons) - 1; i >= 0; i-- {
		if l := &lessons[i]; l.Digest == digest && (condemns(l, s) || clears(l, s)) {
			return l
		}
	}
	return nil
}

// KnownBad reports whether lessons say that an image would break a subject.
func KnownBad(lessons []bump.Lesson, s Subject, digest string) bool {
	l := verdict(lessons, s, digest)
	return l != nil && l.Kind == bump.BadImage
}

// NewestSound returns the index of the newest of a line's digests, oldest
// first, that is not known to be bad, or -1. A bisection tries only a few, so
// those between two that failed alike count as bad too, unless one was good.
func NewestSound(lessons []bump.Lesson, s Subject, digests []string) int {
	untried, cause := -1, ""
	for i := len(digests) - 1; i >= 0; i-- {
		switch l := verdict(lessons, s, digests[i]); {
		case l == nil:
			untried = max(untried, i)
		case l.Kind == bump.GoodImage:
			return max(untried, i)
		case untried >= 0 && (cause == "" || l.Cause != cause):
			return untried
		default:
			untried, cause = -1, l.Cause
		}
	}
	return untried
}

// brief adds to a start what other bumps have learnt that bears on it.
func (p *pass) brief(start *bump.Start, entry *queued) {
	start.Suspect = p.suspectOf(start.Change)
	for i := range p.Memory {
		l := &p.Memory[i].Lesson
		for _, move := range start.Change.Moves {
			s := entry.subject(move.Key)
			switch {
			case l.Kind == bump.GoodRepair:
				for _, edit := range l.Edits {
					if carriesOver(l, edit, s, move.To, move.Digest) {
						start.Repairs = addOnce(start.Repairs, edit)
					}
				}
			case KnownBad(p.lessons[l.Digest], s, l.Digest):
				// Whoever asks for a bad image wants it tried.
				if l.Digest != move.Digest {
					start.Bad = addOnce(start.Bad, l.Digest)
				}
			case clears(l, s):
				start.Good = addOnce(start.Good, l.Digest)
			}
		}
	}
	start.Good = slices.DeleteFunc(start.Good, func(digest string) bool { return slices.Contains(start.Bad, digest) })
}

// carriesOver reports whether an edit that worked is likely to be needed on
// another image: the same one, or the newest of the same line.
func carriesOver(l *bump.Lesson, edit launch.Edit, s Subject, image, digest string) bool {
	// A lowered or raised number suits one model on one GPU.
	if (l.ModelOnly || edit.Op == launch.Lower || edit.Op == launch.Raise) && (l.Hardware != s.Hardware || l.ModelPrefix != s.ModelPrefix) {
		return false
	}
	return l.Digest == digest || !s.Older && l.Image != "" && lineOf(l.Image) == lineOf(image)
}

// lineOf is an image's name without the words of its tag that hold versions, dates and commits.
func lineOf(image string) string {
	tagged, _ := splitImage(image)
	name, tag, _ := strings.Cut(tagged, ":")
	words := strings.FieldsFunc(tag, func(r rune) bool { return r == '-' || r == '_' })
	return name + ":" + strings.Join(slices.DeleteFunc(words, func(word string) bool { return strings.ContainsAny(word, "0123456789") }), "-")
}

// restingClusters returns until when each cluster rests.
func (f *Fleet) restingClusters(now time.Time) map[string]time.Time {
	rests, faults := map[string]time.Time{}, map[string][]time.Time{}
	for i := range f.Memory {
		m := &f.Memory[i]
		if m.Kind != bump.ClusterFault {
			continue
		}
		for _, cluster := range f.clusters([]string{m.Runner}) {
			for _, other := range faults[cluster] {
				until := slices.MaxFunc([]time.Time{m.At, other}, time.Time.Compare).Add(f.Setup.Settings.Timing.RestCluster)
				if m.At.Sub(other).Abs() <= faultWindow && until.After(now) && until.After(rests[cluster]) {
					rests[cluster] = until
				}
			}
			faults[cluster] = append(faults[cluster], m.At)
		}
	}
	return rests
}
