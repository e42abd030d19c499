package fleet

import (
	"strings"
	"testing"
)

// The first release hashed these very results into its stored state.
func TestIdentifyGivesWhatIsStored(t *testing.T) {
	digest := "sha256:" + strings.Repeat("0a", 32)
	for image, want := range map[string][2]string{
		"vllm/vllm-openai:v0.27.0":                  {"vllm-openai:v0.27.0", ""},
		"docker.io/vllm/vllm-openai:v0.27.0":        {"vllm-openai:v0.27.0", ""},
		"vllm/vllm-openai:nightly@" + digest:        {"vllm-openai:nightly", digest},
		"vllm/vllm-openai@" + digest:                {"vllm-openai", digest},
		"vllm/vllm-openai:" + digest:                {"vllm-openai", digest},
		"nvcr.io#nvidia/sglang:26.01-py3":           {"sglang:26.01-py3", ""},
		"nvcr.io#sglang:" + digest:                  {"sglang", digest},
		"localhost:5000/engine:v1@" + digest:        {"engine:v1", digest},
		"ubuntu:24.04":                              {"ubuntu:24.04", ""},
		"vllm/vllm-openai":                          {"vllm-openai", ""},
		"/images/Engine+v1.sqsh":                    {"Engine+v1.sqsh", ""},
		"docker://vllm/vllm-openai:v0.27.0":         {"vllm-openai:v0.27.0", ""},
		"docker://vllm/vllm-openai:v0.27@" + digest: {"vllm-openai:v0.27", digest},
		"vllm/vllm-openai:v0.27.0@sha256:cut-short": {"vllm-openai:v0.27.0", "sha256:cut-short"},
		"": {},
	} {
		tagged, digest := identify(image)
		if got := [2]string{tagged, digest}; got != want {
			t.Errorf("%q gives %q, want %q", image, got, want)
		}
	}
}
