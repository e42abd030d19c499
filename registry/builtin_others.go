package registry

const llamaCppSource = "https://github.com/ggml-org/llama.cpp"

// otherBuildLines are the engines' builds for other hardware, their vendors'
// builds, and llama.cpp. A line whose version is not the engine's has no GitTag.
func otherBuildLines() []Line {
	const (
		vllmRelease = `v` + vllmVersion + `(?:-(?P<arch>x86_64|aarch64|arm64))?`
		ngcRelease  = `(?P<version>\d{2}\.\d{2}(?:\.\d+|\.post\d+)?)-py3`
		llamaServer = `server(?:-(?P<flavour>[a-z][a-z0-9]*))?-b(?P<version>\d+)`
		// Builds that name instinct, mi300 or no GPU at all are one line.
		rocmRelease = `rocm[\d.]+(?:_instinct|_mi300|_(?P<flavour>navi|cdna|rdna|gfx[\dX]+(?:-[a-z]+)?))?` +
			`(?:_ubuntu[\d.]+)?(?:_py[\d.]+)?(?:_pytorch_[\d.]+)?_vllm_?` + vllmVersion + `(?:_(?P<date>\d{8}))?`
	)
	lines := []Line{
		{
			Repository: "vllm/vllm-tpu", Channel: Nightly, Engine: "vLLM", Source: vllmSource,
			Tag: `nightly-(?P<date>\d{8})-[0-9a-f]{7,}-[0-9a-f]{7,}`,
		},
		{Repository: "rocm/vllm", Engine: "vLLM", Source: vllmSource, GitTag: "v{version}", Tag: rocmRelease},
		{Repository: "nvcr.io/nvidia/vllm", Engine: "vLLM", Source: vllmSource, Tag: ngcRelease},
		{Repository: "nvcr.io/nvidia/sglang", Engine: "SGLang", Source: sglangSource, Tag: ngcRelease},
		{
			Repository: "lmcache/vllm-openai", Engine: "vLLM", Source: vllmSource,
			Tag: `v(?P<version>\d+\.\d+\.\d+(?:\.?post\d+)?)(?:-(?P<flavour>cu\d{3}|lightweight))?`,
		},
		{
			Repository: "lmcache/vllm-openai", Channel: Nightly, Engine: "vLLM", Source: vllmSource,
			Tag: `nightly-(?P<date>\d{4}-\d\d-\d\d)`,
		},
		{
			Repository: "ghcr.io/ggml-org/llama.cpp", Engine: "llama.cpp", Source: llamaCppSource,
			GitTag: "b{version}", Tag: llamaServer,
		},
		{
			Repository: "ghcr.io/ggerganov/llama.cpp", Product: "ghcr.io/ggml-org/llama.cpp", Former: true,
			Engine: "llama.cpp", Source: llamaCppSource, GitTag: "b{version}", Tag: llamaServer,
		},
	}
	for _, repository := range []string{
		"vllm/vllm-openai-cpu", "vllm/vllm-openai-xpu", "vllm/vllm-tpu",
		"public.ecr.aws/q9t5s3a7/vllm-cpu-release-repo", "public.ecr.aws/q9t5s3a7/vllm-arm64-cpu-release-repo",
	} {
		lines = append(lines, Line{
			Repository: repository, Engine: "vLLM", Source: vllmSource, GitTag: "v{version}", Tag: vllmRelease,
		})
	}
	for _, hardware := range []string{"", "-cuda", "-rocm", "-xpu", "-hpu", "-cpu", "-aws"} {
		lines = append(lines, Line{
			Repository: "ghcr.io/llm-d/llm-d" + hardware, Engine: "vLLM", Source: vllmSource,
			Tag: `v?(?P<version>\d+\.\d+\.\d+(?:-rc\.?\d+)?)`,
		})
	}
	return lines
}
