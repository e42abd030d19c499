package sandbox

import (
	"cmp"
	"strings"
	"time"

	"github.com/nightbump/nightbump/internal/sandbox/images"
)

// line is one flavour of one engine's images.
type line struct {
	repository string
	nightly    string // the shape of its tags; empty for releases
	pin        string // of a nightly line, only if it is not made up
	release    string // the one after the pin
	pinAge     int    // in days
	speedup    float64
}

// The lines that families share.
var (
	builtinLine = line{repository: "vllm/vllm-openai-rocm", nightly: "nightly-{commit}", pin: "nightly-e9757321527ca1ecd514c07c1418dd2c53da3d19", pinAge: 12, speedup: 0.06}

	vllmNightly   = line{repository: "vllm/vllm-openai", nightly: "nightly-{commit}", pinAge: 10, speedup: 0.04}
	vllmRelease   = line{repository: "vllm/vllm-openai", pin: "v0.27.1", release: "v0.28.0", pinAge: 30, speedup: 0.09}
	sglangNightly = line{repository: "lmsysorg/sglang", nightly: "nightly-dev-cu13-{date}-{short}", pinAge: 9, speedup: 0.05}
	sglangRelease = line{repository: "lmsysorg/sglang", pin: "v0.5.16-cu129", release: "v0.5.17-cu129", pinAge: 38}
	sglangMI30x   = line{repository: "lmsysorg/sglang-rocm", nightly: "v0.5.17-rocm720-mi30x-{date}", pinAge: 24, speedup: 0.03}
	sglangMI35x   = line{repository: "lmsysorg/sglang-rocm", nightly: "v0.5.17-rocm720-mi35x-{date}", pinAge: 17, speedup: 0.11}
)

// build returns the line's nightly of so many days ago, or else its release.
func (l line) build(age int, now time.Time) images.Build {
	created := now.UTC().Add(-time.Duration(age) * day)
	name := "newest"
	if age != 1 {
		name = strings.Repeat("older", age)
	}
	if l != builtinLine {
		name += l.repository + l.nightly
	}
	commit := images.Commit(name)
	tag := strings.NewReplacer(
		"{commit}", commit, "{short}", commit[:8], "{date}", created.Format("20060102"), "{minute}", created.Format("200601021504"),
	).Replace(cmp.Or(l.nightly, l.release))
	return images.Build{Repository: l.repository, Tag: tag, Created: created, NewStack: true}
}

func (l line) pinned(s scenario, now time.Time) images.Build {
	b := l.build(max(l.pinAge, s.nightlies[len(s.nightlies)-1]+1), now)
	b.Tag, b.NewStack = cmp.Or(l.pin, b.Tag), false
	return b
}

// newer returns what a scenario publishes after the pin, newest first.
func (l line) newer(s scenario, now time.Time) []images.Build {
	ages := s.nightlies
	if l.nightly == "" {
		ages = ages[:1]
	}
	builds := make([]images.Build, len(ages))
	for i, age := range ages {
		builds[i] = l.build(age, now)
		builds[i].Traits = s.traits(i, l.speedup)
	}
	return builds
}

// decoys returns tags that a careless search would take for successors.
func decoys(now time.Time) []images.Build {
	const rocm = "vllm/vllm-openai-rocm"
	var builds []images.Build
	add := func(image string, age int) {
		ref := images.Parse(image)
		builds = append(builds, images.Build{
			Repository: ref.Repository, Tag: ref.Tag, Created: now.Add(-time.Duration(age) * day), NewStack: age < builtinLine.pinAge,
		})
	}
	today := images.Commit("today")
	for _, tag := range []string{"nightly", "base-nightly-" + today, "nightly-rocm100-" + today, "nightly-rocm100", "minimax-m3", "sha256-" + today + today[:24] + ".sig"} {
		add(rocm+":"+tag, 0)
	}
	for _, age := range []int{16, 17} {
		add(rocm+":"+builtinLine.build(age, now).Tag, age)
	}
	for _, older := range []string{rocm + ":v0.27.1", rocm + ":latest", "vllm/vllm-openai:v0.27.1", "lmsysorg/sglang:v0.5.9-cu130", "lmsysorg/sglang:v0.5.16-cu130"} {
		add(older, 30)
	}
	add("lmsysorg/sglang:v0.5.18rc1-cu130", 2)
	add("lmsysorg/sglang:latest", builtinLine.pinAge)
	return builds
}
