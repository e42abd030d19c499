package images

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nightbump/nightbump/internal/lists"
	"github.com/nightbump/nightbump/internal/sandbox/bench"
)

// shape is one kind of tag, and how the next of its kind is spelled. In next,
// $1 and $2 are the tag's own parts, which keep its flavour.
type shape struct {
	repositories []string
	tag          *regexp.Regexp
	next         string
	movesTo      string // another repository, if the successor is published there
}

func newShape(repositories, tag, next string) shape {
	tag = strings.ReplaceAll(tag, "VERSION", `\d+\.\d+\.\d+(?:rc\d+)?(?:\.post\d+)?`)
	return shape{repositories: strings.Fields(repositories), tag: regexp.MustCompile("^" + tag + "$"), next: next}
}

func (s shape) in(repository string) shape {
	s.movesTo = repository
	return s
}

func (s shape) fits(pin Build) bool {
	return slices.Contains(s.repositories, pin.Repository) && s.tag.MatchString(pin.Tag)
}

// shapes holds every tag that has a successor. Any other is custom.
var shapes = []shape{
	newShape("vllm/vllm-openai", `vVERSION((?:-x86_64|-aarch64)?(?:-cu\d+)?(?:-ubuntu\d+)?)`, "v{version}${1}"),
	newShape("vllm/vllm-openai", `((?:cu\d+-)?nightly-)[0-9a-f]{40}(-ubuntu\d+)?`, "${1}{commit}${2}"),
	newShape("vllm/vllm-openai-rocm", `vVERSION(-rocm\d+)?`, "v{version}${1}"),
	newShape("vllm/vllm-openai-rocm", `(nightly-(?:rocm\d+-)?)[0-9a-f]{40}`, "${1}{commit}"),
	newShape("lmsysorg/sglang", `vVERSION((?:-cu\d+)?(?:-amd64|-arm64)?(?:-runtime)?|-rocm\d+-mi\d+x)`, "v{version}${1}"),
	newShape("lmsysorg/sglang", `(nightly-dev(?:-cu1[23])?)-\d{8}-[0-9a-f]{8}`, "${1}-{date}-{short}"),
	newShape("lmsysorg/sglang-rocm rocm/sgl-dev", `vVERSION(-rocm\d+-mi\d+x)-\d{8}`, "v{version}${1}-{date}").in("lmsysorg/sglang-rocm"),
	newShape("rocm/atom", `rocm[\d.]+[-_]ubuntu.*[-_]atom(?:\d{8}|\d+\.\d+\.\d+(?:\.post\d*)?(?:_\d+)?)(?:-MI\d+x)?`,
		"rocm7.2.4_ubuntu24.04_py3.12_pytorch_release_2.10.0_atom{date}"),
	newShape("rocm/atom-dev", `nightly_\d{12}`, "nightly_{minute}"),
	newShape("nvidia/tensorrt-llm/release", `VERSION`, "{version}rc1"),
	newShape("nvidia/ai-dynamo/tensorrtllm-runtime nvidia/ai-dynamo/sglang-runtime nvidia/ai-dynamo/vllm-runtime",
		`\d+\.\d+\.\d+(?:-dev\.\d+|-rc\d+\.pre\d+|\.post\d+)?(-cuda\d+)?`, "{version}${1}"),
}

const (
	day       = 24 * time.Hour
	dateForm  = "20060102"
	clockForm = "200601021504"
)

var (
	dateInTag  = regexp.MustCompile(`(?:[-_]|atom)(20\d{10}|20\d{6})\b`)
	minorInTag = regexp.MustCompile(`^v?(\d{1,6})\.(\d{1,6})\.`)
)

// Pinned returns the build of a pinned image: as old as its tag says, or else a month.
func Pinned(image string, now time.Time) Build {
	ref := Parse(image)
	b := Build{Repository: ref.Repository, Tag: cmp.Or(ref.Tag, "latest"), Created: now.Add(-30 * day)}
	for _, form := range []string{dateForm, clockForm} {
		if date, err := time.Parse(form, firstGroup(dateInTag, ref.Tag)); err == nil {
			b.Created = date
		}
	}
	return b
}

// Successors returns, for each pin that is not custom, yesterday's build of the
// same line and flavour. Pins that share those share a successor.
func Successors(pins []Build, now time.Time, traits bench.Traits) []Build {
	built := now.UTC().Add(-day)
	var successors []Build
	for _, pin := range pins {
		at := slices.IndexFunc(shapes, func(s shape) bool { return s.fits(pin) })
		if at < 0 || !pin.Created.Before(built.Truncate(day)) {
			continue
		}
		s := shapes[at]
		commit := Commit(pin.Repository + built.Format(dateForm))
		tag := strings.NewReplacer(
			"{version}", nextVersion(pins, s.repositories), "{commit}", commit, "{short}", commit[:8],
			"{date}", built.Format(dateForm), "{minute}", built.Format(clockForm),
		).Replace(s.tag.ReplaceAllString(pin.Tag, s.next))
		next := Build{Repository: cmp.Or(s.movesTo, pin.Repository), Tag: tag, Created: built, NewStack: true, Traits: traits}
		successors = append(successors, next)
	}
	return lists.Distinct(successors)
}

// nextVersion returns the minor release after all that are pinned from some repositories.
func nextVersion(pins []Build, repositories []string) string {
	highest := []int{0, 0}
	for _, pin := range pins {
		if m := minorInTag.FindStringSubmatch(pin.Tag); m != nil && slices.Contains(repositories, pin.Repository) {
			major, _ := strconv.Atoi(m[1])
			minor, _ := strconv.Atoi(m[2])
			if version := []int{major, minor}; slices.Compare(version, highest) > 0 {
				highest = version
			}
		}
	}
	return fmt.Sprintf("%d.%d.0", highest[0], highest[1]+1)
}
