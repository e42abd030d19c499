package registry_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/nightbump/nightbump/internal/testkit/registrytest"
	"github.com/nightbump/nightbump/registry"
)

func TestInspect(t *testing.T) {
	const (
		vllmSource   = "https://github.com/vllm-project/vllm"
		sglangSource = "https://github.com/sgl-project/sglang"
		revision     = "org.opencontainers.image.revision"
	)
	type stack = map[string]string
	commit := strings.Repeat("c", 40)
	for _, c := range []struct {
		repo  string
		image image
		want  registry.Image
	}{
		{vllm, image{Tag: nightly(12)}, registry.Image{Source: vllmSource, Revision: commit}},
		{
			vllm, image{Tag: "v0.2.0-cu130", Env: []string{"CUDA_VERSION=13.0.1"}, Labels: stack{"ai.vllm.build.commit": commit}},
			registry.Image{Source: vllmSource, Revision: commit, Stack: stack{"CUDA": "13.0.1"}},
		},
		{
			vllm, image{Tag: "v0.2.0-cu129", Labels: stack{"ai.vllm.build.commit": "unknown", revision: commit}},
			registry.Image{Source: vllmSource, Revision: "v0.2.0", Stack: stack{"CUDA": "12.9"}},
		},
		{
			vllm, image{Tag: "kimi", Labels: stack{revision: commit, "org.opencontainers.image.source": vllmSource}},
			registry.Image{Source: vllmSource, Revision: commit},
		},
		{
			"lmsysorg/sglang-rocm", image{
				Tag: "v0.5.1-rocm720-mi35x-20260901", Env: []string{"AITER_COMMIT_DEFAULT=v0.1.9", "TRITON_COMMIT=[a](b)"},
				History: []string{"RUN |1 SETUPTOOLS_SCM_PRETEND_VERSION=0.5.1.dev1+gabc1234 /bin/sh -c TORCH_VERSION=9 make"},
			},
			registry.Image{Source: sglangSource, Revision: "abc1234", Stack: stack{"ROCm": "7.2.0", "AITER": "v0.1.9"}},
		},
		{
			"rocm/atom", image{Tag: "rocm7.2.4_ubuntu24.04_py3.12_pytorch_release_2.10.0_atom0.1.3"},
			registry.Image{Source: "https://github.com/ROCm/ATOM", Stack: stack{"ROCm": "7.2.4", "torch": "2.10.0"}},
		},
		{
			"nvcr.io/nvidia/ai-dynamo/vllm-runtime", image{Tag: "1.0.0", Labels: stack{"ai.vllm.build.commit": commit}},
			registry.Image{Source: "https://github.com/ai-dynamo/dynamo", Revision: "v1.0.0"},
		},
	} {
		c.image.Created = day(1)
		reg := world{c.repo: {c.image}}.Registry()
		c.want.Digest = reg.Digest(strings.TrimPrefix(c.repo, "nvcr.io/"), c.image.Tag)
		c.want.Archs, c.want.Created = []string{"amd64", "arm64"}, day(1)
		got, err := mirrorOf(t, reg).Inspect(t.Context(), c.repo+":"+c.image.Tag, "arm64")
		if diff := cmp.Diff(c.want, got); diff != "" || err != nil {
			t.Errorf("%s: %v\n%s", c.image.Tag, err, diff)
		}
	}
}

func TestAGoneImageStillTellsWhatItsTagSays(t *testing.T) {
	client := mirrorOf(t, releases(1))
	got, err := client.Inspect(t.Context(), sglang+":nightly-dev-cu13-20260901-0123abcd", "amd64")
	if !errors.Is(err, registry.ErrNotFound) || got.Revision != "0123abcd" || got.Stack["CUDA"] != "13" {
		t.Errorf("got %+v, %v", got, err)
	}
	if _, err := client.Inspect(t.Context(), vllm+":v0.1.0@"+digestA, "amd64"); !errors.Is(err, registry.ErrNotFound) {
		t.Errorf("a digest that is gone gave %v", err)
	}
}

func TestDigestFollowsTheTag(t *testing.T) {
	reg := releases(1)
	client := mirrorOf(t, reg)
	for n := 2; n <= 3; n++ {
		reg.Add(vllm, on(n, "v0.1.0"))
		if got, err := client.Digest(t.Context(), vllm+":v0.1.0@"+digestA); err != nil || got != reg.Digest(vllm, "v0.1.0") {
			t.Errorf("got %q, %v", got, err)
		}
	}
	if counts := reg.TakeCounts(); counts != (registrytest.Counts{Heads: 2}) {
		t.Errorf("requests: %+v", counts)
	}
}

func TestAPlatformsDigestHasNotMoved(t *testing.T) {
	reg, recorder := releases(1), httptest.NewRecorder()
	reg.ServeHTTP(recorder, httptest.NewRequest(http.MethodGet, "/v2/"+vllm+"/manifests/v0.1.0", nil))
	index := must(v1.ParseIndexManifest(recorder.Body))
	if r := resolve(t, mirrorOf(t, reg), vllm+":v0.1.0@"+index.Manifests[1].Digest.String()); r.Err != nil || r.Warnings != nil {
		t.Errorf("got %+v", r)
	}
}

func TestCache(t *testing.T) {
	reg, dir := fortnightOfNightlies().Registry(), filepath.Join(t.TempDir(), "cache")
	scan := func(want string, counts registrytest.Counts) {
		t.Helper()
		client := newClient(t, registry.Options{Mirror: "https://mirror.test", Transport: registrytest.InMemory{Handler: reg}, CacheDir: dir})
		grace := pin(t, vllm+":"+nightly(5))
		grace.Arch = "arm64"
		for _, r := range resolveAll(t, client, now, grace, pin(t, vllm+":"+nightly(4))) {
			wantSuccessor(t, r, vllm+":"+want)
		}
		if got := reg.TakeCounts(); got != counts {
			t.Errorf("requests: %+v, want %+v", got, counts)
		}
	}
	cold := registrytest.Counts{Listings: 1, Heads: 14, Manifests: 28, Blobs: 14}
	warm := registrytest.Counts{Listings: 1, Heads: 14}
	scan(nightly(0), cold)
	scan(nightly(0), warm)

	for i, entry := range must(os.ReadDir(dir)) {
		writeFile(t, filepath.Join(dir, entry.Name()), []string{"", "{}", "\x00"}[i%3])
	}
	scan(nightly(0), cold)
	scan(nightly(0), warm)

	reg.Add(vllm, on(29, nightly(7)))
	scan(nightly(7), registrytest.Counts{Listings: 1, Heads: 14, Manifests: 2, Blobs: 1})

	if err := os.RemoveAll(dir); err != nil {
		t.Fatal(err)
	}
	writeFile(t, dir, "a file in the folder's place")
	scan(nightly(7), cold)
}
