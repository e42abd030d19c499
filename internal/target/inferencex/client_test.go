package inferencex_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/nightbump/nightbump/internal/measure"
	"github.com/nightbump/nightbump/internal/target/inferencex"
	"github.com/nightbump/nightbump/internal/target/inferencex/repotest"
)

func concsOf(s measure.Selection) (concs []int) {
	for _, p := range s.Points {
		concs = append(concs, p.Conc)
	}
	return concs
}

func sweepOf(tb testing.TB, repo *inferencex.Repo, keys ...string) measure.Selection {
	tb.Helper()
	return must(repo.Matrix(keys, inferencex.Filter{}))(tb).Selection()
}

// withNarrowRecipe gives the item that lists 4 and 16 another recipe.
func withNarrowRecipe(tb testing.TB, recipe, selector string) repotest.Tree {
	tb.Helper()
	return repotest.Configs().Set(narrow, recipe).Swap(tb, nvidia, "narrow.yaml", "narrow.yaml"+selector)
}

func TestRecipeOwnsItsConcurrencies(t *testing.T) {
	const layered = "base: {benchmark: {concurrencies: 2}}\n"
	for _, c := range []struct {
		recipe, selector string
		want             []int
	}{
		{"benchmark: {concurrencies: 2x4x16}", "", []int{2, 4, 16}},
		{"\uFEFFbenchmark:\r\n  concurrencies: '8' # one\r\n", "", []int{8}},
		{"n: &n [2, 4]\nbenchmark: {concurrencies: *n}", "", []int{2, 4}},
		{layered + "override_a: {name: a}", ":override_a", []int{2}},
		{layered + "override_a: {benchmark: {concurrencies: [3, 5]}}", ":override_a", []int{3, 5}},
		{layered + "zip_override_a: {benchmark: {concurrencies: [[3], [5, 7]]}}", ":zip_override_a[1]", []int{5, 7}},
		{layered + "zip_override_a: {benchmark: {concurrencies: [3x5]}}", ":zip_override_a[1]", []int{3, 5}},
		{"benchmark: {concurrencies: many}", "", []int{4, 16}},
		{"benchmark: [", "", []int{4, 16}},
		{"", "", []int{4, 16}},
	} {
		repo := load(t, withNarrowRecipe(t, c.recipe, c.selector))
		if got := concsOf(sweepOf(t, repo, foxDisagg))[2:]; !slices.Equal(got, c.want) {
			t.Errorf("%q%s measures %v, want %v", c.recipe, c.selector, got, c.want)
		}
	}

	late := repotest.E2E().Swap(t, variants, "base:\n", "base:\n  benchmark: {concurrencies: 2x4}\n")
	equal(t, []int{8, 64}, concsOf(sweepOf(t, load(t, late), owlDisagg)))
}

func TestNoCommandNarrowsARecipesList(t *testing.T) {
	before := load(t, withNarrowRecipe(t, "benchmark: {concurrencies: 2x4x16}", ""))
	bump := change(t, before, foxDisagg, newSGLang)
	repo := applied(t, before, bump)
	runs := must(repo.Remeasure(sweepOf(t, repo, foxDisagg).Points[2:3], nil))(t) // c2, which the config lacks
	equal(t, 1, len(runs))
	for _, run := range append(runs, must(repo.Smoke(bump))(t)) {
		if !strings.HasSuffix(run.Command, " --conc 4 --no-evals") {
			t.Errorf("the command is %q", run.Command)
		}
		equal(t, []int{2, 4, 16}, concsOf(run.Expected))
		equal(t, "11.4", fmt.Sprintf("%.1f", run.Expected.GPUHours())) // 12 GPUs, one start and three points
	}
}

func TestAggregatedRecipeReportsASingleNode(t *testing.T) {
	for env, want := range map[string]measure.Role{
		`{IS_MULTINODE: "false", TP: "4"}`:                             {TP: 4, PP: 1, DCP: 1, PCP: 1, EP: 1},
		`{IS_MULTINODE: False, TP: 2, EP_SIZE: 2, DP_ATTENTION: true}`: {TP: 2, PP: 1, DCP: 1, PCP: 1, EP: 2, DPAttention: true},
		`{IS_MULTINODE: "true", TP: "2"}`:                              {},
		`{TP: "2"}`:                                                    {},
	} {
		tree := repotest.E2E().Swap(t, variants, "override_small:\n", "override_small:\n  benchmark: {env: "+env+"}\n")
		p := sweepOf(t, load(t, tree), owlAgg).Points[1]
		reported := p.Identity
		if want.TP > 0 {
			reported.Multinode, reported.Prefill = false, want
		}
		equal(t, reported, p.Reported())
	}
}

func TestEvalStoredWithoutItsSizeIsMeasuredAgain(t *testing.T) {
	repo := load(t, repotest.E2E())
	eval := sweepOf(t, repo, owlAgg).Evals[0]
	eval.NodeCount = 0
	equal(t, 1, len(must(repo.Remeasure(nil, []measure.Eval{eval}))(t)))
}

func FuzzRecipeClient(f *testing.F) {
	f.Add("base: {}\nzip_override_a: {benchmark: {concurrencies: [[3], 5x7]}}")
	f.Fuzz(func(t *testing.T, recipe string) {
		sweep := sweepOf(t, load(t, withNarrowRecipe(t, recipe, ":zip_override_a[1]")), foxDisagg)
		if concs := concsOf(sweep); len(concs) < 3 || slices.Min(concs) < 1 {
			t.Errorf("%q measures %v", recipe, concs)
		}
	})
}

func TestRealRecipesThatOverruleTheMatrix(t *testing.T) {
	repo := realRepo(t)
	singleNode, withoutOffload, unlisted := 0, 0, map[string][]int{}
	for _, pinned := range repo.Pins() {
		for _, p := range sweepOf(t, repo, pinned.Key).Points {
			if p.Multinode != p.Reported().Multinode {
				singleNode++
			}
			if p.KVOffloading != p.Reported().KVOffloading {
				withoutOffload++
			}
			if p.DispatchConc != 0 && p.DispatchConc != p.Conc {
				unlisted[p.Key] = append(unlisted[p.Key], p.Conc)
			}
		}
	}
	equal(t, []int{32, 12}, []int{singleNode, withoutOffload})
	equal(t, map[string][]int{
		"dsv4-fp4-gb200-dynamo-sglang-mtp": {32, 64},
		"dsv4-fp4-gb300-dynamo-sglang-mtp": {8, 32},
	}, unlisted)
}
