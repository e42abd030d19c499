package check_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/nightbump/nightbump/internal/pin"
	"github.com/nightbump/nightbump/internal/target/finding"
	"github.com/nightbump/nightbump/internal/target/inferencex"
	"github.com/nightbump/nightbump/internal/target/inferencex/check"
	"github.com/nightbump/nightbump/internal/target/inferencex/repotest"
	"github.com/nightbump/nightbump/registry"
)

const (
	amd       = "configs/amd-master.yaml"
	changelog = "perf-changelog.yaml"
	wide      = "benchmarks/multi_node/srt-slurm-recipes/fox/wide.yaml"
	script    = "benchmarks/single_node/fixed_seq_len/fox_fp8_mi355x.sh"

	fox       = "fox-fp8-mi355x-sglang"
	foxSmall  = "fox-fp8-mi300x-sglang"
	foxDisagg = "fox-fp4-gb200-dynamo-trt"
	owl       = "owl-fp4-mi355x-vllm-agentic"

	oldSGLang = "lmsysorg/sglang:v0.5.12-rocm700-mi35x"
	newSGLang = "lmsysorg/sglang:v0.5.19-rocm700-mi35x"
	newTRT    = "nvcr.io#nvidia/tensorrt-llm/release:1.3.0rc24"
	home      = "https://github.com/acme/bench"
	pull42    = home + "/pull/42"
	sentence  = `"Update the SGLang image from v0.5.12-rocm700-mi35x to v0.5.19-rocm700-mi35x."`
)

var digest = "@sha256:" + strings.Repeat("0c", 32)

func must[T any](value T, err error) func(testing.TB) T { return repotest.Must(value, err) }

// edit returns a right bump of keys to images, given in pairs.
func edit(tb testing.TB, repo *inferencex.Repo, pairs ...string) (pin.Change, map[string][]byte) {
	tb.Helper()
	var moves []pin.Move
	for i := 0; i < len(pairs); i += 2 {
		pinned, _ := repo.Pin(pairs[i])
		moves = append(moves, pin.Move{Key: pairs[i], From: pinned.Image, To: pairs[i+1], Engine: registry.Engine(pairs[i+1])})
	}
	change := must(repo.NewJointChange(moves))(tb)
	files := must(repo.Apply(change))(tb)
	files[repo.ChangelogPath()] = must(repo.AppendEntry(change, pull42))(tb)
	return change, files
}

func bumped(tb testing.TB, base repotest.Tree, pairs ...string) repotest.Tree {
	tb.Helper()
	_, files := edit(tb, must(inferencex.Load(base.FS()))(tb), pairs...)
	return base.With(files)
}

func bumpOf(base, head repotest.Tree) check.Bump {
	bump := check.Bump{Base: base.FS(), Head: head.FS(), PR: 42, RepoURL: home}
	for file, text := range head {
		if text != base[file] {
			bump.Changed = append(bump.Changed, file)
		}
	}
	return bump
}

// expect requires exactly one finding for each text, which it must start with.
func expect(t *testing.T, findings []finding.Finding, want ...string) {
	t.Helper()
	right := len(findings) == len(want)
	for i := 0; right && i < len(want); i++ {
		right = strings.HasPrefix(findings[i].String(), want[i]) && findings[i].Fix != ""
	}
	if !right {
		t.Errorf("got  %q\nwant %q", findings, want)
	}
}

func TestRightBumpsPass(t *testing.T) {
	configs, e2e := repotest.Configs(), repotest.E2E()
	history := configs[changelog]
	for _, base := range []repotest.Tree{
		configs,
		configs.Set(changelog, history+"\n"),
		configs.Set(changelog, history+"\n\n"),
		configs.Set(changelog, strings.TrimSuffix(history, "\n")),
		configs.Set(changelog, "\uFEFF"+strings.ReplaceAll(history, "\n", "\r\n")),
	} {
		expect(t, must(check.Offline(bumpOf(base, bumped(t, base, fox, newSGLang, foxDisagg, newTRT+digest))))(t))
	}
	expect(t, must(check.Offline(bumpOf(e2e, bumped(t, e2e, "owl-fp4-gb300-dynamo-vllm-agentic", "vllm/vllm-openai:v0.28.0"+digest))))(t))
}

