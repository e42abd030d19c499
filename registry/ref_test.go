package registry_test

import (
	"strings"
	"testing"

	"github.com/nightbump/nightbump/registry"
)

var (
	digestA = "sha256:" + strings.Repeat("a", 64)
	digestB = "sha256:" + strings.Repeat("b", 64)
)

func TestParseRef(t *testing.T) {
	for _, c := range []struct{ text, repository, tag, digest string }{
		{"vllm/vllm-openai:v0.27.1", vllm, "v0.27.1", ""},
		{"docker.io/vllm/vllm-openai:v1", vllm, "v1", ""},
		{"registry-1.docker.io#vllm/vllm-openai:v1@" + digestA, vllm, "v1", digestA},
		{"NVCR.io#nvidia/a/b:1.3.0rc8", "nvcr.io/nvidia/a/b", "1.3.0rc8", ""},
		{"nvcr.io#nvidia/a:" + digestA, "nvcr.io/nvidia/a", "", digestA},
		{"vllm/vllm-openai@" + digestA, vllm, "", digestA},
		{"localhost:5000/a__b:MiniMax-M3", "localhost:5000/a__b", "MiniMax-M3", ""},
		{"ubuntu:24.04", "library/ubuntu", "24.04", ""},
	} {
		ref, err := registry.ParseRef(c.text)
		if err != nil || ref.String() != c.text || ref.Repository() != c.repository || ref.Tag() != c.tag || ref.Digest() != c.digest {
			t.Errorf("ParseRef(%q) = %q %q %q %q, %v", c.text, ref, ref.Repository(), ref.Tag(), ref.Digest(), err)
		}
	}
}

func TestParseRefNamesTheFault(t *testing.T) {
	for text, want := range map[string]string{
		"":                                "no tag",
		"TBD":                             "no tag",
		"/scratch/image.sqsh":             "no tag",
		"a/b:":                            "a tag is",
		"a/b:v 1":                         "a tag is",
		"a/b:v1\n":                        "a tag is",
		"a/b:" + strings.Repeat("v", 129): "a tag is",
		"a/b:v1@sha256:abc":               "a digest is",
		"A/b:v1":                          "lower-case",
		"a/../b:v1":                       "lower-case",
		"https://nvcr.io/a:v1":            "no scheme",
		"#a:v1":                           "HOST",
		strings.Repeat("a", 600) + ":v1":  "longer than",
	} {
		if _, err := registry.ParseRef(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("ParseRef(%q) = %v, want an error with %q", text, err, want)
		}
	}
}

func TestSameImage(t *testing.T) {
	for _, c := range []struct {
		a, b string
		want bool
	}{
		{"nvcr.io#a/b:1", "nvcr.io/a/b:1", true},
		{"docker.io/a/b:1", "a/b:1@" + digestA, true},
		{"a/b@" + digestA, "a/b:1@" + digestA, true},
		{"a/b:1@" + digestA, "a/b:1@" + digestB, false},
		{"a/b@" + digestA, "a/b:1", false},
		{"a/b:1", "a/b:2", false},
		{"ghcr.io/a/b:1", "a/b:1", false},
		{"TBD", "TBD", true},
		{"TBD", "a/b:1", false},
	} {
		if registry.SameImage(c.a, c.b) != c.want || registry.SameImage(c.b, c.a) != c.want {
			t.Errorf("SameImage(%q, %q) is not %v both ways", c.a, c.b, c.want)
		}
	}
}

func TestEngine(t *testing.T) {
	for ref, want := range map[string]string{
		"docker.io/vllm/vllm-openai-rocm:kimi-k3": "vLLM",
		"rocm/sgl-dev:x":                              "SGLang",
		"rocm/atom-dev:latest":                        "ATOM",
		"nvcr.io#nvidia/ai-dynamo/vllm-runtime:1.0.0": "Dynamo vLLM",
		"ghcr.io/vllm/vllm-openai:v1.0.0":             "",
		"TBD":                                         "",
	} {
		if got := registry.Engine(ref); got != want {
			t.Errorf("Engine(%q) = %q, want %q", ref, got, want)
		}
	}
}

func FuzzParseRef(f *testing.F) {
	for _, seed := range []string{"a/b:1", "nvcr.io#a/b:1@" + digestA, "a:" + digestA, "h:1/a@" + digestA, "TBD"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		ref, err := registry.ParseRef(text)
		if err != nil {
			return
		}
		if ref.String() != text || strings.ContainsAny(text, " \n\"'`$;?%") {
			t.Errorf("accepted %q, and spells it %q", text, ref)
		}
		if again, err := registry.ParseRef(ref.WithDigest(digestB).String()); err != nil || again.Tag() != ref.Tag() || again.Digest() != digestB {
			t.Errorf("%q with another digest reads as %q, %v", text, again, err)
		}
	})
}
