package scan

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
)

// use is one node that names an engine image.
type use struct {
	reference
	at   *node
	left string
}

// findings are what the search of the files has gathered.
type findings struct {
	uses     []use
	searched map[*file]bool
	// otherImages are the repositories that are no engines, by where their tags are written.
	otherImages map[place]string
	// ambiguous are the inherited repositories that another file of values may replace.
	ambiguous map[*node]bool
}

func newFindings() findings {
	return findings{searched: map[*file]bool{}, otherImages: map[place]string{}, ambiguous: map[*node]bool{}}
}

var (
	imageField = regexp.MustCompile(`(image(s|name|uri|url|repo|repository)?|img|container)$|^(from|newname)$`)
	proseField = regexp.MustCompile(`^(description|help|summary|message|comment|notes?|title|doc|if)$`)
)

func (s *scanner) search(f *file) {
	if f == nil || s.searched[f] {
		return
	}
	s.searched[f] = true
	s.inheritValues(f)
	before := len(s.uses)
	for _, document := range f.documents {
		document.walk(func(n *node) {
			if n.value != nil && len(s.uses)-before <= maxUses {
				s.searchValue(n)
			}
		})
	}
	if len(s.uses)-before > maxUses {
		s.uses = s.uses[:before]
		s.report(f.path, 0, "was skipped: it names engine images more than the limit of %d times", maxUses)
	}
}

func isProse(n *node) bool {
	for ; n != nil; n = n.parent {
		isText := n.value != nil || isBlockScalar(n)
		if isText && proseField.MatchString(n.name) {
			return true
		}
	}
	return false
}

func isBlockScalar(n *node) bool {
	written := n.file.data[n.span.Start:]
	return bytes.HasPrefix(written, []byte("|")) || bytes.HasPrefix(written, []byte(">"))
}

func (s *scanner) searchValue(n *node) {
	value, isSplit := s.joinSplitFields(n)
	if !isSplit && !strings.ContainsAny(value.String(), "/#${:") || isProse(n) {
		return
	}
	for _, expanded := range s.expand(value, n) {
		for _, ref := range referencesIn(expanded) {
			isWhole := ref.whole.length() == expanded.length()
			s.judge(ref, n, isWhole && (isSplit || holdsImage(n)))
		}
	}
}

// holdsImage reports whether a node's place says that its value is an image.
func holdsImage(n *node) bool {
	switch {
	case n.parent == nil:
		return false
	case n.parent.kind == Command:
		return containerCommand.MatchString(n.parent.label)
	case n.name == "default" || n.name == "value" || n.name == "name" || n.name == "repository" || n.name == "":
		return imageField.MatchString(plainName(n.parent.name)) || n.name == "value" &&
			imageField.MatchString(plainName(n.parent.textOf("name").String()))
	}
	return imageField.MatchString(plainName(n.name)) || n.isIn("images")
}

var containerCommand = regexp.MustCompile(`^(docker|podman|nerdctl)-(run|pull|create)$`)

// judge records a reference if it is an engine's. Where nothing says that a
// word is an image, it needs a tag, so that paths and GitHub repositories are not taken for one.
func (s *scanner) judge(ref reference, at *node, isImage bool) {
	if ref.name == nil || ref.home().owner == nil {
		return
	}
	name := ref.repository()
	known := s.engines.known(name)
	switch {
	case known && (isImage || !ref.isBare()):
		if isOtherTool(name, ref.tag.String()) {
			return
		}
	case isOwnBuild(ref, at, isImage):
	case ref.isBare() && isImage && s.engines.known(strings.TrimSuffix(name, "/"+lastPart(name))):
		s.uses = append(s.uses, use{ref, at, slashForColon})
		return
	default:
		if isImage && ref.tag != nil && canonical(name) != "" {
			s.otherImages[ref.home().place()] = name
		}
		return
	}
	found := use{reference: ref, at: at}
	if s.ambiguous[at] {
		found.left = repositoryInDoubt
	}
	if isBuildOutput(at) {
		found.left = builtHere
	}
	s.uses = append(s.uses, found)
}

// isOtherTool is true of llama.cpp's images that are not its server.
func isOtherTool(name, tag string) bool {
	return strings.HasSuffix(name, "llama.cpp") && (strings.HasPrefix(tag, "light") || strings.HasPrefix(tag, "full"))
}

var portNumber = regexp.MustCompile(`^\d{2,5}$`)

func isOwnBuild(ref reference, at *node, isImage bool) bool {
	name := ref.repository()
	if !strings.Contains(name, "/") || !looksLikeBuild(name) || canonical(name) == "" {
		return false
	}
	if isImage && at.parent.kind != Command {
		return true
	}
	// svc/vllm:8000 is an address, and $HOME/vllm:$MOUNT a volume.
	return ref.tag != nil && ref.tag.resolved() && !portNumber.MatchString(ref.tag.String()) &&
		(ref.name.resolved() || !floats(ref.tag.String()))
}

// isBuildOutput reports whether a node names what a build produces, which no registry's tags can succeed.
func isBuildOutput(n *node) bool {
	if n.parent == nil {
		return false
	}
	if n.parent.kind == Command {
		words, position := n.parent.children, slices.Index(n.parent.children, n)
		isBuild := strings.Contains(n.parent.label, "-build")
		return strings.HasSuffix(n.parent.label, "-push") ||
			strings.HasSuffix(n.parent.label, "-tag") && position == len(words)-1 ||
			isBuild && position > 0 && slices.Contains([]string{"-t", "--tag"}, words[position-1].value.String())
	}
	return n.name == "image" && n.parent.isIn("services") && n.parent.get("build") != nil
}
