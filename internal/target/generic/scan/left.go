package scan

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

const (
	slashForColon = "it has a / where the : before its tag should be"
	builtHere     = "it names an image that is built here"

	repositoryInDoubt = "its chart's values name several repositories for it; write the repository beside the tag"
)

var ignoreMark = regexp.MustCompile(`(?i)(#|//|/\*).*\bnightbump:\s*ignore\b`)

// whyLeft says why a pin is not moved whatever its tag, or returns "".
func (s *scanner) whyLeft(g *group) string {
	if why := g.home.owner.file.whyLeft(); why != "" {
		return why
	}
	for _, u := range g.uses {
		if u.isIgnored() {
			return "it is marked nightbump: ignore"
		}
		if u.left != "" {
			return u.left
		}
	}
	ref := g.uses[0].reference
	if i := slices.IndexFunc(ref.whole, func(p part) bool { return p.unknown }); i >= 0 {
		if ref.whole[i].owner == nil {
			return "it cannot be resolved: its tag is set by a chart or a base, not here"
		}
		return fmt.Sprintf("it cannot be resolved: %.80s has no known value", printable(ref.whole[i].value))
	}
	if ref.pulled() == "" {
		return "it is not a valid image reference"
	}
	if other := s.otherImages[g.home.place()]; other != "" {
		return fmt.Sprintf("its tag is also that of %s, which is no engine; give each its own", other)
	}
	return ""
}

func whyFloating(tag string, ref reference) string {
	switch {
	case ref.isBare():
		return "it has no tag, so it floats"
	case tag == "":
		return "it has only a digest; write its tag in a comment after it"
	}
	return fmt.Sprintf("the tag %s floats: it names no version or build", tag)
}

// isIgnored looks for the mark at each line that the reference is written on,
// and at the key above split fields.
func (u use) isIgnored() bool {
	places := []place{{u.at.file, u.at.start}}
	if parent := u.at.parent; parent != nil && (parent.kind == Command || imageField.MatchString(plainName(parent.name))) {
		places = append(places, place{parent.file, parent.start})
	}
	for _, p := range u.whole.written() {
		places = append(places, p.place())
	}
	return slices.ContainsFunc(places, isMarked)
}

// isMarked reports whether the mark is on a line, or in the comments right above it.
func isMarked(at place) bool {
	line := at.file.lineAround(at.offset)
	for !ignoreMark.Match(at.file.data[line.Start:line.End]) {
		if line.Start == 0 {
			return false
		}
		line = at.file.lineAround(line.Start - 1)
		above := strings.TrimLeft(at.file.slice(line), " \t"+byteOrderMark)
		if !strings.HasPrefix(above, "#") && !strings.HasPrefix(above, "//") {
			return false
		}
	}
	return true
}
