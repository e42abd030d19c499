package inferencex_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/nightbump/nightbump/internal/measure"
	"github.com/nightbump/nightbump/internal/pin"
	"github.com/nightbump/nightbump/internal/target/inferencex"
	"github.com/nightbump/nightbump/internal/target/inferencex/repotest"
)

const e2eAMD = "inferencex-e2e/configs/amd-master.yaml"

func TestDynamoPins(t *testing.T) {
	for recipe, want := range map[string]string{
		"dynamo: {hash: abc1234, install: true}":                             "1 abc1234",
		"\uFEFFname: a\r\ndynamo:\r\n  version: 1.10 # not 1.1\r\n":          "3 1.10",
		"v: &v '1.3.1'\ndynamo: {source: {wheel: *v}}":                       "2 1.3.1",
		"base: {dynamo: {wheel: '1'}}\noverride_a: {dynamo: {wheel: '2'}}":   "2 2",
		"base: {dynamo: {wheel: '1'}}\noverride_a: {dynamo: {install: off}}": "",
		"dynamo: {version: 1.2.1}\nfrontend: {type: sglang}":                 "",
		"dynamo: [": "",
	} {
		repo := load(t, withNarrowRecipe(t, recipe, ":override_a"))
		var got string
		for _, p := range must(repo.DynamoPins(foxDisagg))(t) {
			got += fmt.Sprintf("%d %s", p.Line, p.Version)
		}
		if got != want {
			t.Errorf("%q pins %q, want %q", recipe, got, want)
		}
	}
}

func TestDynamoPinsThatAreKnownToBreak(t *testing.T) {
	const old, sglang = "lmsysorg/sglang:v0.5.14-cu130", "lmsysorg/sglang:"
	for _, c := range []struct {
		version, from, to string
		breaks            bool
	}{
		{"0.8.1", old, sglang + "v0.5.19-cu130", true},
		{"1.3.0.dev1", old, sglang + "v0.6.0", true},
		{"46520ca5", old, sglang + "nightly-dev-cu13-20260831-bb5e6198", true},
		{"46520ca5", old, sglang + "nightly-dev-cu13-20260820-bb5e6198", false},
		{"0.8.1", old, sglang + "v0.5.18-cu130", false},
		{"0.8.1", sglang + "v0.5.19-cu130", sglang + "v0.5.20-cu130", false},
		{"1.5.0.dev20260910", old, sglang + "v0.5.19-cu130", false},
		{"4", old, sglang + "v0.5.19-cu130", false},
		{"1.3.0.dev1", "vllm/vllm-openai:v0.5.1", "vllm/vllm-openai:v0.27.1", false},
	} {
		if (inferencex.DynamoPin{Version: c.version}).IsBrokenBy(pin.Move{From: c.from, To: c.to}) != c.breaks {
			t.Errorf("%+v is judged the other way", c)
		}
	}
}

// withRepeatingKey adds a key that has the reference key's two lowest points.
func withRepeatingKey(tb testing.TB) (repotest.Tree, string) {
	tb.Helper()
	tree := repotest.E2E()
	fields, _, _ := strings.Cut(strings.TrimPrefix(tree[e2eAMD], reference), "      - &plain")
	item := "      - { <<: *plain, conc-list: [1, 4] }\n"
	return tree.Set(e2eAMD, tree[e2eAMD]+"\n"+reference+"-mono"+fields+item), reference + "-mono"
}

func TestEvalOnlyKeyMovesButIsNotSwept(t *testing.T) {
	tree, mono := withRepeatingKey(t)
	before := load(t, tree)
	bump := change(t, before, reference, newNightly, mono, newNightly)
	repo := applied(t, before, bump)

	moved, _ := repo.Pin(mono)
	equal(t, newNightly, moved.Image)
	equal(t, 12, len(must(repo.Sweep(bump))(t).Points))
	for _, text := range []string{string(must(before.AppendEntry(bump, pull42))(t)), must(repo.Smoke(bump))(t).Command} {
		if strings.Contains(text, mono) {
			t.Errorf("%s is named in %q", mono, text)
		}
	}
	want := pin.Caution{Kind: pin.EvalOnlyKey, File: e2eAMD, Line: moved.Line, Keys: []string{mono}}
	equal(t, []pin.Caution{want}, must(repo.Cautions(bump))(t))
}

func TestRepeatingKeyIsSweptWhereNoOtherProvesItsImage(t *testing.T) {
	tree, mono := withRepeatingKey(t)
	repo := load(t, tree)
	bump := change(t, repo, mono, newNightly)
	equal(t, 14, len(must(repo.Sweep(bump))(t).Points))
	want := pin.Caution{Kind: pin.CollidingKeys, File: e2eAMD, Line: 2, Keys: []string{reference, mono}, Count: 2}
	equal(t, []pin.Caution{want}, must(repo.Cautions(bump))(t))
}

