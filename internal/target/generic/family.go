package generic

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/nightbump/nightbump/internal/lists"
	"github.com/nightbump/nightbump/internal/pin"
	"github.com/nightbump/nightbump/registry"
)

// maxLineName leaves room in a branch's name for a prefix, a group and a candidate.
const maxLineName = 60

var (
	nameWord = regexp.MustCompile(`[a-z0-9]+`)
	tagWord  = regexp.MustCompile(`[^-_]+`)
	// hardwareWord is a word of a tag whose digits name a machine, and so stay when the tag moves.
	hardwareWord = regexp.MustCompile(`^(gfx[0-9a-f]+x?|mi\d+[a-z]?|(gb|gh|b|h|a)[1-3]00|arm64|amd64|aarch64|x86|ubi\d+)$`)
	// movingWord is a word of a tag that is all version, date, commit or toolkit.
	movingWord = regexp.MustCompile(`^(v?\d.*|g?[0-9a-f]{7,}|(b|cu|rc|post|dev|alpha|beta)\d.*|sha|vllm|sglang)$`)
	letters    = regexp.MustCompile(`^[a-z]+`)
)

// familyName names the tag line of an image, such as "vllm-openai-nightly". It
// depends on no other pin, and on nothing in the tag that a bump changes.
func familyName(image, group string) string {
	parts := pin.Split(image)
	repository := parts.Repository
	if host, rest, _ := strings.Cut(repository, "/"); strings.ContainsAny(host, ".:") {
		repository = rest
	}
	words := lists.Distinct(slices.Concat(nameWord.FindAllString(repository, -1), lineWords(parts.Tag)))
	name := strings.Join(words, "-")
	// Two registries may hold the same path, and cutting may make two names one.
	if registry.Original(parts.Repository) != parts.Repository || len(name) > maxLineName {
		sum := sha256.Sum256([]byte(parts.Repository + " " + name))
		name = fmt.Sprintf("%s-%x", strings.TrimRight(name[:min(len(name), maxLineName)], "-"), sum[:2])
	}
	if group != "" {
		name += "-" + strings.ToLower(group)
	}
	return name
}

// lineWords returns the words that a tag shares with its successors.
func lineWords(tag string) (words []string) {
	for _, word := range tagWord.FindAllString(strings.ToLower(tag), -1) {
		switch {
		case hardwareWord.MatchString(word):
			words = append(words, word)
		case !movingWord.MatchString(word) && letters.MatchString(word):
			words = append(words, letters.FindString(word))
		}
	}
	return words
}

// joinTiedFamilies gives pins that can only move together the first of their families' names.
func (r *Repo) joinTiedFamilies() {
	for i, p := range r.pins {
		for key := range r.withTied(p.Key) {
			if other, _ := r.Pin(key); other.Family != "" {
				r.pins[i].Family = min(r.pins[i].Family, other.Family)
			}
		}
	}
}
