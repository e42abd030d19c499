package scan_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/nightbump/nightbump/internal/target/generic/scan"
	"github.com/nightbump/nightbump/registry"
)

var (
	oldDigest = "sha256:" + strings.Repeat("a", 64)
	newDigest = "sha256:" + strings.Repeat("b", 64)
)

// movesOfAll takes each movable pin to the tag that next gives.
func movesOfAll(result *scan.Result, next func(tag string) string) map[string]string {
	moves := map[string]string{}
	for _, p := range result.Pins {
		if ref, err := registry.ParseRef(p.Follows); p.Left == "" && err == nil {
			moves[p.Key] = ref.Repository() + ":" + next(ref.Tag()) + "@" + newDigest
		}
	}
	return moves
}

func (t tree) with(files map[string][]byte) tree {
	edited := maps.Clone(t)
	for name, data := range files {
		edited[name] = string(data)
	}
	return edited
}

func TestEditChangesOnlyWhatMustFollow(t *testing.T) {
	to := "vllm/vllm-openai:v0.12.0@" + newDigest
	for _, c := range []struct{ name, before, to, after string }{
		{"a.yaml", "\uFEFFimage: 'vllm/vllm-openai:v0.9.0' # v0.9.0\r\n", to, "\uFEFFimage: 'vllm/vllm-openai:v0.12.0' # v0.9.0\r\n"},
		{"a.yaml", "{repository: vllm/vllm-openai, tag: v0.9.0@OLD}", to, "{repository: vllm/vllm-openai, tag: v0.12.0@NEW}"},
		{"a.yaml", "image: vllm/vllm-openai\ntag: v0.9.0\ndigest: OLD", to, "image: vllm/vllm-openai\ntag: v0.12.0\ndigest: NEW"},
		{"a.yaml", "image: vllm/vllm-openai@OLD # v0.9.0", to, "image: vllm/vllm-openai@NEW # v0.12.0"},
		{"a.yaml", "image: hub.example/vllm/vllm-openai:0.9.0", to, "image: hub.example/vllm/vllm-openai:0.12.0"},
		{"a.yaml", "image: acme/vllm\ntag: &t 1.9.1", "acme/vllm:1.10", "image: acme/vllm\ntag: &t \"1.10\""},
		{"a.yaml", "image: docker.io/rocm/sgl-dev:v0.5.1", "lmsysorg/sglang-rocm:v0.6.0", "image: docker.io/lmsysorg/sglang-rocm:v0.6.0"},
		{
			"a.yaml", "- [VLLM_VERSION=0.9.0, BASE=vllm/vllm-openai:v0.9.0]\n- [VLLM_VERSION=0.9.0]", to,
			"- [VLLM_VERSION=0.12.0, BASE=vllm/vllm-openai:v0.12.0]\n- [VLLM_VERSION=0.9.0]",
		},
		{
			"Dockerfile", "ARG V=0.9.0\nFROM vllm/vllm-openai:v${V}\nARG VLLM_VERSION=v0.9.0\nARG NIXL_VERSION=0.9.0", to,
			"ARG V=0.12.0\nFROM vllm/vllm-openai:v${V}\nARG VLLM_VERSION=v0.12.0\nARG NIXL_VERSION=0.9.0",
		},
	} {
		digests := strings.NewReplacer("OLD", oldDigest, "NEW", newDigest)
		result := scanned(t, tree{c.name: digests.Replace(c.before)}.fs())
		if len(result.Pins) != 1 {
			t.Fatalf("%q has the pins %q", c.before, keys(result))
		}
		files, _, err := result.Edit(map[string]string{result.Pins[0].Key: c.to})
		if got := string(files[c.name]); err != nil || got != digests.Replace(c.after) {
			t.Errorf("%q became %q, %v; want %q", c.before, got, err, c.after)
		}
	}
}

