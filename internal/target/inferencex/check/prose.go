package check

import (
	"fmt"
	"slices"
	"strings"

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

func (s imageSet) String() string {
	names := make([]string, len(s))
	for i, ref := range s {
		names[i] = ref.String()
	}
	return strings.Join(names, ", ")
}

// images returns what the bump leaves, what it takes up, and what its families keep.
func (r *review) images() (old, updated, kept imageSet) {
	moved, families := map[string]bool{}, map[string]bool{}
	for _, m := range r.moves {
		old.add(m.from)
		updated.add(m.Image)
		moved[m.Key], families[m.Family] = true, true
	}
	for _, pin := range r.head.Pins() {
		if families[pin.Family] && !moved[pin.Key] {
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
	slices.Sort(words.keyParts)
	words.keyParts = slices.Compact(words.keyParts)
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
		inPassing := m.plain && m.role == aside && start.file != TitleFile
		r.findings = append(r.findings, Finding{
			File: start.file, Line: line, Warning: warning || inPassing,
			Message: fmt.Sprintf("the text names %.300s, but the diff moves %s %s", m.text, direction, right),
			Fix:     "name the image of the diff, or change the diff",
		})
	}
}
