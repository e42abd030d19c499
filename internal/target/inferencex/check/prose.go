package check

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/nightbump/nightbump/internal/lists"
	"github.com/nightbump/nightbump/internal/target/finding"
	"github.com/nightbump/nightbump/registry"
)

// imageSet is a few images that a text may name.
type imageSet []registry.Ref

func (s *imageSet) add(image string) {
	ref, err := registry.ParseRef(image)
	if err == nil && !slices.ContainsFunc(*s, func(other registry.Ref) bool { return other.String() == image }) {
		*s = append(*s, ref)
	}
}

func (s imageSet) holds(m mention) bool { return slices.ContainsFunc(s, m.names) }

func (s imageSet) String() string { return strings.Join(lists.Map(s, registry.Ref.String), ", ") }

// images returns what the bump leaves, what it takes up, and what its families keep.
func (r *review) images() (old, updated, kept imageSet) {
	for _, m := range r.moves {
		old.add(m.from)
		updated.add(m.Image)
	}
	for _, pin := range r.head.Pins() {
		if r.movedFamilies[pin.Family] && !r.movedKeys[pin.Key] {
			kept.add(pin.Image)
		}
	}
	return old, updated, kept
}

// misnamed returns the mentions in a text that disagree with the diff. An image
// named in passing, such as a baseline's or another bump's, is allowed beside the right one, but
// not in a title.
func (r *review) misnamed(text string, title bool) []mention {
	old, updated, kept := r.images()
	if text == "" || len(updated) == 0 {
		return nil
	}
	words := vocabulary{images: slices.Concat(old, updated)}
	for _, m := range r.moves {
		words.keyParts = append(words.keyParts, strings.Split(strings.ToLower(m.Key+"-"+m.Hardware), "-")...)
		words.keyParts = append(words.keyParts, strings.ToLower(m.Key))
	}
	words.keyParts = lists.SortedSet(words.keyParts)
	mentions := words.mentionsIn(text)
	namesUpdate := slices.ContainsFunc(mentions, updated.holds)
	return slices.DeleteFunc(mentions, func(m mention) bool {
		switch {
		case m.cited && namesUpdate && !title:
			return true
		case m.role == goal:
			return updated.holds(m) || namesUpdate && kept.holds(m)
		case m.role == origin:
			return old.holds(m)
		default:
			return updated.holds(m) || old.holds(m) || kept.holds(m) || namesUpdate && !title
		}
	})
}

// report adds a finding for each wrong mention in a text that starts at a place.
func (r *review) report(start place, wrong []mention, warning bool) {
	const most = 20 // more would bury the other findings
	if len(wrong) == 0 {
		return
	}
	old, updated, _ := r.images()
	for _, m := range wrong[:min(len(wrong), most)] {
		direction, right := "to", updated
		if m.role == origin {
			direction, right = "from", old
		}
		line := start.line
		if line > 0 {
			line += m.line
		}
		inPassing := m.plain && m.role == aside && start.file != finding.TitleFile
		r.findings = append(r.findings, finding.Finding{
			File: start.file, Line: line, Warning: warning || inPassing,
			Message: fmt.Sprintf("the text names %.300s, but the diff moves %s %s", m.text, direction, right),
			Fix:     "name the image of the diff, or change the diff",
		})
	}
}

var (
	// engineTag starts as only an engine's image is tagged.
	engineTag = regexp.MustCompile(`^(v\d+\.\d+[\w.]*-(cu|rocm|mi|ubuntu)\d|rocm\d[\d.]*[_-]ubuntu|(cu\d+-)?nightly[_-][\w.-]*\d)`)
	// versionStart holds a version's series: its major number or, below 1, its minor too.
	versionStart = regexp.MustCompile(`^v?(0\.\d+|[1-9]\d*)\.\d`)
	plainVersion = regexp.MustCompile(`^v?[\d.]+$`)
	vVersion     = regexp.MustCompile(`^v\d+\.\d+`)
	numberOrHash = regexp.MustCompile(`[0-9a-f]{7,}|\d+`)
)

// looksLikeTag reports whether a word can only be a tag: it is an engine's, or
// differs from one of the bump's in numbers alone.
func (v vocabulary) looksLikeTag(word string) bool {
	if engineTag.MatchString(word) {
		return true
	}
	shape := shapeOf(word)
	return !plainVersion.MatchString(shape) && strings.Contains(shape, "0") && v.hasShapeOf(word)
}

// hasShapeOf reports whether one of the bump's tags has a word's shape and series.
func (v vocabulary) hasShapeOf(word string) bool {
	return slices.ContainsFunc(v.images, func(image registry.Ref) bool {
		return series(image.Tag()) == series(word) && shapeOf(image.Tag()) == shapeOf(word)
	})
}

func shapeOf(tag string) string { return numberOrHash.ReplaceAllString(tag, "0") }

// looksLikeVersion reports whether a word may be the version of an image. Without
// a "v" it must be of the series of one of the bump's, unlike "ROCm 7.2.0".
func (v vocabulary) looksLikeVersion(word string) bool {
	return vVersion.MatchString(word) || series(word) != "" && strings.Count(word, ".") > 1 &&
		slices.ContainsFunc(v.images, func(image registry.Ref) bool { return series(image.Tag()) == series(word) })
}

func series(tag string) string {
	if match := versionStart.FindStringSubmatch(tag); match != nil {
		return match[1]
	}
	return ""
}