func TestChangelogMistakes(t *testing.T) {
	base := repotest.Configs()
	good := bumped(t, base, fox, newSGLang)
	const keys = "    - " + fox + "\n    - " + fox + "-mtp\n"
	for _, c := range []struct{ old, written, want string }{
		{pull42, home + "/pull/PLACEHOLDER", `12: error: pr-link "` + home + `/pull/PLACEHOLDER" is a placeholder`},
		{pull42, "XXX", `12: error: pr-link "XXX" is a placeholder`},
		{pull42, home + "/pull/", `12: error: pr-link "` + home + `/pull/" has no pull request number`},
		{pull42, home + "/pull/420", "12: error: pr-link points to pull request 420, but this is 42"},
		{pull42, "https://github.example/acme/bench/pull/42", "12: error: pr-link points to another repository"},
		{"  pr-link: " + pull42 + "\n", "", "7: error: pr-link is missing"},
		{pull42, `"` + pull42 + `" # this one`, ""},

		{sentence, `""`, "11: error: the description is empty"},
		{sentence, "", "11: error: the description is empty"},
		{"\n    - " + sentence, " []", "10: error: the description is empty"},
		{"\n    - " + sentence, " Update it", "10: error: the description must be a list"},
		{sentence, "<TODO>", `11: error: the description "<TODO>" is a placeholder`},
		{sentence, "Image: newer", "11: error: this description is not text"},
		{sentence, "更新镜像。", ""},
		{"to v0.5.19", "to v0.5.18", "11: warning: the text names v0.5.18-rocm700-mi35x"},

		{keys, "    - " + fox + "-mtp\n", "7: error: " + fox + " is bumped but missing from the entry"},
		{keys, "    - " + fox + "\n", "7: warning: " + fox + "-mtp is of a bumped family"},
		{keys, "    - fox-fp8-mi355x-*\n", ""},
		{keys, keys + "    - fox-fp8-mi300-sglang\n", `10: error: no config key in configs/ matches "fox-fp8-mi300-sglang"; did you mean`},
		{keys, keys + "  evals-only: true\n", "7: error: " + fox + " is bumped, but evals-only keeps"},
		{keys, keys + "  scenario-type: [agentic-coding]\n", "7: error: " + fox + " is bumped, but scenario-type keeps"},
		{keys, keys + "  scenario-type: fixed-seq-len\n", "10: error: scenario-type must be a list"},
		{keys, keys + "  scenario-type: [fixed-seq-len, agentic_coding]\n", `10: error: "agentic_coding" is no scenario-type; did you mean`},
		{keys, keys + "  evals-only: maybe\n", "10: error: evals-only must be true or false"},
		{keys, keys + "  eval-min-prefill-ep: 0\n", "10: error: eval-min-prefill-ep must be"},
		{keys, keys + "  eval-min-prefill-ep: 8\n  all-evals: false\n", ""},
		{keys, keys + "    - fox-fp8-mi3??x-sglang\n", `10: error: "fox-fp8-mi3??x-sglang" matches no key, as only *`},
		{keys, keys + "    - fox-fp[48]-*\n", `10: error: "fox-fp[48]-*" matches no key, as only *`},
		{keys, keys + "  evals_only: false\n", `10: warning: unknown field "evals_only"; did you mean "evals-only"?`},

		{`MI355X."  `, `MI355X."`, `4: error: the changelog's history was altered: the base has "    - \"Add Fox on MI355X.\"  " here`},
		{"Add Fox", "Add Owl", "4: error: the changelog's history was altered"},
		{"pull/7", "pull/8", "5: error: the changelog's history was altered"},
		{"- config-keys", "\uFEFF- config-keys", "1: error: the changelog's history was altered: a byte order mark was added"},
		{"pull/7\n\n", "pull/7\n", "6: error: the new text must be one empty line"},
		{"pull/7\n\n", "pull/7\n\n\n", "6: error: the new text must be one empty line"},
		{"pull/42\n", "pull/42", "12: error: the changelog must end in exactly one newline"},
		{"pull/42\n", "pull/42\n\n", "13: error: the changelog must end in exactly one newline"},
		{"pull/42\n", "pull/42\r\n", `12: error: the new text holds "\r"`},
		{"Update the", "Update\tthe", `11: error: the new text holds "\t"`},
	} {
		t.Run(c.want, func(t *testing.T) {
			findings := must(check.Offline(bumpOf(base, good.Swap(t, changelog, c.old, c.written))))(t)
			if c.want == "" {
				expect(t, findings)
			} else {
				expect(t, findings, changelog+":"+c.want)
			}
		})
	}
}

func TestTheEntryMayStillBeToCome(t *testing.T) {
	base := repotest.Configs()
	bump := bumpOf(base, base.Swap(t, amd, oldSGLang, newSGLang))
	expect(t, must(check.Offline(bump))(t), changelog+":5: error: the bump adds no changelog entry")
	bump.BeforeChangelog = true
	expect(t, must(check.Offline(bump))(t))
}

