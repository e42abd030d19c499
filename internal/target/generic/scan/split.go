package scan

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

var (
	// The last word of a field that holds a repository. What is before it, the
	// stem, also starts the names of the other fields: vllmImage and vllmTag.
	repositoryField = regexp.MustCompile(`^(.*?)(image(?:repository|repo|name)?|repository|repo|newname|name|container)$`)
	plainRepository = regexp.MustCompile(`^[\w.:/#$%{}() |"'-]+$`)
)

// joinSplitFields returns a node's value with the registry, tag and digest that
// its siblings hold, and whether it has any.
func (s *scanner) joinSplitFields(n *node) (text, bool) {
	if n.parent == nil || len(n.parent.children) > maxSplitSiblings {
		return n.value, false
	}
	field := plainName(n.name)
	match := repositoryField.FindStringSubmatch(field)
	if match == nil || !plainRepository.MatchString(n.value.String()) {
		return n.value, false
	}
	if field == "name" && n.parent.get("newName") != nil {
		return nil, false // Kustomize replaces this name
	}
	sibling := func(endings ...string) *node {
		return siblingNamed(n, []string{field, match[1], match[1] + "image"}, endings)
	}
	if match[2] == "name" && sibling("repository", "repo") != nil {
		return n.value, false
	}
	joined := n.value
	// Operators write repository: vllm beside image: vllm-openai.
	image, folder := n.parent.get("image"), n.parent.get("repository")
	if image != nil && folder != nil && looksLikeBuild(image.value.String()) && !strings.Contains(image.value.String(), "/") {
		if n == folder {
			return nil, false
		}
		joined = slices.Concat(folder.value, separator("/"), joined)
	}
	if !hasHost(joined) {
		if host := sibling("registry"); host != nil && host.value != nil {
			joined = slices.Concat(host.value.slice(0, len(strings.TrimRight(host.value.String(), "/"))), separator("/"), joined)
		}
	}
	if !splitReference(s.expand(n.value, n)[0]).isBare() {
		return joined, false
	}
	tag, digest := sibling("tag", "newtag", "version"), sibling("digest", "sha", "sha256")
	if tag != nil && tag.value != nil {
		joined = slices.Concat(joined, separator(":"), tag.value)
	} else if digest == nil || digest.value == nil {
		implied := s.impliedTag(n, tag != nil)
		if implied == nil {
			return joined, false
		}
		joined = slices.Concat(joined, separator(":"), implied)
	}
	if digest != nil && digest.value != nil {
		joined = slices.Concat(joined, separator("@"), digest.value)
	}
	return joined, true
}

const maxSplitSiblings = 2000

func hasHost(name text) bool {
	first, _, hasSlash := strings.Cut(name.String(), "/")
	return hasSlash && strings.ContainsAny(first, ".:")
}

// siblingNamed returns the sibling whose name is one of the stems and one of the endings.
func siblingNamed(n *node, stems, endings []string) *node {
	for _, ending := range endings {
		var found *node
		for _, other := range n.parent.children {
			// Of the branches of a template or a script, the nearest one counts.
			if other == n || len(other.name) < len(ending) || other.children != nil ||
				found != nil && distance(found, n) < distance(other, n) {
				continue
			}
			if stem, ok := strings.CutSuffix(plainName(other.name), ending); ok && slices.Contains(stems, stem) {
				found = other
			}
		}
		if found != nil {
			return found
		}
	}
	return nil
}

func distance(a, b *node) int { return max(a.start-b.start, b.start-a.start) }

// impliedTag returns the tag of an image that has none beside it: its chart's
// appVersion, an unknown one if another file decides, or nil for latest.
func (s *scanner) impliedTag(n *node, hasEmptyTag bool) text {
	if n.name == "newName" {
		return separator("TAG-OF-THE-BASE").asUnknown()
	}
	if !hasEmptyTag && (n.name != "repository" || !imageField.MatchString(plainName(n.parent.name))) {
		return nil
	}
	folder, base := path.Split(n.file.path)
	var chart *node
	if base == "values.yaml" || hasEmptyTag && otherValuesFile.MatchString(base) {
		chart = s.firstOf(folder, "Chart.yaml")
	}
	if version := chart.textOf("appVersion"); version != nil && !isForSubchart(n, chart) {
		return version
	}
	return separator("TAG-OF-THE-CHART").asUnknown()
}

// isForSubchart reports whether a value is passed to a dependency, which has its own appVersion.
func isForSubchart(n, chart *node) bool {
	for n.parent.parent != nil {
		n = n.parent
	}
	return slices.ContainsFunc(chart.get("dependencies").items(), func(dependency *node) bool {
		return dependency.textOf("name").String() == n.name || dependency.textOf("alias").String() == n.name
	})
}
