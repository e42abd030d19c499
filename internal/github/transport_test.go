package github

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nightbump/nightbump/internal/github/resource"
	"github.com/nightbump/nightbump/internal/sandbox/sandboxtest"
)

func TestTokenGoesToNoOtherHost(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" || r.Referer() != "" {
			t.Errorf("%s was sent the token or a signature", r.URL)
		}
		if r.URL.Path == "/broken" {
			panic(http.ErrAbortHandler)
		}
		if r.URL.Path == "/onward" {
			http.Redirect(w, r, "/broken?sig=signed", http.StatusFound)
			return
		}
		fmt.Fprint(w, "zip")
	}))
	defer other.Close()
	client := connect(t, map[string]http.HandlerFunc{
		"pulls/1":                 http.RedirectHandler(other.URL+"?sig=signed", http.StatusMovedPermanently).ServeHTTP,
		"actions/artifacts/1/zip": http.RedirectHandler(other.URL, http.StatusFound).ServeHTTP,
		"actions/artifacts/2/zip": http.RedirectHandler(other.URL+"/broken?sig=signed", http.StatusFound).ServeHTTP,
		"actions/artifacts/4/zip": answer(http.StatusFound, "", "Location", "http://127.0.0.1:x/?sig=signed"),
		"actions/artifacts/5/zip": http.RedirectHandler(other.URL+"/onward?sig=signed", http.StatusFound).ServeHTTP,
		"actions/artifacts/3/zip": answer(http.StatusGone, `{"message": "Artifact has expired"}`),
	})
	read := func(ctx context.Context, id int64) (string, error) {
		zip, err := client.OpenArtifact(ctx, Artifact{ID: id, Size: 3})
		if err != nil {
			return "", err
		}
		data, err := io.ReadAll(zip)
		return string(data), errors.Join(err, zip.Close())
	}
	if _, err := client.Pull(t.Context(), 1); err == nil || strings.Contains(err.Error(), "signed") {
		t.Errorf("a move to another host gave %v", err)
	}
	if data, err := read(t.Context(), 1); data != "zip" || err != nil {
		t.Errorf("got %q, %v", data, err)
	}
	for _, id := range []int64{2, 4, 5} {
		if _, err := read(t.Context(), id); err == nil || strings.Contains(err.Error(), "signed") {
			t.Errorf("broken download %d gave %v", id, err)
		}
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

func TestNoErrorQuotesTheToken(t *testing.T) {
	client := connect(t, map[string]http.HandlerFunc{"pulls/1": func(w http.ResponseWriter, r *http.Request) {
		answer(http.StatusBadRequest, `{"message": "bad header `+r.Header.Get("Authorization")+`"}`)(w, r)
	}})
	if _, err := client.Pull(t.Context(), 1); err == nil || !strings.HasSuffix(strings.Trim(err.Error(), " []"), "bad header Bearer ***") {
		t.Errorf("got %v", err)
	}
}

func TestAnUnclearWriteIsSentOnce(t *testing.T) {
	for name, end := range map[string]func(http.ResponseWriter, *http.Request, context.CancelFunc){
		"502": func(w http.ResponseWriter, _ *http.Request, _ context.CancelFunc) {
			w.WriteHeader(http.StatusBadGateway)
		},
		"401": func(w http.ResponseWriter, _ *http.Request, _ context.CancelFunc) {
			w.WriteHeader(http.StatusUnauthorized)
		},
		"cut off": func(http.ResponseWriter, *http.Request, context.CancelFunc) { panic(http.ErrAbortHandler) },
		"cancelled": func(_ http.ResponseWriter, r *http.Request, cancel context.CancelFunc) {
			cancel()
			<-r.Context().Done()
		},
		"moved": func(w http.ResponseWriter, r *http.Request, _ context.CancelFunc) {
			http.Redirect(w, r, "/repos/o/r/issues/1/comments", http.StatusMovedPermanently)
		},
	} {
		ctx, cancel := context.WithCancel(t.Context())
		var calls atomic.Int32
		client := connect(t, map[string]http.HandlerFunc{"issues/1/comments": func(w http.ResponseWriter, r *http.Request) {
			calls.Add(1)
			_, _ = io.Copy(io.Discard, r.Body)
			end(w, r, cancel)
		}})
		if err := client.AddComment(ctx, 1, "text"); err == nil || calls.Load() != 1 {
			t.Errorf("%s: got %v after %d calls", name, err, calls.Load())
		}
		cancel()
	}
}

func TestCancelsPassPacedWritesAndSlowReads(t *testing.T) {
	var reading, written atomic.Int32
	client := connect(t, map[string]http.HandlerFunc{
		"pulls/{n}":             func(_ http.ResponseWriter, r *http.Request) { reading.Add(1); <-r.Context().Done() },
		"issues/1/comments":     func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintf(w, `{"id": %d}`, written.Add(1)) },
		"actions/runs/1/{verb}": answer(http.StatusAccepted, "{}"),
	}, func(o *Options) { o.WriteInterval = time.Hour })
	if err := client.AddComment(t.Context(), 1, "the first is free"); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	var held sync.WaitGroup
	held.Go(func() { _ = client.AddComment(ctx, 1, "the second waits") })
	for n := range 2 * maxInFlight {
		held.Go(func() { _, _ = client.Pull(ctx, n) })
	}
	sandboxtest.Eventually(t, "every slot is taken", func() bool { return reading.Load() >= maxInFlight })
	soon, stop := context.WithTimeout(ctx, 20*time.Second)
	defer stop()
	if err := errors.Join(client.Cancel(soon, 1), client.ForceCancel(soon, 1)); err != nil || written.Load() != 1 || reading.Load() != maxInFlight {
		t.Errorf("got %v, with %d writes and %d reads sent", err, written.Load(), reading.Load())
	}
	cancel()
	held.Wait()
}

func TestGraphQLErrorsLookLikeRefusals(t *testing.T) {
	for kind, want := range map[string]int{"FORBIDDEN": 403, "NOT_FOUND": 404, "UNPROCESSABLE": 422, "INTERNAL": 0, "RATE_LIMITED": 0} {
		client := connect(t, map[string]http.HandlerFunc{
			"/graphql": answer(http.StatusOK, `{"errors": [{"type": "`+kind+`", "message": "no"}]}`, "X-RateLimit-Remaining", "0", "X-RateLimit-Reset", "9999999999"),
			"pulls/1":  answer(http.StatusOK, `{"state": "open"}`),
		})
		err := client.SetDraft(t.Context(), resource.Pull{}, true)
		if _, limited := errors.AsType[*RateLimitError](err); err == nil || Status(err) != want || limited != (kind == "RATE_LIMITED") {
			t.Errorf("%s gave %v, status %d", kind, err, Status(err))
		}
		if _, err := client.Pull(t.Context(), 1); err != nil {
			t.Errorf("after %s, REST gave %v", kind, err)
		}
	}
}
