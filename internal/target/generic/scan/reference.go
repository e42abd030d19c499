package scan

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/nightbump/nightbump/registry"
)

// reference is an image reference whose parts may be written in several places.
type reference struct {
	name, tag text
	digest    text // the hex digits only
	whole     text
}

var (
	referenceWord = regexp.MustCompile(`[\w\x00./][\w\x00./:@#+-]*`)
	versionText   = regexp.MustCompile(`\d+\.\d+|\d{4}`)
	// What a tag that names one build has: a version, a date, a build number or a commit.
	namesBuild = regexp.MustCompile(`\d+\.\d+|20\d\d-?\d\d-?\d\d|(^|[-_])[bv]\d+($|[-_])|^\d+($|[-_])|[0-9a-f]{7}`)
	// A version of what the image is built on, or of a model, pins nothing.
	otherVersion = regexp.MustCompile(`(cuda|rocm|py|ubuntu|qwen|glm|llama|gemma|kimi|minimax|deepseek)-?[vkm]?[\d.]+`)
)

// referencesIn returns the words of a text, each read as a reference.
func referencesIn(value text) []reference {
	var all []reference
	masked := value.masked()
	for _, at := range referenceWord.FindAllStringIndex(masked, -1) {
		word := strings.TrimRight(masked[at[0]:at[1]], ".:")
		start := at[0]
		for _, scheme := range []string{"docker://", "docker-image://", "docker:"} {
			if strings.HasPrefix(word, scheme) && strings.Contains(word[len(scheme):], "/") {
				word, start = word[len(scheme):], start+len(scheme)
			}
		}
		if strings.ContainsAny(word, "/#:") && !strings.Contains(word, "://") || len(word) == len(masked) {
			all = append(all, splitReference(value.slice(start, start+len(word))))
		}
	}
	return all
}

func splitReference(whole text) reference {
	ref := reference{whole: whole}
	masked := whole.masked()
	end := len(masked)
	if at := strings.Index(masked, "sha256:"); at > 0 && (masked[at-1] == '@' || masked[at-1] == ':') {
		ref.digest, end = whole.from(at+len("sha256:")), at-1
	} else if at := strings.IndexByte(masked, '@'); at >= 0 {
		ref.digest, end = whole.from(at+1), at
	}
	// A colon before the last slash is a port's.
	lastSlash := strings.LastIndexAny(masked[:end], "/#") + 1
	if colon := strings.IndexByte(masked[lastSlash:end], ':'); colon >= 0 {
		ref.tag, end = whole.slice(lastSlash+colon+1, end), lastSlash+colon
	}
	ref.name = whole.slice(0, end)
	return ref
}

func (r reference) isBare() bool { return r.tag == nil && r.digest == nil }

// repository returns the name, with a host in place of each unknown part.
func (r reference) repository() string {
	var name strings.Builder
	for _, p := range r.name {
		if p.unknown {
			name.WriteString("unknown.example/")
		} else {
			name.WriteString(p.value)
		}
	}
	return strings.ReplaceAll(name.String(), "example//", "example/")
}

// pulled returns the reference as it would be pulled, or "" if it cannot be.
func (r reference) pulled() string {
	repository := canonical(r.name.String())
	if repository == "" || !r.whole.resolved() {
		return ""
	}
	if host, _, _ := strings.Cut(repository, "/"); !strings.ContainsAny(host, ".:") && host != "localhost" {
		repository = "docker.io/" + repository
	}
	image := repository
	if r.tag != nil || r.digest == nil {
		image += ":" + cmp.Or(r.tag.String(), "latest")
	}
	if r.digest != nil {
		image += "@sha256:" + r.digest.String()
	}
	if _, err := registry.ParseRef(image); err != nil {
		return ""
	}
	return image
}

// home returns the part that is the pin: that of the tag which holds its
// version, or failing a tag, the digest or the name.
func (r reference) home() part {
	for _, field := range []text{r.tag, r.digest, r.name} {
		written := field.written()
		for _, p := range written {
			if !p.unknown && versionText.MatchString(p.value) {
				return p
			}
		}
		if len(written) > 0 {
			return written[len(written)-1]
		}
	}
	return part{}
}

// floats reports whether a tag names no single build, as latest and gemma4 do not.
func floats(tag string) bool {
	return strings.HasPrefix(tag, "latest") || !namesBuild.MatchString(otherVersion.ReplaceAllString(tag, ""))
}

// Pulled returns a reference with docker.io/ and :latest filled in, or as it is if it is none.
func Pulled(image string) string { return cmp.Or(splitReference(separator(image)).pulled(), image) }
