package inferencex_test

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/nightbump/nightbump/internal/pin"
	"github.com/nightbump/nightbump/internal/target/inferencex"
	"github.com/nightbump/nightbump/internal/target/inferencex/repotest"
)

const (
	newNightly = "vllm/vllm-openai-rocm:nightly-5d35ce3934a7804b298559d2d99eec33792e1eb9"
	owlEntry   = `- config-keys:
    - owl-fp4-mi355x-vllm-agentic
  scenario-type:
    - agentic-coding
  description:
    - "Update the vLLM image from nightly-1111111a to nightly-5d35ce39."
  pr-link: https://github.com/acme/bench/pull/42
`
)

// bump makes a whole edit, with its entry.
func bump(t *testing.T, tree repotest.Tree, pairs ...string) repotest.Tree {
	t.Helper()
	repo := load(t, tree)
	return must(edit(t, tree, pairs...))(t).Set(changelog, string(must(repo.AppendEntry(change(t, repo, pairs...), pull42))(t)))
}

func TestAppendEntryKeepsTheBaseAsAPrefix(t *testing.T) {
	history := repotest.Configs()[changelog]
	crlf := func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") }
	indent := func(s string) string {
		return "  " + strings.ReplaceAll(strings.TrimSuffix(s, "\n"), "\n", "\n  ") + "\n"
	}
	for name, c := range map[string]struct{ base, added string }{
		"usual":            {history, "\n" + owlEntry},
		"an empty line":    {history + "\n", owlEntry},
		"no final newline": {strings.TrimSuffix(history, "\n"), "\n\n" + owlEntry},
		"CRLF and BOM":     {"\uFEFF" + crlf(history), crlf("\n" + owlEntry)},
		"indented":         {indent(history), "\n" + indent(owlEntry)},
		"only a comment":   {"# Append below.\n", "\n" + owlEntry},
	} {
		t.Run(name, func(t *testing.T) {
			tree := repotest.Configs().Set(changelog, c.base)
			equal(t, c.base+c.added, bump(t, tree, owl, newNightly)[changelog])
			equal(t, c.base+c.added, bump(t, tree.Set(changelog, c.base+c.added), owl, newNightly)[changelog])
		})
	}
}

func TestAppendEntryFindsItsEntryBehindLaterOnes(t *testing.T) {
	log := owlEntry + "\n" + repotest.Configs()[changelog]
	equal(t, log, bump(t, repotest.Configs().Set(changelog, log), owl, newNightly)[changelog])
}

func TestFurtherEditsAmendThePullRequestsEntry(t *testing.T) {
	tree := bump(t, repotest.Configs(), owl, newNightly)
	tree = bump(t, tree, foxSmall, "lmsysorg/sglang:v0.5.19-rocm700-mi30x")
	tree = bump(t, tree, owl, "vllm/vllm-openai-rocm:v0.28.0")
	equal(t, repotest.Configs()[changelog]+`
- config-keys:
    - fox-fp8-mi300x-sglang
    - owl-fp4-mi355x-vllm-agentic
  description:
    - "Update the SGLang image from v0.5.12-rocm700-mi30x to v0.5.19-rocm700-mi30x."
    - "Update the vLLM image to v0.28.0."
  pr-link: https://github.com/acme/bench/pull/42
`, tree[changelog])
}

func TestAnEntryThatAPersonChangedIsNotAmended(t *testing.T) {
	for _, written := range []string{`39." # checked`, `39."` + "\n    - \"Raise the batch size.\""} {
		tree := bump(t, repotest.Configs(), owl, newNightly).Swap(t, changelog, `39."`, written)
		if got := bump(t, tree, fox, newSGLang)[changelog]; !strings.HasPrefix(got, tree[changelog]+"\n- config-keys:") {
			t.Errorf("got\n%s", got)
		}
	}
}

func TestAppendEntryRefuses(t *testing.T) {
	for text, want := range map[string]string{
		"":               "is missing",
		"- a\r- b\r":     "CR alone",
		"[]\n":           "must be a list",
		"a: b\n":         "must be a list",
		"- a\n- [\n":     "invalid YAML",
		owlEntry + "...": "remove that line",
	} {
		repo := load(t, repotest.Configs().Set(changelog, text))
		_, err := repo.AppendEntry(change(t, repo, fox, newSGLang), pull42)
		refused(t, err, want)
	}
	repo := load(t, repotest.Configs())
	_, err := repo.AppendEntry(change(t, repo, fox, newSGLang), "https://github.com/acme/bench/pull/")
	refused(t, err, "not the URL of a pull request")
}

func TestDescription(t *testing.T) {
	const atom = "rocm/atom:rocm7.2.4_ubuntu24.04_py3.12_pytorch_release_2.10.0_atom0.1."
	for want, move := range map[string]pin.Move{
		"Update the image from a/b:1 to a/c:2.":                               {From: "a/b:1", To: "a/c:2"},
		"Update the image from 1 to 2.":                                       {From: "nvcr.io#a/b:1", To: "nvcr.io/a/b:2"},
		"Update the image from nightly_202608201032 to nightly_202609011200.": {From: "a/b:nightly_202608201032", To: "a/b:nightly_202609011200"},
		"Update the image v1 to the build with digest sha256:abababab.":       {From: "a/b:v1", To: "a/b:v1@sha256:" + strings.Repeat("ab", 32)},
		"Update the ATOM image to " + strings.Split(atom, ":")[1] + "4.":      {From: atom + "3", To: atom + "4", Engine: "ATOM"},
		"Update the SGLang image from sglang:v0.5.16-rocm720-mi30x to sglang-rocm:v0.5.19-rocm720-mi30x-20260907.": {
			From: "lmsysorg/sglang:v0.5.16-rocm720-mi30x", To: "lmsysorg/sglang-rocm:v0.5.19-rocm720-mi30x-20260907", Engine: "SGLang",
		},
	} {
		equal(t, []string{want}, inferencex.Description(pin.Change{Moves: []pin.Move{move, move}}))
	}
}

func TestEverySentenceFits(t *testing.T) {
	image := rapid.StringMatching(`[a-z]{1,60}/[a-z]{1,60}:[a-f0-9][a-z0-9._-]{0,127}`)
	rapid.Check(t, func(t *rapid.T) {
		move := pin.Move{From: image.Draw(t, "from"), To: image.Draw(t, "to"), Engine: "SGLang"}
		if sentence := inferencex.Description(pin.Change{Moves: []pin.Move{move}})[0]; len(sentence) > 120 || !strings.HasSuffix(sentence, ".") {
			t.Errorf("%q", sentence)
		}
	})
}

func TestLinkedURL(t *testing.T) {
	tree := repotest.Configs()
	stray := strings.ReplaceAll(owlEntry, "acme/bench", "fork/bench")
	equal(t, "https://github.com/acme/bench", must(load(t, tree.Set(changelog, tree[changelog]+owlEntry+stray)).LinkedURL())(t))
}
