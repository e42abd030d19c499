package images

import (
	"testing"
	"time"

	"github.com/nightbump/nightbump/internal/sandbox/bench"
)

func TestAnyTagThatCanMoveGetsOneSuccessorOfItsShape(t *testing.T) {
	now := time.Date(2026, 10, 27, 12, 0, 0, 0, time.UTC)
	for image, want := range map[string]string{
		"vllm/vllm-openai:v0.10.2":                     "v0.11.0",
		"mirror.example/hub/vllm/vllm-openai:v0.6.3":   "v0.7.0",
		"nvcr.io/nvidia/vllm:25.09-py3":                "25.10-py3",
		"ghcr.io/ggml-org/llama.cpp:server-cuda-b4500": "server-cuda-b4501",
		"rocm/vllm:rocm6.4.1_vllm_0.9.1_20250702":      "rocm6.4.1_vllm_0.10.0_20261026",
		"lmcache/vllm-openai:nightly-2025-05-27":       "nightly-2026-10-26",
		"ghcr.io/llm-d/llm-d-cuda:v0.3.1-rc.2":         "v0.4.0",
		"vllm/vllm-openai:latest":                      "",
	} {
		got := ""
		for _, successor := range AnySuccessors([]Build{Pinned(image, now)}, now, bench.Traits{}) {
			got += successor.Tag
		}
		if got != want {
			t.Errorf("%s is followed by %q, want %q", image, got, want)
		}
	}
}
