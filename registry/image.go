package registry

import "time"

// Image is what a registry and a tag's own text say of one build.
type Image struct {
	Digest   string            // of the index, or of the manifest where there is none
	Archs    []string          // such as "amd64"
	Created  time.Time         // zero when the image does not say
	Stack    map[string]string // versions of "ROCm", "CUDA", "torch", "AITER" and "Triton", where stated
	Source   string            // the engine's source repository
	Revision string            // the engine's commit or git tag; "" when unknown
}

// Engine names the inference engine that a reference's repository holds, such
// as "vLLM", or returns "" for a repository that is not built in.
func Engine(ref string) string {
	r, _ := ParseRef(ref)
	return map[string]string{"vllm/vllm-openai": "vLLM", "vllm/vllm-openai-rocm": "vLLM", "lmsysorg/sglang": "SGLang", "lmsysorg/sglang-rocm": "SGLang", "rocm/sgl-dev": "SGLang", "rocm/atom": "ATOM", "rocm/atom-dev": "ATOM"}[r.Repository()]
}