func TestEditRefusesWhatItCannotDoExactly(t *testing.T) {
	result := scanned(t, tree{
		"Dockerfile": "ARG V=v0.9.0\nFROM vllm/vllm-openai:$V\nFROM vllm/vllm-openai-cpu:$V",
		"a.yaml":     "a: vllm/vllm-openai:v0.9.0@" + oldDigest + "\nb: vllm/vllm-openai:v0.9.0 # nightbump: ignore",
		"a.sh":       "V=0.9.0\ndocker run vllm/vllm-openai:v$V-cu129",
	}.fs())
	const gpu, cpu = "Dockerfile#V@vllm-openai", "Dockerfile#V@vllm-openai-cpu"
	for want, moves := range map[string]map[string]string{
		"move both":          {gpu: vllm + ":v0.12.0"},
		"have to be both":    {gpu: vllm + ":v0.12.0", cpu: vllm + "-cpu:v0.11.0"},
		"pinned by digest":   {"a.yaml#a": vllm + ":v0.12.0"},
		"nightbump: ignore":  {"a.yaml#b": vllm + ":v0.12.0"},
		"several values":     {"a.sh#V": vllm + ":v0.12.0"},
		"no pin has the key": {"a.yaml#c": vllm + ":v0.12.0"},
		"no image reference": {"a.sh#V": vllm + ":v1; true"},
	} {
		if _, _, err := result.Edit(moves); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v gave %v, want %q", moves, err, want)
		}
	}
}

// However the files are saved, the keys are the same, and an edit is a plain replacement of the version.
func TestEditOfFilesAsPeopleSaveThem(t *testing.T) {
	plain := fixture(t, "forms")
	delete(plain, "want")
	wantKeys := keys(scanned(t, plain.fs()))
	rapid.Check(t, func(r *rapid.T) {
		ending := rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(r, "ending")
		start := rapid.SampledFrom([]string{"", "\uFEFF"}).Draw(r, "start") + strings.Repeat("\n", rapid.IntRange(0, 3).Draw(r, "lines"))
		last := rapid.SampledFrom([]string{"", "\n"}).Draw(r, "cut")
		version := rapid.StringMatching(`[1-9]\.[0-9]{1,2}\.[0-9](\.post1)?`).Draw(r, "version")
		files := tree{}
		for name, content := range plain {
			files[name] = strings.ReplaceAll(start+strings.TrimSuffix(content, last), "\n", ending)
		}
		result := scanned(t, files.fs())
		if got := keys(result); !slices.Equal(got, wantKeys) {
			r.Fatal(cmp.Diff(wantKeys, got))
		}
		bump := func(text string) string { return strings.ReplaceAll(text, "0.9.0", version) }
		moves := movesOfAll(result, bump)
		for key, to := range moves {
			moves[key] = strings.Replace(to, newDigest, oldDigest, 1)
		}
		edited, _, err := result.Edit(moves)
		if err != nil {
			r.Fatal(err)
		}
		for name, content := range files.with(edited) {
			if content != bump(files[name]) {
				r.Fatalf("%s became:\n%s", name, content)
			}
		}
	})
}

func FuzzScanAndEdit(f *testing.F) {
	for _, name := range []string{"forms", "left", "kustomize", "compose"} {
		for path, content := range fixture(f, name) {
			f.Add(path, content)
		}
	}
	f.Fuzz(func(t *testing.T, path, content string) {
		if strings.Contains(path, "/") || !scan.MayPin(path) {
			path = "a.yaml"
		}
		result := scanned(t, tree{path: content}.fs())
		if all := keys(result); len(slices.Compact(slices.Sorted(slices.Values(all)))) != len(all) {
			t.Fatalf("the keys repeat: %q", all)
		}
		for _, p := range result.Pins {
			if p.Line != 1+strings.Count(content[:p.Span.Start], "\n") || p.Span.End > len(content) {
				t.Fatalf("%+v is not where it says", p)
			}
		}
		edited, _, err := result.Edit(movesOfAll(result, func(tag string) string { return strings.ReplaceAll(tag, "9", "12") }))
		if data, changed := edited[path]; err == nil && changed && strings.Count(string(data), "\n") != strings.Count(content, "\n") {
			t.Fatalf("the edit changed the lines:\n%s", data)
		}
	})
}
