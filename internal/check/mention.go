package check

import (
	"html"
	"regexp"
	"slices"
	"strings"

	"github.com/nightbump/nightbump/registry"
)

// role is what a sentence says of an image.
type role int

const (
	aside  role = iota // a baseline or a sibling, say
	origin             // "from X to ..."
	goal               // "... to X"
)

// mention is an image, or a bare tag, that some prose names.
type mention struct {
	text       string
	line       int // from 0
	role       role
	repository string // empty for a bare tag
	tag        string
	digest     string // perhaps shortened
	cut        bool   // the tag ends in an ellipsis, or in a dash before a wildcard
	citing     bool   // its line cites another pull request or an issue
}

var (
	notProse = regexp.MustCompile(`(?s)<!--.*?-->|</?[a-z]+>|https?://[^\s)>|]+`)
	// remark is a parenthesis without an image, as in "from X (a release) to Y".
	remark   = regexp.MustCompile(`\([^():\n]*\s[^():\n]*\)`)
	token    = regexp.MustCompile(`[A-Za-z0-9](?:[\w#/:@+-]|\.[A-Za-z0-9])*(?:…|\.\.\.)?|[-=]+>|[→➜⇒从为至到|;,。；，]|镜像`)
	citation = regexp.MustCompile(`\B#\d+\b`)
	bareTag  = regexp.MustCompile(`^(v\d+\.\d+|rocm\d[\d.]*[_-]|nightly[_-][\w.-]*\d)`)

	// A bare version is an image's only after such a word, unlike "AITER v0.1.26".
	imageWord = regexp.MustCompile(`image|镜像|vllm|sglang|atom|^(bump|update|upgrade|move|switch)[sd]?$`)

	fromWords = []string{"from", "从"}
	toWords   = []string{"to", "->", "-->", "=>", "→", "➜", "⇒", "为", "至", "到"}
	// "Compared to X" makes X no goal.
	comparisons = []string{"compared", "relative", "similar", "prior", "back", "identical", "equal", "due", "revert", "reverted", "rollback"}
	fillers     = []string{"the", "tag", "tags", "version", "rocm", "cuda", "nightly", "release", "of", "for"}
)

// mentionsIn finds the images in Markdown. isImage says which repositories count,
// so that a file:line or a recipe:selector does not.
func mentionsIn(text string, isImage func(repository string) bool) []mention {
	text = notProse.ReplaceAllStringFunc(text, func(match string) string { return strings.Repeat("\n", strings.Count(match, "\n")) + " " })
	var found []mention
	for number, line := range strings.Split(text, "\n") {
		line = strings.NewReplacer(`\`, "", "\u200b", "", "\u2060", "").Replace(html.UnescapeString(line))
		citing := citation.MatchString(line)
		for _, m := range mentionsInLine(line, isImage) {
			m.line, m.citing = number, citing
			found = append(found, m)
		}
	}
	return found
}

func mentionsInLine(line string, isImage func(string) bool) []mention {
	var (
		found   []mention
		subject string // the last word that is neither an image nor a link between two
		next    role   // of an image that comes now
		source  = -1   // the index of an image that a following "to" makes an origin
	)
	for _, word := range token.FindAllString(remark.ReplaceAllString(line, " "), -1) {
		lower := strings.ToLower(word)
		m, isMention := readMention(word, isImage)
		if isMention && m.repository == "" && !strings.HasPrefix(m.tag, "nightly") && !imageWord.MatchString(subject) {
			isMention, lower = false, subject
		}
		switch {
		case isMention:
			if m.role = aside; next == goal {
				m.role = goal
				if source >= 0 {
					found[source].role = origin
				}
			}
			found, source, next = append(found, m), len(found), aside
		case slices.Contains(toWords, lower):
			if !slices.Contains(comparisons, subject) {
				next = goal
			}
		case slices.Contains(fromWords, lower), slices.Contains(fillers, lower):
		default:
			subject, next, source = lower, aside, -1
		}
	}
	return found
}

func readMention(word string, isImage func(string) bool) (mention, bool) {
	m := mention{text: strings.TrimRight(word, ":_")}
	whole := strings.TrimRight(m.text, ".…")
	name, digest, hasDigest := strings.Cut(whole, "@")
	m.digest, m.cut = digest, !hasDigest && (whole != m.text || strings.HasSuffix(name, "-"))
	if !strings.Contains(name, "/") {
		m.tag = name[strings.IndexByte(name, ':')+1:] // "sglang:v0.5.19" names its repository in part
		return m, bareTag.MatchString(m.tag)
	}
	ref, err := registry.ParseRef(name)
	if err != nil || ref.Tag() == "" {
		return m, false
	}
	m.repository, m.tag = ref.Repository(), ref.Tag()
	return m, isImage(m.repository)
}

var hexRun = regexp.MustCompile(`[0-9a-f]{7,}`)

// names reports whether the mention can stand for an image: in full, with a
// hash cut short, or, as a bare tag, without its flavour.
func (m mention) names(image registry.Ref) bool {
	if m.repository != "" && m.repository != image.Repository() ||
		image.Digest() != "" && !strings.HasPrefix(image.Digest(), m.digest) {
		return false
	}
	tag := image.Tag()
	if rest, found := strings.CutPrefix(tag, m.tag); found && (rest == "" || m.cut || m.repository == "" && strings.ContainsAny(rest[:1], "-_")) {
		return true
	}
	if m.repository == "" && strings.HasSuffix(tag, "atom"+strings.TrimPrefix(m.tag, "v")) {
		return true // ATOM's version comes last in its tag
	}
	short, long := hexRun.FindAllString(m.tag, -1), hexRun.FindAllString(tag, -1)
	return slices.Equal(hexRun.Split(m.tag, -1), hexRun.Split(tag, -1)) && slices.EqualFunc(long, short, isHashPrefix)
}

// isHashPrefix accepts a shortened commit hash, but not a shortened date.
func isHashPrefix(long, short string) bool {
	return long == short || strings.HasPrefix(long, short) && strings.ContainsAny(long, "abcdef")
}
