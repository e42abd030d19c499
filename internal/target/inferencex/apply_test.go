package inferencex_test

import (
	"strings"
	"testing"

	"github.com/nightbump/nightbump/internal/pin"
	"github.com/nightbump/nightbump/internal/target/inferencex/repotest"
)

func edit(t *testing.T, tree repotest.Tree, pairs ...string) (repotest.Tree, error) {
	t.Helper()
	repo := load(t, tree)
	files, err := repo.Apply(change(t, repo, pairs...))
	return tree.With(files), err
}

func TestApplyRewritesOnlyImageFields(t *testing.T) {
	for name, save := range map[string]func(string) string{
		"LF":               func(s string) string { return s },
		"CRLF and BOM":     func(s string) string { return "\uFEFF" + strings.ReplaceAll(s, "\n", "\r\n") },
		"no final newline": func(s string) string { return strings.TrimSuffix(s, "\n") },
	} {
		t.Run(name, func(t *testing.T) {
			tree := repotest.Configs()
			tree = tree.Set(nvidia, save(tree[nvidia])).Set(wide, save(tree[wide]))
			// The recipe's two fields keep their own spellings; its comment and the alias stay.
			want := tree.Swap(t, nvidia, "rc18", "rc24").Swap(t, wide, "rc18", "rc24").Swap(t, wide, "rc18", "rc24")
			equal(t, want, must(edit(t, tree, foxDisagg, "nvcr.io#nvidia/tensorrt-llm/release:1.3.0rc24"))(t))
		})
	}
}

func TestApplyLeavesVariantsThatOtherKeysRun(t *testing.T) {
	tree := repotest.E2E()
	const image = "vllm/vllm-openai:v0.28.0"
	equal(t, tree.Swap(t, e2eNvidia, "v0.27.1", "v0.28.0").Swap(t, variants, "v0.27.1", "v0.28.0"), must(edit(t, tree, owlAgg, image))(t))
	equal(t, tree.Swap(t, variants, "v0.27.1]", "v0.28.0]")[variants], must(edit(t, tree, owlDisagg, image))(t)[variants])
}

func TestASharedRecipeMovesWithAllItsKeysOrNot(t *testing.T) {
	tree := repotest.E2E().Swap(t, e2eNvidia, "zip_override_wide[1]", "base")
	_, err := edit(t, tree, owlAgg, "vllm/vllm-openai:v0.28.0")
	refused(t, err, variants+":4: "+owlDisagg+" shares this recipe with "+owlAgg)
	_, err = edit(t, tree, owlAgg, "vllm/vllm-openai:v0.28.0", owlDisagg, "vllm/vllm-openai:v0.29.0")
	refused(t, err, "shares this recipe")
	both := must(edit(t, tree, owlAgg, "vllm/vllm-openai:v0.28.0", owlDisagg, "vllm/vllm-openai:v0.28.0"))(t)
	equal(t, strings.ReplaceAll(tree[variants], "v0.27.1", "v0.28.0"), both[variants])
}

func TestAliasesAndMergeKeys(t *testing.T) {
	const old, own = "lmsysorg/sglang:v0.5.12-rocm700-mi35x", `image: "lmsysorg/sglang:v0.5.11-rocm700-mi35x"`
	aliased := repotest.Configs().Swap(t, amd, old, "&shared "+old).Swap(t, amd, own, "image: *shared")
	merged := repotest.Configs().Swap(t, amd, fox+":", fox+": &shared").Swap(t, amd, own, "<<: *shared")

	equal(t, aliased.Swap(t, amd, "*shared", newSGLang), must(edit(t, aliased, foxMTP, newSGLang))(t))
	for _, tree := range []repotest.Tree{aliased, merged} {
		equal(t, tree.Swap(t, amd, old, newSGLang), must(edit(t, tree, fox, newSGLang, foxMTP, newSGLang))(t))
		_, err := edit(t, tree, fox, newSGLang)
		refused(t, err, foxMTP+" shares its image with "+fox)
	}
	_, err := edit(t, merged, foxMTP, newSGLang)
	refused(t, err, fox+" shares its image with "+foxMTP)
}

func TestApplyRefuses(t *testing.T) {
	repo := load(t, repotest.Configs())
	c := change(t, repo, fox, newSGLang)
	_, err := applied(t, repo, c).Apply(c)
	refused(t, err, amd+":3: "+fox+" now pins "+newSGLang)

	_, err = edit(t, repotest.Configs().Swap(t, wide, "  path: fox", "  container: twice"), foxDisagg, newSGLang)
	refused(t, err, wide+`:4: duplicate key "container"`)
}

func TestNewChange(t *testing.T) {
	repo := load(t, repotest.Configs())
	move := pin.Move{Key: foxMTP, From: "a/b:1", To: "a/b:2"}
	equal(t, pin.Change{Family: fox, Keys: []string{fox, foxMTP}, Moves: []pin.Move{move}},
		must(repo.NewJointChange([]pin.Move{move}))(t))
	for want, moves := range map[string][]pin.Move{
		"at least one":     nil,
		"must move once":   {move, move},
		"to another image": {{Key: fox, From: "a/b:1", To: "a/b:1"}},
		fox + ": ":         {{Key: fox, To: "a/b:1\nrunner: other"}},
		"no config key":    {{Key: "nobody", To: "a/b:2"}},
	} {
		_, err := repo.NewJointChange(moves)
		refused(t, err, want)
	}
}
