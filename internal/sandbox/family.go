package sandbox

import (
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/nightbump/nightbump/internal/lists"
)

const (
	fleetSize    = 30
	mostFamilies = 500
)

type model struct{ prefix, name string }

var (
	dsv4, dsr1 = model{"dsv4", "deepseek-ai/DeepSeek-V4-Pro-0813"}, model{"dsr1", "deepseek-ai/DeepSeek-R1-0528"}
	qwen, glm  = model{"qwen3.5", "Qwen/Qwen3.5-397B-A17B"}, model{"glm5.2", "zai-org/GLM-5.2"}
	kimi       = model{"kimik3", "moonshotai/Kimi-K3"}
	minimax    = model{"minimaxm3", "MiniMaxAI/MiniMax-M3"}

	models = []model{dsv4, dsr1, qwen, glm, kimi, minimax, {"dsv41flash", "deepseek-ai/DeepSeek-V4.1-Flash"}, {"glm5.1", "zai-org/GLM-5.1"}}
	// clusters are in files/fleet/runners.yaml.
	clusters = []string{"h100-cw", "h200-dgxc", "b200-dgxc", "b300-nv", "gb200-nv", "mi300x-amds", "mi325x-amds", "mi355x-amds"}
)

// family is a stale key, and what is in store for it.
type family struct {
	model                      model
	precision, cluster, engine string
	agentic                    bool
	line                       line
	scenario                   scenario
}

// builtinFamily is the stale key of the built-in tree.
var builtinFamily = family{dsv4, "fp4", "mi355x-amds", "vllm", true, builtinLine, happy}

func (f family) hardware() string {
	hardware, _, _ := strings.Cut(f.cluster, "-")
	return hardware
}

func (f family) amd() bool { return strings.HasPrefix(f.cluster, "mi") }

// name is the same as bench.Row.Family of its rows.
func (f family) name() string {
	name := strings.Join([]string{f.model.prefix, f.precision, f.hardware(), f.engine}, "-")
	if f.agentic {
		name += "-agentic"
	}
	return name
}

func (f family) key() string {
	if f.name() == builtinFamily.name() {
		return f.name() + "-mtp"
	}
	return f.name()
}

// sharedLine spreads the families of one engine and hardware over its lines.
func (f family) sharedLine() line {
	switch {
	case f.engine == "vllm" && f.amd():
		return builtinLine
	case f.hardware() == "mi355x":
		return sglangMI35x
	case f.amd():
		return sglangMI30x
	case f.engine == "vllm" && f.agentic:
		return vllmNightly
	case f.engine == "vllm":
		return vllmRelease
	case f.agentic:
		return sglangNightly
	default:
		return sglangRelease
	}
}

// fleetFamilies are the fleet's families that stand out. Where the trouble could
// be blamed on the image, the family has a line to itself, so that no other
// waits for it or learns from it.
var fleetFamilies = []family{
	{qwen, "fp8", "mi300x-amds", "sglang", false, line{repository: "lmsysorg/sglang-rocm", nightly: "v0.5.17-rocm724-mi30x-{date}", pinAge: 20, speedup: 0.05}, hold},
	{glm, "fp4", "b200-dgxc", "sglang", true, sglangNightly, preempted},
	{dsr1, "fp4", "b300-nv", "vllm", false, vllmRelease, mainMoves},
	{dsr1, "fp4", "mi355x-amds", "sglang", false, line{repository: "lmsysorg/sglang-rocm", nightly: "v0.5.17-rocm724-mi35x-{date}", pinAge: 15, speedup: 0.05}, partialSweep},
	{glm, "fp8", "h100-cw", "sglang", false, line{repository: "lmsysorg/sglang", nightly: "nightly-dev-cu12-{date}-{short}", pinAge: 11}, regression},
	{minimax, "fp8", "h200-dgxc", "vllm", false, line{repository: "vllm/vllm-openai", nightly: "cu129-nightly-{commit}", pinAge: 13, speedup: 0.07}, removedFlag},
	{qwen, "fp8", "mi325x-amds", "vllm", true, line{repository: "vllm/vllm-openai-rocm", nightly: "nightly-rocm72-{commit}", speedup: 0.05}, badNightly},
	{dsv4, "fp4", "mi355x-amds", "atom", false, line{repository: "rocm/atom-dev", nightly: "nightly_{minute}", pinAge: 27, speedup: 0.08}, happy},
}

// staleFamilies returns count families, the built-in one first.
func staleFamilies(s scenario, count int) []family {
	families := []family{builtinFamily}
	if s.name == fleetName {
		families, s = append(families, fleetFamilies...), happy
	}
	families[0].scenario = s
	taken := []string{"qwen3.5-fp8-h200-sglang", "kimik3-fp4-b200-vllm-agentic"} // the built-in keys that are not stale
	taken = append(taken, lists.Map(families, family.name)...)
	for _, f := range possibleFamilies() {
		if len(families) < count && !slices.Contains(taken, f.name()) {
			f.line, f.scenario = f.sharedLine(), s
			families = append(families, f)
		}
	}
	return families
}

// possibleFamilies returns every combination, always in the same mixed order.
func possibleFamilies() []family {
	var all []family
	for _, m := range models {
		for _, cluster := range clusters {
			precisions := []string{"fp8", "int4"}
			if strings.Contains(cluster, "b") || cluster == "mi355x-amds" {
				precisions[1] = "fp4"
			}
			for variant := range 8 {
				all = append(all, family{
					model: m, cluster: cluster, precision: precisions[variant%2], engine: []string{"vllm", "sglang"}[variant/2%2], agentic: variant >= 4,
				})
			}
		}
	}
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] }) //nolint:gosec // it must be repeatable
	return all
}
