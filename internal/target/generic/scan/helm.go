package scan

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// otherValuesFile fits values-prod.yaml, values.prod.yaml and prod-values.yaml.
var otherValuesFile = regexp.MustCompile(`^(values[._-][^/]+|[^/]+[._-]values)\.ya?ml$`)

// otherValues returns the files beside a chart's values.yaml that are laid over it.
// The folder ends in a slash, or is "".
func (s *scanner) otherValues(folder string) (names []string) {
	for _, name := range s.listedUnder(folder) {
		if otherValuesFile.MatchString(strings.TrimPrefix(name, folder)) {
			names = append(names, name)
		}
	}
	return names
}

// inheritValues completes each image that a chart's other values set in part,
// with the fields of values.yaml that Helm would merge into it.
func (s *scanner) inheritValues(f *file) {
	folder, base := path.Split(f.path)
	if !otherValuesFile.MatchString(base) || len(f.documents) == 0 || s.open(folder+"Chart.yaml") == nil {
		return
	}
	var others []*node
	for _, name := range s.otherValues(folder) {
		if name != f.path {
			others = append(others, s.firstOf(".", name))
		}
	}
	s.inherit(f.documents[0], s.firstOf(folder, "values.yaml"), others)
}

// inherit goes down a mapping, its default, and the same mapping in the other files of values.
func (s *scanner) inherit(own, defaults *node, others []*node) {
	if defaults == nil || own.isList { // Helm replaces a list whole
		return
	}
	for _, child := range own.children {
		if child.children == nil || defaults.get(child.name) == nil {
			continue
		}
		below := make([]*node, len(others))
		for i, other := range others {
			below[i] = other.get(child.name)
		}
		s.inherit(child, defaults.get(child.name), below)
	}
	tag, repository, defaultRepository := own.get("tag"), own.get("repository"), defaults.textOf("repository").String()
	switch {
	case tag != nil && repository == nil && defaultRepository != "":
		inheritFields(own, defaults, tag, "registry", "repository", "digest")
		s.ambiguous[own.get("repository")] = slices.ContainsFunc(others, func(other *node) bool {
			name := other.textOf("repository").String()
			return name != "" && name != defaultRepository && !hasOwn(other, "tag")
		})
	case repository != nil && tag == nil && (defaultRepository == "" || s.isEngine(defaultRepository)):
		inheritFields(own, defaults, repository, "registry", "tag", "digest")
	}
}

func (s *scanner) isEngine(repository string) bool {
	return s.engines.known(repository) || looksLikeBuild(repository)
}

// hasOwn reports whether a mapping's own file writes one of its fields.
func hasOwn(mapping *node, name string) bool {
	written := mapping.textOf(name)
	return written != nil && written[0].owner.file == mapping.file
}

// inheritFields adds the fields that a mapping lacks, at the place of one that
// it has. As with an alias, their values belong to where they are written.
func inheritFields(own, defaults, beside *node, names ...string) {
	for _, name := range names {
		if own.get(name) == nil && defaults.get(name) != nil {
			own.add(name, beside.span).value = defaults.textOf(name)
		}
	}
}
