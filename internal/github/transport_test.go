package github

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// connect returns a client for a server that answers the start-up calls, and the rest by routes.
func connect(t *testing.T, routes map[string]http.HandlerFunc) *Client {
	t.Helper()
	mux := http.NewServeMux()
	mux.HandleFunc("/user", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"login": "bot"}`) })
	mux.HandleFunc("/repos/o/r", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"name": "r", "owner": {"login": "o"}, "default_branch": "main"}`)
	})
	for pattern, handler := range routes {
		mux.HandleFunc("/repos/o/r/"+pattern, handler)
	}
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	client, err := Connect(t.Context(), Options{URL: server.URL, Repo: "o/r", Token: "secret"})
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func TestRepeatedReadsAreConditional(t *testing.T) {
	var counted atomic.Int32
	client := connect(t, map[string]http.HandlerFunc{"pulls/1": func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("If-None-Match") == `"v1"` {
			w.WriteHeader(http.StatusNotModified)
			return
		}
		counted.Add(1)
		w.Header().Set("ETag", `"v1"`)
		fmt.Fprint(w, `{"number": 1, "state": "open"}`)
	}})
	for range 3 {
		if pull, err := client.Pull(t.Context(), 1); err != nil || !pull.Open {
			t.Fatalf("got %+v, %v", pull, err)
		}
	}
	if counted.Load() != 1 {
		t.Errorf("%d reads were counted", counted.Load())
	}
}

func TestRateLimitsAreToldFromRefusals(t *testing.T) {
	now := time.Unix(1000, 0)
	for name, test := range map[string]struct {
		status int
		header http.Header
		body   string
		want   time.Duration
	}{
		"primary":            {403, http.Header{"X-Ratelimit-Remaining": {"0"}, "X-Ratelimit-Reset": {"1300"}}, "", 5 * time.Minute},
		"secondary":          {429, http.Header{"Retry-After": {"7"}, "X-Ratelimit-Remaining": {"0"}, "X-Ratelimit-Reset": {"1300"}}, "", 7 * time.Second},
		"told only by body":  {403, http.Header{"X-Ratelimit-Remaining": {"9"}, "X-Ratelimit-Reset": {"4000"}}, "a secondary rate limit", time.Minute},
		"bare 429":           {429, nil, "", time.Minute},
		"reset in the past":  {403, http.Header{"X-Ratelimit-Remaining": {"0"}, "X-Ratelimit-Reset": {"1"}}, "", time.Second},
		"missing permission": {403, nil, "Resource not accessible", 0},
		"last good call":     {200, http.Header{"X-Ratelimit-Remaining": {"0"}, "X-Ratelimit-Reset": {"1300"}}, "", 0},
	} {
		if wait, _ := rateLimit(&http.Response{StatusCode: test.status, Header: test.header}, []byte(test.body), false, now); wait != test.want {
			t.Errorf("%s: limited for %s, want %s", name, wait, test.want)
		}
	}
}

func TestNoCallIsMadeWhileLimited(t *testing.T) {
	var calls atomic.Int32
	client := connect(t, map[string]http.HandlerFunc{"pulls/1": func(w http.ResponseWriter, _ *http.Request) {
		calls.Add(1)
		w.WriteHeader(http.StatusTooManyRequests)
	}})
	for range 2 {
		_, err := client.Pull(t.Context(), 1)
		if _, limited := errors.AsType[*RateLimitError](err); !limited || calls.Load() != 1 {
			t.Fatalf("got %v after %d calls", err, calls.Load())
		}
	}
}

func TestTokenGoesToNoOtherHost(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Errorf("%s was sent the token", r.URL)
		}
		if r.URL.Path == "/broken" {
			panic(http.ErrAbortHandler)
		}
		fmt.Fprint(w, "zip")
	}))
	defer other.Close()
	client := connect(t, map[string]http.HandlerFunc{
		"pulls/1":                 http.RedirectHandler(other.URL, http.StatusMovedPermanently).ServeHTTP,
		"actions/artifacts/1/zip": http.RedirectHandler(other.URL, http.StatusFound).ServeHTTP,
		"actions/artifacts/2/zip": http.RedirectHandler(other.URL+"/broken?sig=signed", http.StatusFound).ServeHTTP,
		"actions/artifacts/3/zip": func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusGone) },
	})
	read := func(ctx context.Context, id int64) (string, error) {
		zip, err := client.OpenArtifact(ctx, id)
		if err != nil {
			return "", err
		}
		data, err := io.ReadAll(zip)
		return string(data), errors.Join(err, zip.Close())
	}
	if _, err := client.Pull(t.Context(), 1); err == nil {
		t.Error("the API was followed to another host")
	}
	if data, err := read(t.Context(), 1); data != "zip" || err != nil {
		t.Errorf("got %q, %v", data, err)
	}
	if _, err := read(t.Context(), 2); err == nil || strings.Contains(err.Error(), "signed") {
		t.Errorf("a broken download gave %v", err)
	}
	if _, err := read(t.Context(), 3); !errors.Is(err, ErrGone) {
		t.Errorf("an expired artifact gave %v", err)
	}
}

func TestDispatchWhereRunDetailsAreRefused(t *testing.T) {
	var started atomic.Int32
	client := connect(t, map[string]http.HandlerFunc{"actions/workflows/w.yml/dispatches": func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); strings.Contains(string(body), "return_run_details") {
			w.WriteHeader(http.StatusUnprocessableEntity)
			return
		}
		started.Add(1)
		w.WriteHeader(http.StatusNoContent)
	}})
	if id, err := client.Dispatch(t.Context(), "w.yml", nil); id != 0 || err != nil || started.Load() != 1 {
		t.Errorf("got run %d, error %v, %d runs started", id, err, started.Load())
	}
}