func TestTreeMistakes(t *testing.T) {
	base := repotest.Configs()
	good, recipes := bumped(t, base, fox, newSGLang), bumped(t, base, foxDisagg, newTRT)
	siblings := bumped(t, base, fox, newSGLang, foxSmall, "lmsysorg/sglang:v0.5.19-rocm700-mi30x")
	before, _, _ := strings.Cut(base[amd], "v0.5.12-rocm700-mi30x")
	sibling := strings.Replace(script, "mi355x", "mi300x", 1)
	for name, c := range map[string]struct {
		head repotest.Tree
		want []string
	}{
		"nothing bumped":    {base, []string{changelog + ": warning: no key's image differs"}},
		"no changelog":      {good.Set(changelog, ""), []string{changelog + ": error: the changelog is missing"}},
		"converted to CRLF": {good.Set(changelog, strings.ReplaceAll(good[changelog], "\n", "\r\n")), []string{changelog + ":1: error: the changelog's history was altered: its line endings"}},
		"a recipe left behind": {recipes.Set(wide, base[wide]), []string{
			wide + ":4: error: model.container is still", wide + ":7: error: identity.container.image is still",
		}},
		"a recipe without the new digest": {
			bumped(t, base, foxDisagg, "nvcr.io#nvidia/tensorrt-llm/release:1.3.0rc18"+digest).Swap(t, wide, digest, ""),
			[]string{wide + ":4: error: model.container is still"},
		},
		"a recipe on a third image": {recipes.Swap(t, wide, "rc24", "rc23"), []string{wide + ":4: error: model.container is nvcr.io#nvidia/tensorrt-llm/release:1.3.0rc23"}},
		"a recipe without its pin": {good.Set(wide, recipes[wide]), []string{
			wide + ":4: error: model.container is now " + newTRT + ", but " + foxDisagg + " still pins", wide + ":7: error: identity.container.image is now",
		}},
		"a recipe tuned": {good.Swap(t, wide, "batch: 16", "batch: 32"), nil},
		"a renamed key":  {good.Swap(t, amd, owl+":", "owl:"), nil},
		"a renamed key with no image": {
			good.Swap(t, amd, foxSmall+":", "small:").Swap(t, amd, "lmsysorg/sglang:v0.5.12-rocm700-mi30x", "TBD"), []string{amd + ":" + fmt.Sprint(1+strings.Count(before, "\n")) + ": error: small: "},
		},
		"a blocked key": {
			bumped(t, base, "fox-fp8-h200-dynamo-sglang", "lmsysorg/sglang:v0.5.19-cu130"),
			[]string{"configs/nvidia-master.yaml:24: warning: fox-fp8-h200-dynamo-sglang is blocked"},
		},
		"a digest that enroot misreads": {bumped(t, base, fox, newSGLang+digest), []string{amd + ":3: warning: " + fox + " can run on a launcher"}},
		"no reference":                  {good.Swap(t, amd, newSGLang, "not an image"), []string{amd + ":3: error: " + fox + ": "}},
		"a bumped entry broken":         {good.Swap(t, amd, "tp: 8", "tp: eight"), []string{amd + ":15: error: " + fox + ": tp must be"}},
		"another entry broken":          {good.Swap(t, amd, "  model: acme/Owl\n", ""), []string{amd + ":52: error: " + owl + ": model is missing"}},
		"one script changed":            {siblings.Set(script, "serve --new\n"), []string{sibling + ":1: warning: " + foxSmall + " is bumped but its launch is unchanged"}},
		"both scripts changed":          {siblings.Set(script, "serve --new\n").Set(sibling, "serve --new\n"), nil},
		"a script's line endings":       {siblings.Set(script, strings.ReplaceAll(base[script], "\n", "\r\n")), nil},
		"the only script changed":       {good.Set(script, "serve --new\n"), nil},
	} {
		t.Run(name, func(t *testing.T) { expect(t, must(check.Offline(bumpOf(base, c.head)))(t), c.want...) })
	}
}

func TestBrokenYAMLIsBadInput(t *testing.T) {
	base := repotest.Configs()
	_, err := check.Offline(bumpOf(base, bumped(t, base, fox, newSGLang).Swap(t, changelog, sentence, "a: b: c")))
	if want := changelog + ":11: invalid YAML"; !strings.HasPrefix(fmt.Sprint(err), want) {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestFindingsStayText(t *testing.T) {
	f := finding.Finding{File: "a,b:c.yaml", Line: 3, Message: "100%\n::error::x ##[y] \x1b[2J", Fix: "mend"}
	for got, want := range map[string]string{
		f.Annotation(): "::error file=a%2Cb%3Ac.yaml,line=3::100%25 ::error::x ## [y]  [2J%0AFix: mend",
		f.Text():       "a,b:c.yaml:3: error: 100% ::error::x ## [y]  [2J\n    fix: mend\n",

		finding.Finding{File: "\t::notice::a.yaml", Message: "x"}.String(): " : :notice::a.yaml: error: x",
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

// FuzzOffline requires that any changelog and body are judged without a panic,
// and that a changelog without the base as its prefix never passes.
func FuzzOffline(f *testing.F) {
	base := repotest.Configs()
	good := bumped(f, base, fox, newSGLang)
	f.Add(good[changelog], "Update the image from `"+oldSGLang+"` to v0.5.19… 将镜像更新为 nightly-1234abcd@sha256:ab")
	f.Add(base[changelog]+"\r", "<!-- a/b:c -->")
	f.Fuzz(func(t *testing.T, log, body string) {
		bump := bumpOf(base, good.Set(changelog, log))
		bump.Body = body
		if findings, err := check.Offline(bump); err == nil && len(findings) == 0 && !strings.HasPrefix(log, base[changelog]) {
			t.Errorf("%q passed", log)
		}
	})
}