func TestUnknownScenarios(t *testing.T) {
	withVideo := repotest.E2E().Swap(t, e2eAMD, "  scenarios:\n", "  scenarios:\n    video-generation: [{}]\n")
	repo := load(t, withVideo)
	want := pin.Caution{Kind: pin.UnknownScenario, File: e2eAMD, Line: 2, Keys: []string{reference}, Name: "video-generation"}
	equal(t, []pin.Caution{want}, must(repo.Cautions(change(t, repo, reference, newNightly)))(t))

	for scenario, unsupported := range map[string]bool{"video-generation": true, "agentic_coding": false} {
		pinned, _ := load(t, repotest.E2E().Swap(t, e2eAMD, "agentic-coding", scenario)).Pin(reference)
		if pinned.Problem == "" || pinned.Unsupported != unsupported {
			t.Errorf("%s gives %+v", scenario, pinned)
		}
	}
}

func TestLateFieldsReachRowsAndCosts(t *testing.T) {
	repo := load(t, repotest.E2E().Swap(t, e2eNvidia, "- conc-list: [1, 8]\n", "- conc-list: [1, 8]\n        cpu-power: true\n"))
	row := must(repo.Matrix([]string{owlAgg}, inferencex.Filter{}))(t).Throughput[0]
	equal(t, any(true), row.Fields()["cpu-power"])
	equal(t, 8, row.Points()[0].GPUs()) // TP4, with a dwdp-size of 2
}

func TestChangelogFolderIsRefused(t *testing.T) {
	repo := load(t, repotest.E2E().Set("inferencex-e2e/perf-changelog/README.md", "One file for each."))
	_, err := repo.AppendEntry(change(t, repo, reference, newNightly), pull42)
	refused(t, err, "inferencex-e2e/perf-changelog: the changelog has moved to this folder")
	_, err = repo.Contract()
	refused(t, err, "the changelog has moved")
}

func TestContractHasTheRepositorysEvalFloors(t *testing.T) {
	const path = "inferencex-e2e/infx/evals/thresholds.yaml"
	const floors = `{"default": {"gsm8k": 0.90, "vendor": 0.0}, "models": {"Fox": {"gsm8k": 1}}}`
	contract := must(load(t, repotest.E2E().Set(path, floors)).Contract())(t)
	equal(t, map[string]float64{"gsm8k": 0.9, "vendor": 0, "fox/gsm8k": 1}, contract.EvalFloors)

	_, err := load(t, repotest.E2E().Set(path, "default:\n  gsm8k: 90\n")).Contract()
	refused(t, err, path+":2: thresholds: gsm8k must be a number from 0 to 1")
}

func FuzzEvalFloors(f *testing.F) {
	f.Add("default: {a: .nan}\nmodels: {m: {a: 0.5}}")
	f.Fuzz(func(t *testing.T, text string) {
		contract, err := load(t, repotest.Configs().Set("utils/evals/thresholds.yaml", text)).Contract()
		for name, floor := range contract.EvalFloors {
			if isShare := floor >= 0 && floor <= 1; err == nil && !isShare {
				t.Errorf("%s has the floor %v", name, floor)
			}
		}
	})
}

func TestOnlyTheLateLayoutHasConventions(t *testing.T) {
	equal(t, measure.Conventions{}, load(t, repotest.Configs()).Conventions())
	equal(t, measure.Conventions{ReuseRequired: true, DiscloseModels: true}, load(t, repotest.E2E()).Conventions())
}

func TestEditsMore(t *testing.T) {
	before := load(t, repotest.Configs())
	bump := change(t, before, foxDisagg, newSGLang)
	moved := repotest.Configs().With(must(before.Apply(bump))(t))
	equal(t, false, must(before.EditsMore(load(t, moved), bump, []string{nvidia, wide}))(t))
	tuned := moved.Swap(t, wide, "batch: 16", "batch: 4")
	equal(t, true, must(before.EditsMore(load(t, tuned), bump, []string{nvidia, wide}))(t))
	equal(t, true, must(before.EditsMore(load(t, moved.Set(narrow, "a: b")), bump, []string{nvidia, narrow}))(t))
}

// The counts are those of the repository's own check for duplicates.
func TestRealCollisions(t *testing.T) {
	repo := realRepo(t)
	families := map[string][]string{}
	for _, pinned := range repo.Pins() {
		families[pinned.Family] = append(families[pinned.Family], pinned.Key)
	}
	repeats := map[string]int{}
	for family, keys := range families {
		for _, caution := range must(repo.Cautions(pin.Change{Keys: keys}))(t) {
			repeats[family] += caution.Count
		}
	}
	equal(t, map[string]int{
		"dsr1-fp4-mi355x-sglang-disagg": 17, "dsv4-fp4-gb200-dynamo-vllm": 9, "dsv4-fp4-gb200-dynamo-vllm-agentic": 5,
		"glm5.2-fp4-gb200-dynamo-sglang-agentic": 3, "qwen3.5-fp4-b300-sglang-agentic": 2,
		"qwen3.5-fp8-b300-sglang-agentic": 3, "qwen3.5-fp8-h100-sglang-agentic": 7,
	}, repeats)
}
