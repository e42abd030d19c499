package scan

import (
	"regexp"
	"slices"
	"strings"
)

var (
	companionField = regexp.MustCompile(`^(vllm|sglang|llamacpp)(version|tag|ref|imagetag)?$`)
	versionInTag   = regexp.MustCompile(`(?:^v?|vllm_?)(\d+(?:\.\d+)+(?:rc\d+)?(?:\.post\d+)?)|\b(b\d+)$`)
)

// versionOf returns the engine's version in a tag, without a v, or "".
func versionOf(tag string) string {
	match := versionInTag.FindStringSubmatch(tag)
	if match == nil {
		return ""
	}
	return match[1] + match[2]
}

// respell returns what a field that repeats the old tag or its version becomes
// with the new tag. It returns "" if the field repeats neither.
func respell(field, oldTag, newTag string) string {
	oldVersion, newVersion := versionOf(oldTag), versionOf(newTag)
	switch {
	case field == oldTag:
		return newTag
	case oldVersion == "" || newVersion == "":
		return ""
	case field == oldVersion:
		return newVersion
	case field == "v"+oldVersion:
		return "v" + newVersion
	}
	return ""
}

// attachCompanions gives each field such as VLLM_VERSION to the pins of its
// engine that are nearest to it in their file, if it repeats their version.
func attachCompanions(pins []Pin, groups []*group) {
	for _, document := range groups[0].home.owner.file.documents {
		document.walk(func(n *node) {
			if n.value == nil || n.name == "" {
				return
			}
			match := companionField.FindStringSubmatch(plainName(n.name))
			if match == nil || slices.ContainsFunc(groups, func(g *group) bool { return g.home.owner == n.value[0].owner }) {
				return
			}
			for _, i := range nearest(n, match[1], groups) {
				if tag := pins[i].reference.tag.String(); respell(n.value.String(), tag, tag) != "" {
					pins[i].companions = append(pins[i].companions, n.value)
				} else {
					pins[i].strays = append(pins[i].strays, n.value)
				}
			}
		})
	}
}

// Lag is a version field that has not followed its pin's tag.
type Lag struct {
	File        string
	Line        int
	Name        string
	Value, Want string
}

// Lagging returns the fields that repeated a pin's version in an earlier scan, and
// now repeat no pin's.
func (r *Result) Lagging(earlier, now Pin) (lags []Lag) {
	for _, field := range now.strays {
		written := field[0]
		isField := func(other text) bool { return other[0].owner.path() == written.owner.path() }
		at := slices.IndexFunc(earlier.companions, isField)
		followsAnother := slices.ContainsFunc(r.Pins, func(p Pin) bool {
			return p.File == now.File && slices.ContainsFunc(p.companions, isField)
		})
		if at < 0 || followsAnother {
			continue
		}
		want := respell(earlier.companions[at].String(), earlier.reference.tag.String(), now.reference.tag.String())
		if f := written.owner.file; want != "" {
			lags = append(lags, Lag{f.path, f.line(written.start), written.owner.name, field.String(), want})
		}
	}
	return lags
}

// nearest returns the indexes of an engine's groups that share the deepest ancestor with a node.
func nearest(n *node, engine string, groups []*group) []int {
	for ancestor := n.parent; ancestor != nil; ancestor = ancestor.parent {
		var found []int
		for i, g := range groups {
			if strings.Contains(plainName(g.uses[0].repository()), engine) && isBelow(g.home.owner, ancestor) {
				found = append(found, i)
			}
		}
		// Another item of a list, or another service, is another thing.
		if found != nil || ancestor.parent != nil && ancestor.parent.isList || ancestor.isIn("services", "jobs") {
			return found
		}
	}
	return nil
}

func isBelow(n, ancestor *node) bool {
	return n != nil && (n == ancestor || isBelow(n.parent, ancestor))
}
