package registry_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nightbump/nightbump/internal/sandbox/images"
	"github.com/nightbump/nightbump/internal/sandbox/sandboxtest"
	"github.com/nightbump/nightbump/registry"
)

const (
	oldRelease = vllm + ":v0.20.0"
	newRelease = vllm + ":v0.21.0"
)

// twoReleases serves the sandbox's registry behind a middleware, and returns it with its URL.
func twoReleases(t *testing.T, wrap func(string, http.Handler) http.Handler) (*images.Registry, string) {
	t.Helper()
	served := images.NewRegistry()
	if err := served.Publish(t.Context(), images.Pinned(oldRelease, day(1)), images.Pinned(newRelease, day(20))); err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(wrap("registry", served))
	t.Cleanup(server.Close)
	return served, server.URL
}

func TestASpoiledRegistryNeverLosesOrInventsAnImage(t *testing.T) {
	for _, way := range sandboxtest.Ways {
		t.Run(string(way), func(t *testing.T) {
			t.Parallel()
			var spoiler sandboxtest.Spoiler
			_, address := twoReleases(t, spoiler.Wrap)
			client := newClient(t, registry.Options{Mirror: address})
			want := resolve(t, client, oldRelease)
			wantSuccessor(t, want, newRelease)
			digest, _ := client.Digest(t.Context(), newRelease)
			if _, err := client.Digest(t.Context(), vllm+":absent"); !errors.Is(err, registry.ErrNotFound) {
				t.Fatalf("a missing tag gave %v", err)
			}
			client = newClient(t, registry.Options{Mirror: address, Timeout: 300 * time.Millisecond})
			check := func(spoiled string) {
				if got := resolve(t, client, oldRelease); errors.Is(got.Err, registry.ErrNotFound) ||
					got.Err == nil && (got.Successor == nil || *got.Successor != *want.Successor) {
					t.Errorf("%s: got %+v", spoiled, got)
				}
				if got, err := client.Digest(t.Context(), newRelease); errors.Is(err, registry.ErrNotFound) || err == nil && got != digest {
					t.Errorf("%s: got %s, %v", spoiled, got, err)
				}
			}
			for _, request := range spoiler.Seen() {
				spoiler.Spoil(request, way, time.Hour)
				check(request.String())
			}
			spoiler.SpoilShare(1, 1, way)
			check("every request")
		})
	}
}

func TestAPageInPlaceOfAManifestGetsNoDigest(t *testing.T) {
	client := mirrorOf(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>") }))
	if digest, err := client.Digest(t.Context(), newRelease); err == nil {
		t.Errorf("got %s", digest)
	}
}

func TestARefusedGuessAtTheNextPageEndsTheListing(t *testing.T) {
	_, address := twoReleases(t, func(_ string, next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch {
			case r.URL.Query().Has("last"):
				w.WriteHeader(http.StatusMethodNotAllowed)
			case strings.HasSuffix(r.URL.Path, "/tags/list"):
				fmt.Fprintf(w, `{"tags": [%s"v0.20.0", "v0.21.0"]}`, strings.Repeat(`"other", `, 48))
			default:
				next.ServeHTTP(w, r)
			}
		})
	})
	wantSuccessor(t, resolve(t, newClient(t, registry.Options{Mirror: address}), oldRelease), newRelease)
}

func useDockerConfig(t *testing.T, text string) string {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "config.json"), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("DOCKER_CONFIG", dir)
	return dir
}

func TestARejectedLoginIsTriedOnceAndHidesNoPublicImage(t *testing.T) {
	var logins atomic.Int32
	served, address := twoReleases(t, func(_ string, next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if _, _, given := r.BasicAuth(); given {
				logins.Add(1)
			}
			next.ServeHTTP(w, r)
		})
	})
	useDockerConfig(t, fmt.Sprintf(`{"auths": {%q: {"username": "u", "password": "old"}}}`, address))
	client := newClient(t, registry.Options{Mirror: address})
	served.RequireTokens(images.Login{User: "u", Password: "new"})
	wantSuccessor(t, resolveAll(t, client, now, pin(t, oldRelease), pin(t, sglang+":v0.5.1"))[0], newRelease)
	if logins.Load() != 1 {
		t.Errorf("the login was sent %d times", logins.Load())
	}
	served.RequireTokens(images.Login{User: "u", Password: "new", Private: true})
	wantFailure(t, resolve(t, client, oldRelease), "the stored login was rejected")
	served.RequireTokens(images.Login{User: "u", Password: "old", Private: true})
	wantSuccessor(t, resolve(t, client, oldRelease), newRelease)
}

func TestACredentialHelperThatWaitsHidesNoPublicImage(t *testing.T) {
	dir := useDockerConfig(t, `{"credsStore": "locked"}`)
	// The helper waits until the test has ended and its folder is gone.
	helper := fmt.Sprintf("#!/bin/sh\nwhile [ -d %q ]; do sleep 0.05; done\n", dir)
	if err := os.WriteFile(filepath.Join(dir, "docker-credential-locked"), []byte(helper), 0o700); err != nil { //nolint:gosec // it must run
		t.Fatal(err)
	}
	t.Setenv("PATH", dir+string(os.PathListSeparator)+os.Getenv("PATH"))
	_, address := twoReleases(t, new(sandboxtest.Spoiler).Wrap)
	wantSuccessor(t, resolve(t, newClient(t, registry.Options{Mirror: address, Timeout: 2 * time.Second}), oldRelease), newRelease)
}
