package registry_test

import (
	"strings"
	"testing"

	"github.com/nightbump/nightbump/internal/testkit/registrytest"
	"github.com/nightbump/nightbump/registry"
)

// clientFor serves a repository's tags, built one a day in the order given.
func clientFor(t *testing.T, o registry.Options, repository, tags string) *registry.Client {
	t.Helper()
	var images []image
	for i, tag := range strings.Fields(tags) {
		images = append(images, on(i+1, tag))
	}
	o.Mirror, o.Transport = "https://mirror.test", registrytest.InMemory{Handler: world{repository: images}.Registry()}
	return newClient(t, o)
}

// successorCase pins the first of its tags.
type successorCase struct{ repository, tags, want string }

func (c successorCase) check(t *testing.T, o registry.Options) {
	t.Helper()
	want := ""
	if c.want != "" {
		want = c.repository + ":" + c.want
	}
	client := clientFor(t, o, c.repository, c.tags)
	wantSuccessor(t, resolve(t, client, c.repository+":"+strings.Fields(c.tags)[0]), want)
}

func TestOtherBuildsNeedNoRules(t *testing.T) {
	const llama, stack = "ghcr.io/ggml-org/llama.cpp", "_ubuntu24.04_py3.13_pytorch_2.10.0_vllm_"
	for _, c := range []successorCase{
		{llama, "server-b9014 server-b10276 server-b9999 server-cuda-b10300 full-b10400 server", "server-b10276"},
		{llama, "server-cuda-b9014 server-cuda-b9100 server-cuda13-b9200 server-b9300", "server-cuda-b9100"},
		{"nvcr.io/nvidia/vllm", "25.09-py3 26.02-py3 25.12.post1-py3 26.03-py3-igpu", "26.02-py3"},
		{
			"rocm/vllm", "rocm6.3.1_instinct_vllm0.8.3_20250410 rocm7.0.0_vllm_0.11.2_20251210 " +
				"rocm7.13.0_gfx120X-all" + stack + "0.19.1 latest", "rocm7.0.0_vllm_0.11.2_20251210",
		},
		{
			"rocm/vllm", "rocm7.12.0_gfx120X-all" + stack + "0.16.0 rocm7.13.0_gfx120X-all" + stack + "0.19.1 " +
				"rocm7.14.1_cdna" + stack + "0.23.0", "rocm7.13.0_gfx120X-all" + stack + "0.19.1",
		},
		{"ghcr.io/llm-d/llm-d-cuda", "v0.7.0 v0.9.0 v0.10.0-rc.1 latest", "v0.9.0"},
		{"public.ecr.aws/q9t5s3a7/vllm-cpu-release-repo", "v0.10.0 v0.10.1.1 v0.10.1 v0.11.0rc1", "v0.10.1.1"},
		{"vllm/vllm-openai", "v0.9.0.1 v0.9.1", "v0.9.1"},
		{
			"vllm/vllm-tpu", "nightly-20260901-6af3d12-9969466 nightly-20260902-0af3d12-1969466 v0.30.0",
			"nightly-20260902-0af3d12-1969466",
		},
	} {
		c.check(t, registry.Options{})
	}
}

