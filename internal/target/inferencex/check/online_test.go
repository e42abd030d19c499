package check_test

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	ociserver "github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/nightbump/nightbump/internal/target/inferencex/check"
	"github.com/nightbump/nightbump/internal/target/inferencex/repotest"
	"github.com/nightbump/nightbump/registry"
)

func TestOnline(t *testing.T) {
	server := httptest.NewServer(ociserver.New(ociserver.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	image := must(mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: "amd64"}))(t)
	if err := remote.Write(must(name.NewTag(strings.TrimPrefix(server.URL, "http://")+"/"+newSGLang))(t), image); err != nil {
		t.Fatal(err)
	}
	published := must(image.Digest())(t).String()
	client := must(registry.NewClient(registry.Options{Mirror: server.URL, CacheDir: t.TempDir()}))(t)
	base := repotest.Configs()
	for _, c := range []struct {
		key, image string
		want       []string
	}{
		{fox, newSGLang, nil},
		{fox, newSGLang + "@" + published, nil},
		{fox, "lmsysorg/sglang@" + published, nil},
		{fox, newSGLang + "0", []string{amd + ":3: error: " + newSGLang + "0 does not exist"}},
		{fox, "lmsysorg/sglang" + digest, []string{amd + ":3: error: lmsysorg/sglang" + digest + " does not exist"}},
		{fox, newSGLang + digest, []string{amd + ":3: error: the digest does not match: the tag v0.5.19-rocm700-mi35x names " + published}},
		{foxDisagg, newSGLang, []string{"configs/nvidia-master.yaml:2: error: " + newSGLang + " is built for amd64, but " + foxDisagg + " runs on gb200"}},
	} {
		expect(t, must(check.Online(t.Context(), bumpOf(base, bumped(t, base, c.key, c.image)), client))(t), c.want...)
	}
}

func TestARegistryThatRefusesIsNoVerdict(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTeapot) }))
	defer server.Close()
	client := must(registry.NewClient(registry.Options{Mirror: server.URL, CacheDir: t.TempDir()}))(t)
	base := repotest.Configs()
	findings, err := check.Online(t.Context(), bumpOf(base, bumped(t, base, fox, newSGLang)), client)
	if err == nil || findings != nil {
		t.Errorf("got %v, %v; want only an error", findings, err)
	}
}
