package images_test

import (
	"errors"
	"fmt"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/nightbump/nightbump/internal/sandbox/bench"
	"github.com/nightbump/nightbump/internal/sandbox/images"
)

var now = time.Date(2026, 10, 28, 9, 30, 0, 0, time.UTC)

func TestSuccessors(t *testing.T) {
	hash := strings.Repeat("a", 40)
	commit := func(repository string) string { return images.Commit(repository + "20261027") }
	for pin, want := range map[string]string{
		"vllm/vllm-openai:v0.20.1-cu129-ubuntu2404":                   "vllm/vllm-openai:v0.21.0-cu129-ubuntu2404",
		"vllm/vllm-openai:cu129-nightly-" + hash:                      "vllm/vllm-openai:cu129-nightly-" + commit("vllm/vllm-openai"),
		"vllm/vllm-openai-rocm:nightly-rocm100-" + hash:               "vllm/vllm-openai-rocm:nightly-rocm100-" + commit("vllm/vllm-openai-rocm"),
		"docker.io/lmsysorg/sglang:v0.5.8.post1-cu130-amd64@sha256:0": "lmsysorg/sglang:v0.6.0-cu130-amd64",
		"lmsysorg/sglang:v0.5.16-rocm720-mi30x":                       "lmsysorg/sglang:v0.6.0-rocm720-mi30x",
		"lmsysorg/sglang:nightly-dev-cu13-20260815-a5ba081f":          "lmsysorg/sglang:nightly-dev-cu13-20261027-" + commit("lmsysorg/sglang")[:8],
		"rocm/sgl-dev:v0.5.17-rocm720-mi35x-20260818":                 "lmsysorg/sglang-rocm:v0.6.0-rocm720-mi35x-20261027",
		"rocm/atom:rocm7.2.1-ubuntu24.04-pytorch2.9.1-atom0.1.2.post": "rocm/atom:rocm7.2.4_ubuntu24.04_py3.12_pytorch_release_2.10.0_atom20261027",
		"rocm/atom-dev:nightly_202608201032":                          "rocm/atom-dev:nightly_202610270930",
		"nvcr.io#nvidia/tensorrt-llm/release:1.3.0rc24":               "nvidia/tensorrt-llm/release:1.4.0rc1",
		"nvcr.io/nvidia/ai-dynamo/vllm-runtime:1.3.0-dev.1-cuda13":    "nvidia/ai-dynamo/vllm-runtime:1.4.0-cuda13",
		"rocm/atom-dev:nightly_202610280100":                          "", // nothing is newer yet
		"vllm/vllm-openai:nightly-dev-arm64-cu13.0.1-426e59f":         "",
		"lmsysorg/sglang:v0.5.3rc1-cu129-b200":                        "",
		"ghcr.io/tile-ai/tilert:0.1.5":                                "",
	} {
		got, build := "", images.Pinned(pin, now)
		for _, next := range images.Successors([]images.Build{build, build}, now, bench.Traits{}) {
			got += next.Repository + ":" + next.Tag
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", pin, got, want)
		}
	}
}

func TestRegistry(t *testing.T) {
	registry, fast := images.NewRegistry(), bench.Traits{Speedup: 0.1}
	builds := []images.Build{{Repository: "rocm/atom-dev", Tag: "only"}}
	var tags []string
	for i := range 25 {
		tags = append(tags, fmt.Sprintf("v1.%02d.0", i))
		builds = append(builds, images.Build{Repository: "vllm/vllm-openai", Tag: tags[i], Created: now, NewStack: true, Traits: fast})
	}
	if err := registry.Publish(t.Context(), builds...); err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(registry)
	defer server.Close()
	repository, err := name.NewRepository(server.Listener.Addr().String() + "/vllm/vllm-openai")
	if err != nil {
		t.Fatal(err)
	}

	if got, err := remote.List(repository); err != nil || !slices.Equal(got, tags) {
		t.Errorf("listed %v, %v", got, err)
	}
	index, err := remote.Get(repository.Tag(tags[0]))
	if err != nil {
		t.Fatal(err)
	}
	image, err := index.Image()
	if err != nil {
		t.Fatal(err)
	}
	if config, err := image.ConfigFile(); err != nil || !config.Created.Equal(now) || !slices.Contains(config.Config.Env, "CUDA_VERSION=13.0.2") {
		t.Errorf("config %+v, %v", config, err)
	}
	if traits, err := registry.Pull("vllm/vllm-openai:ignored@"+index.Digest.String(), "arm64"); err != nil || traits != fast {
		t.Errorf("pulling by digest: %+v, %v", traits, err)
	}
	if _, err := registry.Pull("rocm/atom-dev:only", "arm64"); !errors.Is(err, images.ErrArchitecture) {
		t.Errorf("pulling for another architecture: %v", err)
	}
	if err := remote.Delete(repository.Tag(tags[0])); err != nil {
		t.Fatal(err)
	}
	if _, err := registry.Pull("vllm/vllm-openai:"+tags[0], "amd64"); !errors.Is(err, images.ErrUnknown) {
		t.Errorf("pulling a pruned tag: %v", err)
	}
}

func FuzzSuccessors(f *testing.F) {
	f.Add("lmsysorg/sglang-rocm:v0.5.17-rocm720-mi35x-20260818")
	f.Add("nvcr.io#nvidia/tensorrt-llm/release:1.3.0rc24@sha256:0")
	f.Fuzz(func(t *testing.T, image string) {
		pin := images.Pinned(image, now)
		for _, next := range images.Successors([]images.Build{pin}, now, bench.Traits{}) {
			if next.Tag == pin.Tag || !next.Created.After(pin.Created) {
				t.Errorf("%+v does not follow %+v", next, pin)
			}
		}
	})
}