func TestAnyRepositoryIsAnOptIn(t *testing.T) {
	const own = "registry.example/acme/server"
	for _, c := range []successorCase{
		{"registry.example/hub/vllm/vllm-openai", "0.11.0 0.12.0 0.13.0-cu129 v0.14.0", "0.12.0"},
		{"registry.example/hub/vllm/vllm-openai", "v0.19.0-cu130 v0.21.0", "v0.21.0"},
		{own, "v0.6.1-cpu v0.10.0-cpu v0.9.0-cpu v0.11.0-tpu v0.12.0rc1-cpu v2025.1.0-cpu", "v0.10.0-cpu"},
		{own, "v0.20.2rc1-a3 v0.21.0rc1-a3 v0.22.0rc1-a4", "v0.21.0rc1-a3"},
		{own, "cuda12.8-1.2 cuda12.8-1.10 cuda13.0-1.11 cuda12.8-1.12.1", "cuda12.8-1.10"},
		{own, "2026-09-01-v1 2026-09-02-v2 2026-09-03-v1 latest", "2026-09-03-v1"},
		{own, "main_20260901_abc1234 main_20260902_0123abc dev_20260903_0123abd", "main_20260902_0123abc"},
		{own, "sha-fbc1234 sha-abc1234 latest", "sha-abc1234"},
		{own, "b99 b100 c200", "b100"},
		{own, "gemma3 gemma4", ""},
		{own, "latest v2", ""},
	} {
		c.check(t, registry.Options{AnyRepository: true})
		c.want = ""
		c.check(t, registry.Options{})
	}
}

func TestANamedCopyHasTheLinesAndSourceOfItsOriginal(t *testing.T) {
	const copied = "registry.example/llm/serving"
	o := registry.Options{Copies: map[string]string{copied: "docker.io/" + vllm}}
	successorCase{copied, "v0.11.0 v0.12.0 v0.13.0rc1", "v0.12.0"}.check(t, o)
	got, err := clientFor(t, o, copied, "0.11.0").Inspect(t.Context(), copied+":0.11.0", "amd64")
	if err != nil || got.Revision != "v0.11.0" || !strings.HasSuffix(got.Source, "/vllm") {
		t.Errorf("got %+v, %v; want vLLM's source at v0.11.0", got, err)
	}
	if _, err := registry.NewClient(registry.Options{Copies: map[string]string{copied: "acme/other"}}); err == nil {
		t.Error("a copy of a repository with no line was accepted")
	}
}

func TestABuildAboveTheDriverIsPassedOver(t *testing.T) {
	built := func(n int, tag, cuda string) image {
		return image{Tag: tag, Created: day(n), Env: []string{"CUDA_VERSION=" + cuda}}
	}
	client := mirrorOf(t, world{
		vllm:        {built(1, "v0.10.0", "12.8.1"), built(2, "v0.11.0", "12.8.1"), built(3, "v0.12.0", "12.9.1"), built(4, "v0.20.0", "13.0.2")},
		"rocm/vllm": {on(1, "rocm6.3.1_vllm_0.8.5"), on(2, "rocm6.4.1_vllm_0.10.1"), on(3, "rocm7.0.0_vllm_0.11.2")},
	}.Registry())
	for limit, want := range map[string]string{"12.8": "v0.11.0", "12": "v0.12.0", "13.0": "v0.20.0", "": "v0.20.0"} {
		q := pin(t, vllm+":v0.10.0")
		q.MaxCUDA = limit
		wantSuccessor(t, resolveAll(t, client, now, q)[0], vllm+":"+want)
	}
	q := pin(t, "rocm/vllm:rocm6.3.1_vllm_0.8.5")
	q.MaxROCm = "6.4"
	got := resolveAll(t, client, now, q)[0]
	wantSuccessor(t, got, "rocm/vllm:rocm6.4.1_vllm_0.10.1")
	if !strings.Contains(got.Reason, "needs ROCm 7.0.0, above the driver's 6.4") {
		t.Errorf("the reason is %q", got.Reason)
	}
	q.MaxROCm = "six"
	wantFailure(t, resolveAll(t, client, now, q)[0], "such as 12.8")
}

func FuzzAnyTagIsAnswered(f *testing.F) {
	for _, tag := range []string{"v1.2.3-cu129", "2026-01-02-v1", "main_20260901_abc1234", "b99"} {
		f.Add(tag)
	}
	f.Fuzz(func(t *testing.T, tag string) {
		if ref, err := registry.ParseRef("acme/server:" + tag); err != nil || ref.Tag() != tag {
			return
		}
		successorCase{"acme/server", tag, ""}.check(t, registry.Options{AnyRepository: true})
	})
}
