package registry

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

const (
	dockerHub = "docker.io"

	maxRefLength = 512
)

// The grammar of the OCI distribution specification.
var (
	hostShape   = regexp.MustCompile(`^[A-Za-z0-9]([A-Za-z0-9.-]*[A-Za-z0-9])?(:\d{1,5})?$`)
	pathShape   = regexp.MustCompile(`^[a-z0-9]+((\.|__?|-+|/)[a-z0-9]+)*$`)
	tagShape    = regexp.MustCompile(`^\w[\w.-]*$`)
	digestShape = regexp.MustCompile(`^sha256:[0-9a-f]+$`)
)

// Ref is an image reference that remembers how it was spelled.
type Ref struct {
	prefix string // the host and its separator as written, such as "nvcr.io#"
	path   string
	tag    string
	digest string
	enroot bool // the digest stands in the tag's place: path:sha256:...
}

// ParseRef reads [HOST/]PATH[:TAG][@DIGEST], and enroot's forms HOST#PATH and
// PATH:DIGEST. A reference needs a tag or a digest: there is no implied "latest".
func ParseRef(s string) (Ref, error) {
	if len(s) > maxRefLength {
		return Ref{}, fmt.Errorf("%.40q... is no image reference: it is longer than %d characters", s, maxRefLength)
	}
	ref, err := parseRef(s)
	if err != nil {
		return Ref{}, fmt.Errorf("%q is no image reference: %w", s, err)
	}
	return ref, nil
}

func parseRef(s string) (Ref, error) {
	name, digest, hasDigest := strings.Cut(s, "@")
	ref := Ref{digest: digest}
	ref.prefix, name = cutHost(name)
	path, tag, hasTag := strings.Cut(name, ":")
	ref.path, ref.tag = path, tag
	if !hasDigest && strings.HasPrefix(tag, "sha256:") {
		ref.tag, ref.digest, ref.enroot = "", tag, true
		hasTag, hasDigest = false, true
	}
	switch {
	case !hasTag && !hasDigest:
		return Ref{}, errors.New("it has no tag; write REPOSITORY:TAG")
	case hasTag && !validTag(ref.tag):
		return Ref{}, errors.New("a tag is 1 to 128 letters, digits, _, . or -")
	case hasDigest && !validDigest(ref.digest):
		return Ref{}, errors.New("a digest is sha256: and 64 lower-case hex digits")
	}
	return ref, ref.checkRepository()
}

// parseRepository reads a reference that has neither tag nor digest.
func parseRepository(s string) (Ref, error) {
	var ref Ref
	ref.prefix, ref.path = cutHost(s)
	return ref, ref.checkRepository()
}

func (r Ref) checkRepository() error {
	switch {
	case r.prefix != "" && !hostShape.MatchString(r.prefix[:len(r.prefix)-1]):
		return errors.New("the registry must be HOST or HOST:PORT, with no scheme")
	case !pathShape.MatchString(r.path):
		return errors.New("a repository is lower-case letters and digits, joined by /, ., _ or -")
	}
	return nil
}

// cutHost follows Docker: a first part with a dot or a port is a host.
func cutHost(name string) (prefix, rest string) {
	end := strings.IndexAny(name, "/#")
	if end >= 0 && (name[end] == '#' || strings.ContainsAny(name[:end], ".:") || name[:end] == "localhost") {
		return name[:end+1], name[end+1:]
	}
	return "", name
}

func validTag(tag string) bool { return len(tag) <= 128 && tagShape.MatchString(tag) }

func validDigest(digest string) bool {
	return len(digest) == len("sha256:")+64 && digestShape.MatchString(digest)
}

// String returns the reference as it was spelled.
func (r Ref) String() string {
	s := r.prefix + r.path
	if r.tag != "" {
		s += ":" + r.tag
	}
	switch {
	case r.digest == "":
		return s
	case r.enroot:
		return s + ":" + r.digest
	default:
		return s + "@" + r.digest
	}
}

// Repository returns one name for all spellings of the repository:
// "vllm/vllm-openai" on Docker Hub, "nvcr.io/nvidia/pytorch" elsewhere.
func (r Ref) Repository() string { return r.repository().String() }

// Tag returns the tag, or "" for a reference by digest alone.
func (r Ref) Tag() string { return r.tag }

// Digest returns the digest, or "" when the reference has none.
func (r Ref) Digest() string { return r.digest }

// WithDigest returns the reference with another digest, or with none for "".
func (r Ref) WithDigest(digest string) Ref {
	r.digest = digest
	return r
}

// withTag returns repo:tag, with the host spelled as r spells it.
func (r Ref) withTag(repo repository, tag string) Ref {
	next := Ref{prefix: r.prefix, path: r.path, tag: tag}
	own := r.repository()
	if own != repo {
		next.path = repo.path
	}
	if own.host != repo.host {
		separator := "/"
		if strings.HasSuffix(r.prefix, "#") {
			separator = "#"
		}
		next.prefix = repo.host + separator
	}
	return next
}

// repository is the canonical name of a repository.
type repository struct{ host, path string }

func (r Ref) repository() repository {
	switch host := strings.ToLower(strings.TrimRight(r.prefix, "/#")); host {
	case "", dockerHub, "index.docker.io", "registry-1.docker.io", "registry.hub.docker.com":
		if !strings.Contains(r.path, "/") {
			return repository{dockerHub, "library/" + r.path}
		}
		return repository{dockerHub, r.path}
	default:
		return repository{host, r.path}
	}
}

func (r repository) String() string {
	if r.host == dockerHub {
		return r.path
	}
	return r.host + "/" + r.path
}

// SameImage reports whether two references name one image, however they spell
// the registry. Digests count only where both have one.
func SameImage(a, b string) bool {
	x, errX := ParseRef(a)
	y, errY := ParseRef(b)
	switch {
	case errX != nil || errY != nil:
		return a == b
	case x.repository() != y.repository():
		return false
	case x.digest != "" && y.digest != "":
		return x.digest == y.digest && (x.tag == y.tag || x.tag == "" || y.tag == "")
	default:
		return x.tag == y.tag
	}
}
