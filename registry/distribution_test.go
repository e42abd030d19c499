package registry_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/distribution/distribution/v3/configuration"
	_ "github.com/distribution/distribution/v3/registry/auth/htpasswd"
	"github.com/distribution/distribution/v3/registry/handlers"
	_ "github.com/distribution/distribution/v3/registry/storage/driver/inmemory"
	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/sirupsen/logrus"
	"golang.org/x/crypto/bcrypt"

	"github.com/nightbump/nightbump/registry"
)

const user, password = "reader", "open-sesame"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// startDistribution runs the reference registry with a password and three tags
// to a page, and pushes single-platform images v0.1.0 to v0.10.0.
func startDistribution(t *testing.T) (url string, pages *atomic.Int64) {
	logrus.SetOutput(io.Discard)
	htpasswd := filepath.Join(t.TempDir(), "htpasswd")
	writeFile(t, htpasswd, user+":"+string(must(bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost))))
	config := &configuration.Configuration{
		Storage: configuration.Storage{"inmemory": nil, "maintenance": {"uploadpurging": map[any]any{"enabled": false}}},
		Auth:    configuration.Auth{"htpasswd": {"realm": "test", "path": htpasswd}},
	}
	config.HTTP.Secret, config.Tags.MaxTags = "secret", 3
	app := handlers.NewApp(t.Context(), config)
	pages = &atomic.Int64{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if strings.HasSuffix(req.URL.Path, "/tags/list") {
			pages.Add(1)
		}
		app.ServeHTTP(w, req)
	}))
	t.Cleanup(server.Close)

	pusher := must(remote.NewPusher(remote.WithAuth(&authn.Basic{Username: user, Password: password})))
	for i := 1; i <= 10; i++ {
		file := &v1.ConfigFile{Architecture: "amd64", OS: "linux", Created: v1.Time{Time: day(i)}}
		tag := must(name.NewTag(fmt.Sprintf("%s/%s:v0.%d.0", server.Listener.Addr(), vllm, i)))
		if err := pusher.Push(t.Context(), tag, must(mutate.ConfigFile(empty.Image, file))); err != nil {
			t.Fatal(err)
		}
	}
	return server.URL, pages
}

func writeFile(t *testing.T, path, content string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

func dockerLogin(t *testing.T, host, secret string) {
	t.Helper()
	dockerConfig(t, string(must(json.Marshal(map[string]any{
		"auths": map[string]any{host: map[string]string{"username": user, "password": secret}},
	}))))
}

func dockerConfig(t *testing.T, content string) {
	t.Helper()
	dir := t.TempDir()
	t.Setenv("DOCKER_CONFIG", dir)
	writeFile(t, filepath.Join(dir, "config.json"), content)
}

func TestAgainstDistribution(t *testing.T) {
	url, pages := startDistribution(t)
	client := newClient(t, registry.Options{Mirror: url})
	host := strings.TrimPrefix(url, "http://")

	t.Run("pages and logs in", func(t *testing.T) {
		dockerLogin(t, host, password)
		wantSuccessor(t, resolve(t, client, vllm+":v0.9.0"), vllm+":v0.10.0")
		if pages.Load() != 4 {
			t.Errorf("%d pages, want 4", pages.Load())
		}
		grace := pin(t, vllm+":v0.9.0")
		grace.Arch = "arm64"
		wantSuccessor(t, resolveAll(t, client, now, grace)[0], "")
	})
	t.Run("without a mirror", func(t *testing.T) {
		dockerLogin(t, host, password)
		direct := newClient(t, registry.Options{Lines: []registry.Line{{Repository: host + "/" + vllm, Tag: `v(?P<version>.+)`}}})
		wantSuccessor(t, resolve(t, direct, host+"/"+vllm+":v0.1.0"), host+"/"+vllm+":v0.10.0")
	})
	t.Run("a wrong password is named but not shown", func(t *testing.T) {
		dockerLogin(t, host, "hunter2")
		r := resolve(t, client, vllm+":v0.9.0")
		wantFailure(t, r, "docker login "+host)
		if strings.Contains(fmt.Sprint(r.Err), "hunter2") {
			t.Errorf("the error holds the password: %v", r.Err)
		}
	})
	t.Run("the mirror never gets Docker Hub's login", func(t *testing.T) {
		dockerLogin(t, "https://index.docker.io/v1/", password)
		wantFailure(t, resolve(t, client, vllm+":v0.9.0"), "refused access (401)")
	})
	t.Run("a broken credential store matters only when a login does", func(t *testing.T) {
		dockerConfig(t, `{"credsStore": "not-installed"}`)
		wantFailure(t, resolve(t, client, vllm+":v0.9.0"), "credential store")
		wantSuccessor(t, resolve(t, mirrorOf(t, releases(2)), vllm+":v0.1.0"), vllm+":v0.2.0")
	})
}
