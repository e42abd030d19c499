package sandboxtest

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/nightbump/nightbump/internal/testkit/sharedtest"
)

type complaints struct {
	testing.TB
	heard chan string
}

func (c complaints) Errorf(format string, args ...any) { c.heard <- fmt.Sprintf(format, args...) }

func TestConformingComplains(t *testing.T) {
	sharedtest.Path(t, "data/github-openapi.json")
	github := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, "[]")
	}))
	defer github.Close()
	tb := complaints{t, make(chan string, 1)}
	client := Client{TB: t, API: Conforming(tb, github.URL), Repo: "o/r"}
	for _, c := range []struct{ method, path, want string }{
		{http.MethodGet, "git/matching-refs/heads/a/b", ""},
		{http.MethodPost, "/graphql", ""},
		{http.MethodGet, "pulls?state=merged", "the request"},
		{http.MethodPost, "git/refs", "the request"},
		{http.MethodGet, "pulls/1", "the reply"},
		{http.MethodGet, "invented", "no matching operation"},
	} {
		client.Want(http.StatusOK, c.method, c.path, nil)
		got := ""
		if len(tb.heard) > 0 {
			got = <-tb.heard
		}
		if (got == "") != (c.want == "") || !strings.Contains(got, c.want) {
			t.Errorf("%s %s: heard %q, want %q", c.method, c.path, got, c.want)
		}
	}
}
