package scan

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/nightbump/nightbump/internal/files/input"
	"github.com/nightbump/nightbump/registry"
)

// engines tells engine images from all others.
type engines struct {
	extra []string // canonical names
	hints []string // one of these is in the name of every engine
	// starts marks the slot of the first three bytes of each hint.
	starts *[slots]bool
}

func newEngines(repositories []string) (engines, error) {
	e := engines{hints: []string{"vllm", "sgl", "llama.cpp", "llm-d", "rocm/atom", "tensorrt"}}
	for _, name := range repositories {
		repository := canonical(name)
		if repository == "" {
			return e, input.Errorf("%q is no repository; write it without a tag, as in registry.example/llm/server", name)
		}
		e.extra = append(e.extra, repository)
		hint := lastPart(repository)
		if len(hint) < hintStart { // it takes in the slash before it, or else the colon after it
			hint = name[max(0, len(name)-hintStart):]
		}
		e.hints = append(e.hints, hint+strings.Repeat(":", max(0, hintStart-len(hint))))
	}
	e.starts = new([slots]bool)
	for _, hint := range e.hints {
		e.starts[slotOf(uint32(hint[0])<<16|uint32(hint[1])<<8|uint32(hint[2]))] = true
	}
	return e, nil
}

const (
	hintStart = 3 // bytes, which no hint is shorter than
	slots     = 1 << 14
)

// slotOf hashes the last three bytes of a window.
func slotOf(window uint32) uint32 { return (window << 8) * 0x9E3779B1 >> 18 }

// nextHint returns where the first hint starts in some data, or -1. One pass
// finds any hint, several times faster than a search for each.
func (e engines) nextHint(data []byte) int {
	starts, window := e.starts, uint32(0)
	for i, b := range data {
		window = window<<8 | uint32(b)
		if starts[slotOf(window)] && i >= 2 && e.startsWithHint(data[i-2:]) {
			return i - 2
		}
	}
	return -1
}

func (e engines) startsWithHint(data []byte) bool {
	return slices.ContainsFunc(e.hints, func(hint string) bool {
		return len(data) >= len(hint) && string(data[:len(hint)]) == hint
	})
}

// canonical returns one name for all spellings of a repository, or "" if it is none.
func canonical(name string) string {
	ref, err := registry.ParseRef(name + ":tag")
	if err != nil {
		return ""
	}
	return ref.Repository()
}

func lastPart(name string) string { return name[strings.LastIndexAny(name, "/#")+1:] }

// known reports whether a repository is a built-in engine, a copy of one, or one that the caller named.
func (e engines) known(name string) bool {
	if e.extra != nil && slices.Contains(e.extra, canonical(name)) {
		return true
	}
	hasHint := slices.ContainsFunc(e.hints, func(hint string) bool { return strings.Contains(name, hint) })
	return hasHint && registry.Original(name) != ""
}

// buildWord is what builders add to an engine's name. Routers, mocks and
// exporters are told by having another word.
var buildWord = regexp.MustCompile(`^(openai|serve|server|serving|runtime|inference|engine|omni|dev|nightly|release|repo|` +
	`pytorch|cpu|gpu|tpu|xpu|hpu|npu|nvidia|amd|intel|gaudi|ascend|neuronx?|spyre|spark|arm64|aarch64|x86|amd64|` +
	`(cuda|cu|rocm|rhel|ubi|gfx|gh|gb)\d*)$`)

// looksLikeBuild reports whether a repository is named as someone's own build
// of an engine, such as acme/vllm-gaudi.
func looksLikeBuild(name string) bool {
	engine := false
	for word := range strings.SplitSeq(strings.ReplaceAll(lastPart(name), "_", "-"), "-") {
		switch {
		case word == "vllm" || word == "sglang":
			engine = true
		case !buildWord.MatchString(word):
			return false
		}
	}
	return engine && !strings.Contains(name, "charts/") && !strings.Contains(name, "helm/")
}

// NewFilter returns a quick test of whether a scan can find a pin or a problem
// that starts in a file with some content.
func NewFilter(repositories []string) (func(data []byte) bool, error) {
	known, err := newEngines(repositories)
	// Dropping zero bytes shows an engine in UTF-16 too, which is reported.
	return func(data []byte) bool { return known.mentionedIn(bytes.ReplaceAll(data, []byte{0}, nil)) }, err
}

// mentionedIn is a quick test of whether a file is worth parsing.
func (e engines) mentionedIn(data []byte) bool {
	for at := e.nextHint(data); at >= 0; at = e.nextHint(data) {
		start, end := at, at+1
		for start > 0 && isNameByte(data[start-1]) {
			start--
		}
		for end < len(data) && isNameByte(data[end]) {
			end++
		}
		// Most hits are the engine's name in prose, which is told without copying it.
		word := data[start:end]
		isCompound := bytes.IndexByte(word, '/') >= 0 || bytes.IndexByte(word, '-') >= 0
		if (isCompound || e.extra != nil) && e.mayBeEngine(string(word)) {
			return true
		}
		data = data[end:]
	}
	return false
}

// mayBeEngine judges a word that may be only the end of a name, or have a slash for its colon.
func (e engines) mayBeEngine(word string) bool {
	word = strings.TrimLeft(word, "-")
	if slices.ContainsFunc(e.extra, func(name string) bool { return lastPart(name) == lastPart(word) }) {
		return true
	}
	if !strings.ContainsAny(word, "/-") || strings.HasPrefix(word, "//") {
		return false
	}
	return looksLikeBuild(word) || strings.Contains(word, "/") &&
		(e.known(strings.TrimPrefix(word, "/")) || e.known(strings.TrimSuffix(word, "/"+lastPart(word))))
}

func isNameByte(b byte) bool {
	return b >= 'a' && b <= 'z' || b >= '0' && b <= '9' || b >= 'A' && b <= 'Z' || b == '/' || b == '.' || b == '-' || b == '_'
}
