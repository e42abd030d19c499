package registry

import (
	"fmt"
	"slices"
	"sync"
	"time"
)

const (
	vllmSource   = "https://github.com/vllm-project/vllm"
	sglangSource = "https://github.com/sgl-project/sglang"
	atomSource   = "https://github.com/ROCm/ATOM"
	trtllmSource = "https://github.com/NVIDIA/TensorRT-LLM"
	dynamoSource = "https://github.com/ai-dynamo/dynamo"
)

// vllmVersion allows a fourth number, as in the release 0.10.1.1.
const vllmVersion = `(?P<version>\d+\.\d+\.\d+(?:\.\d+)?(?:rc\d+)?(?:\.post\d+)?)`

var builtIn = sync.OnceValue(func() table {
	var rows table
	for _, line := range slices.Concat(builtInLines(), otherBuildLines()) {
		r, err := line.compile()
		if err != nil {
			panic(fmt.Sprintf("built-in line for %s: %v", line.Repository, err))
		}
		rows = append(rows, r)
	}
	return rows
})

func builtInLines() []Line {
	const (
		version    = `(?P<version>\d+\.\d+\.\d+(?:rc\d+)?(?:\.post\d+)?)`
		commit     = `(?P<commit>[0-9a-f]{40})`
		cuda       = `(?:-(?P<flavour>cu\d{3}))?`
		ubuntu     = `(?:-(?P<flavour>ubuntu\d{4}))?`
		rocmAndGPU = `-(?P<flavour>rocm\d+)-(?P<flavour>mi\d+x)`
		atomStack  = `rocm[\d.]+(?:-ubuntu[\d.]+-pytorch[\d.]+-|_ubuntu[\d.]+_py[\d.]+_pytorch_release_[\d.]+_)`
		atomID     = `(?:(?P<date>\d{8})|(?P<number>\d+\.\d+\.\d+(?:\.post\d*)?)(?:_(?P<date>\d{8}(?:\d{4})?))?)`

		gitTag    = "v{version}"
		fortnight = 14 * 24 * time.Hour
		// By this day the nightlies of both engines that name no CUDA were on CUDA 13.
		cuda13Nightlies = "2026-05-06"
	)
	lines := []Line{
		{
			Repository: "vllm/vllm-openai", Engine: "vLLM", Source: vllmSource, GitTag: gitTag,
			Tag:            `v` + vllmVersion + `(?:-(?P<arch>x86_64|aarch64))?` + cuda + ubuntu,
			DefaultFlavour: "cu130", DefaultSince: "0.20.0",
		},
		{
			Repository: "vllm/vllm-openai", Channel: Nightly, Engine: "vLLM", Source: vllmSource,
			Tag:            `(?:(?P<flavour>cu\d{3})-)?nightly-` + commit + ubuntu,
			DefaultFlavour: "cu130", DefaultSince: cuda13Nightlies, Retention: fortnight,
		},
		{
			Repository: "vllm/vllm-openai-rocm", Engine: "vLLM", Source: vllmSource, GitTag: gitTag,
			Tag: `v` + version + `(?:-(?P<flavour>rocm\d+))?`,
		},
		{
			Repository: "vllm/vllm-openai-rocm", Channel: Nightly, Engine: "vLLM", Source: vllmSource,
			Tag: `nightly-(?:(?P<flavour>rocm\d+)-)?` + commit, Retention: fortnight,
		},
		{
			Repository: "lmsysorg/sglang", Engine: "SGLang", Source: sglangSource, GitTag: gitTag,
			Tag:            `v` + version + cuda + `(?:-(?P<arch>amd64|arm64))?(?:-(?P<flavour>runtime))?`,
			DefaultFlavour: "cu130", DefaultSince: "0.5.11",
		},
		{
			Repository: "lmsysorg/sglang", Channel: Nightly, Engine: "SGLang", Source: sglangSource,
			Tag:            `nightly-dev(?:-(?P<flavour>cu1[23]))?-(?P<date>\d{8})-(?P<commit>[0-9a-f]{8})`,
			Aliases:        map[string]string{"cu12": "cu129", "cu13": "cu130"},
			DefaultFlavour: "cu130", DefaultSince: cuda13Nightlies, Retention: fortnight,
		},
		{
			Repository: "lmsysorg/sglang", Product: "lmsysorg/sglang-rocm", Engine: "SGLang", Source: sglangSource, GitTag: gitTag,
			Tag: `v` + version + rocmAndGPU,
		},
		{
			Repository: "lmsysorg/sglang-rocm", Channel: Nightly, Engine: "SGLang", Source: sglangSource,
			Tag: `v` + version + rocmAndGPU + `-(?P<date>\d{8})`,
		},
		{
			Repository: "rocm/sgl-dev", Product: "lmsysorg/sglang-rocm", Channel: Nightly, Engine: "SGLang", Source: sglangSource,
			Tag: `v` + version + rocmAndGPU + `-(?P<date>\d{8})`, Former: true,
		},
		{
			// Dated and numbered releases interleave, so only time orders them.
			Repository: "rocm/atom", Engine: "ATOM", Source: atomSource,
			Tag: atomStack + `atom` + atomID + `(?P<legacy>-MI\d+x)?`, Order: byTime,
		},
		{
			Repository: "rocm/atom-dev", Product: "rocm/atom", Channel: Nightly, Engine: "ATOM", Source: atomSource,
			Tag: `nightly_(?P<date>\d{12})`,
		},
		{
			Repository: "nvcr.io/nvidia/tensorrt-llm/release", Engine: "TensorRT-LLM", Source: trtllmSource, GitTag: gitTag,
			Tag: version, Prereleases: always,
		},
	}
	for _, runtime := range [][2]string{{"tensorrtllm", "TensorRT-LLM"}, {"sglang", "SGLang"}, {"vllm", "vLLM"}} {
		lines = append(lines, Line{
			Repository: "nvcr.io/nvidia/ai-dynamo/" + runtime[0] + "-runtime",
			Engine:     "Dynamo " + runtime[1], Source: dynamoSource, GitTag: gitTag,
			Tag:         `(?P<version>\d+\.\d+\.\d+(?:-dev\.\d+|-rc\d+\.pre\d+|\.post\d+)?)(?:-(?P<flavour>cuda\d+))?`,
			Prereleases: whenPinned,
		})
	}
	return lines
}

// Engine names the inference engine that a reference's repository holds, such
// as "vLLM", or returns "" for a repository that is not built in.
func Engine(ref string) string {
	r, err := ParseRef(ref)
	if err != nil {
		return ""
	}
	return builtIn().about(r.repository()).Engine
}
