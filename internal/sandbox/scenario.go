package sandbox

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/nightbump/nightbump/internal/input"
	"github.com/nightbump/nightbump/internal/sandbox/bench"
	"github.com/nightbump/nightbump/internal/sandbox/images"
)

const day = 24 * time.Hour

// scenario is how a world differs from the one in which all goes well.
type scenario struct {
	name       string
	newest     bench.Traits // of the newest image of each line
	onlyNewest bool         // no nightly lies between the built-in pin and it
	holds      bool         // GPU jobs go on until they are cancelled
	losesPoint bool         // sweeps are green but lack a point
}

var better = bench.Traits{Speedup: 0.06}

// scenarios starts with the default.
var scenarios = []scenario{
	{name: "happy", newest: better},
	{name: "hold", newest: better, holds: true},
	{name: "partial-sweep", newest: better, losesPoint: true},
	{name: "regression", newest: bench.Traits{Speedup: -0.4}, onlyNewest: true},
}

// Scenarios returns the names of the scenarios, the default first.
func Scenarios() []string {
	names := make([]string, len(scenarios))
	for i, s := range scenarios {
		names[i] = s.name
	}
	return names
}

func findScenario(name string) (scenario, error) {
	names := Scenarios()
	at := slices.Index(names, cmp.Or(name, names[0]))
	if at < 0 {
		return scenario{}, input.Errorf("there is no scenario %q; choose from %s%s", name, strings.Join(names, ", "), input.Suggest(name, names))
	}
	return scenarios[at], nil
}

// checkoutImages returns a real tree's pins and their successors.
func (s scenario) checkoutImages(pins []images.Build, now time.Time) []images.Build {
	return append(images.Successors(pins, now, s.newest), pins...)
}

// builtinImages returns the built-in tree's pins, newer nightlies for the one
// that is stale, and tags that a careless search would take for successors.
func (s scenario) builtinImages(pins []images.Build, now time.Time) []images.Build {
	const rocm, pinAge = "vllm/vllm-openai-rocm", 12
	var builds []images.Build
	add := func(repository, tag string, age int, traits bench.Traits) {
		builds = append(builds, images.Build{
			Repository: repository, Tag: tag, Created: now.Add(-time.Duration(age) * day), NewStack: age < pinAge, Traits: traits,
		})
	}
	for _, pin := range pins {
		add(pin.Repository, pin.Tag, pinAge, bench.Traits{})
	}
	newest := images.Commit("newest")
	add(rocm, "nightly-"+newest, 1, s.newest)
	for _, age := range []int{4, 8, 13, 14} {
		if age > pinAge || !s.onlyNewest {
			add(rocm, "nightly-"+images.Commit(strings.Repeat("older", age)), age, bench.Traits{})
		}
	}
	add(rocm, "nightly", 1, s.newest)
	for _, decoy := range []string{"base-nightly-" + newest, "nightly-rocm100-" + newest, "nightly-rocm100", "minimax-m3", "sha256-" + newest + newest[:24] + ".sig"} {
		add(rocm, decoy, 0, s.newest)
	}
	for _, older := range []string{rocm + ":v0.27.1", rocm + ":latest", "vllm/vllm-openai:v0.27.1", "lmsysorg/sglang:v0.5.9-cu130", "lmsysorg/sglang:v0.5.16-cu130"} {
		ref := images.Parse(older)
		add(ref.Repository, ref.Tag, 30, bench.Traits{})
	}
	add("lmsysorg/sglang", "v0.5.18rc1-cu130", 2, bench.Traits{})
	add("lmsysorg/sglang", "latest", pinAge, bench.Traits{})
	return builds
}
