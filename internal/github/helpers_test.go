package github

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/nightbump/nightbump/internal/github/resource"
	"github.com/nightbump/nightbump/internal/sandbox"
	"github.com/nightbump/nightbump/internal/sandbox/sandboxtest"
)

func must[T any](value T, err error) func(testing.TB) T {
	return func(tb testing.TB) T {
		tb.Helper()
		if err != nil {
			tb.Fatal(err)
		}
		return value
	}
}

func do(tb testing.TB, err error) {
	tb.Helper()
	must(0, err)(tb)
}

// answer returns a handler with a fixed reply. headers are names and values in turn.
func answer(status int, body string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for i := 0; i < len(headers); i += 2 {
			w.Header().Set(headers[i], headers[i+1])
		}
		w.WriteHeader(status)
		fmt.Fprint(w, body) //nolint:gosec // JSON that the test wrote
	}
}

var notFound = answer(http.StatusNotFound, `{"message": "Not Found"}`)

const repoJSON = `{"name": "r", "owner": {"login": "o"}, "default_branch": "main"}`

// serve answers routes, which are in the repository o/r unless they start with a slash.
func serve(tb testing.TB, routes ...map[string]http.HandlerFunc) string {
	all := map[string]http.HandlerFunc{}
	for _, some := range routes {
		for pattern, handler := range some {
			if !strings.HasPrefix(pattern, "/") {
				pattern = "/repos/o/r/" + pattern
			}
			all[pattern] = handler
		}
	}
	mux := http.NewServeMux()
	for pattern, handler := range all {
		mux.HandleFunc(pattern, handler)
	}
	server := httptest.NewServer(mux)
	tb.Cleanup(server.Close)
	return server.URL
}

var epoch = time.Date(2026, time.March, 1, 12, 0, 0, 0, time.UTC)

var startUp = map[string]http.HandlerFunc{"/user": answer(200, `{"login": "bot"}`), "/repos/o/r": answer(200, repoJSON)}

// connect returns a client for a server that answers the start-up calls, and the rest by routes.
func connect(tb testing.TB, routes map[string]http.HandlerFunc, changes ...func(*Options)) *Client {
	tb.Helper()
	options := Options{URL: serve(tb, startUp, routes), Repo: "o/r", Token: "secret"}
	for _, change := range changes {
		change(&options)
	}
	return must(Connect(tb.Context(), options))(tb)
}

// world is a sandbox, with the bot's traffic held to GitHub's description.
type world struct {
	*sandbox.World
	options         Options
	bot, maintainer *Client
	raw             sandboxtest.Client // the maintainer's
}

func newWorld(t *testing.T, options sandbox.Options) world {
	t.Helper()
	options.Dir = t.TempDir()
	w := world{World: must(sandbox.Start(t.Context(), options))(t)}
	t.Cleanup(func() { do(t, w.Close()) })
	w.options = Options{URL: sandboxtest.Conforming(t, w.GitHub), Repo: w.Repo, Token: w.BotToken, AppID: w.AppID, AppKey: w.AppKey}
	w.bot = must(Connect(t.Context(), w.options))(t)
	w.maintainer = must(Connect(t.Context(), Options{URL: w.GitHub, Repo: w.Repo, Token: w.MaintainerToken}))(t)
	w.raw = sandboxtest.Client{TB: t, API: w.GitHub, Repo: w.Repo, Token: w.MaintainerToken}
	return w
}

// open makes the bot's draft from a new branch with one new file.
func (w world) open(t *testing.T, branch string) resource.Pull {
	t.Helper()
	tip := must(w.bot.Tip(t.Context()))(t)
	sha := must(w.bot.Commit(t.Context(), NewCommit{
		Over: tip, Files: map[string][]byte{"new.txt": []byte(branch + "\n")}, Parents: []string{tip.Commit}, Message: "Add a file", Author: "bot", Date: epoch,
	}))(t)
	do(t, w.bot.CreateBranch(t.Context(), branch, sha))
	return must(w.bot.CreateDraft(t.Context(), branch, "title", "body"))(t)
}
