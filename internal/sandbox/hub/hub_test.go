package hub_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-github/v62/github"

	"github.com/nightbump/nightbump/internal/sandbox/gitstore"
	"github.com/nightbump/nightbump/internal/sandbox/hub"
	st "github.com/nightbump/nightbump/internal/sandbox/sandboxtest"
)

const (
	get, post, patch, put, remove = http.MethodGet, http.MethodPost, http.MethodPatch, http.MethodPut, http.MethodDelete

	ok, created, notFound, refused = http.StatusOK, http.StatusCreated, http.StatusNotFound, http.StatusUnprocessableEntity
)

const workflow = `name: Test
on:
  pull_request: {branches: [main], types: [labeled, synchronize], paths: ["log*"]}
  workflow_dispatch:
    inputs:
      group: {type: string}
      hold: {type: boolean, default: false}
`

type fixture struct {
	*hub.Hub
	dir             string
	direct          st.Client // the bot, for requests that the description forbids
	bot, maintainer st.Client
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// fields joins the values at some paths.
func fields(reply st.Reply, paths ...string) string {
	for i, path := range paths {
		paths[i] = reply.Text(path)
	}
	return strings.Join(paths, " ")
}

func start(t *testing.T, timing hub.Timing, adjust ...func(*hub.Config)) fixture {
	t.Helper()
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "repo.git")
	git, err := gitstore.Init(dir, "main")
	check(t, err)
	t.Cleanup(func() { check(t, git.Close()) })
	files := map[string]gitstore.File{}
	for name, text := range map[string]string{".github/workflows/test.yml": workflow, "log": "1\n", "docs/a.md": "a\n"} {
		files[name] = gitstore.File{Mode: gitstore.ModeFile, Data: []byte(text)}
	}
	check(t, git.Import("main", "Start", gitstore.Signature{Name: "m", Email: "m@example.com", Date: time.Now().Add(-time.Hour)}, files))

	api, storage := httptest.NewUnstartedServer(nil), httptest.NewUnstartedServer(nil)
	config := hub.Config{
		Repo: "o/r", Git: git, Timing: timing, Workflows: map[string]hub.Workflow{"test.yml": flaky{}},
		URL: "http://" + api.Listener.Addr().String(), StorageURL: "http://" + storage.Listener.Addr().String(),
		Bot: hub.Account{Login: "bot", Token: "b"}, Maintainer: hub.Account{Login: "maintainer", Token: "m", Admin: true},
		Visitor: hub.Account{Login: "visitor", Token: "v", ReadOnly: true},
	}
	for _, change := range adjust {
		change(&config)
	}
	h, err := hub.New(config)
	check(t, err)
	t.Cleanup(func() { check(t, h.Close()) })
	for server, handler := range map[*httptest.Server]http.Handler{api: h, storage: h.Storage()} {
		server.Config.Handler = handler
		server.Start()
		t.Cleanup(server.Close)
	}
	client := func(url, token string) st.Client { return st.Client{TB: t, API: url, Repo: "o/r", Token: token} }
	proxy := st.Conforming(t, api.URL)
	return fixture{h, dir, client(api.URL, "b"), client(proxy, "b"), client(proxy, "m")}
}

// as returns a client with another credential.
func (f fixture) as(token string) st.Client {
	f.bot.Token = token
	return f.bot
}

// pull opens pull request 1, which adds a line to the log.
func (f fixture) pull(draft bool) st.Reply {
	f.bot.Commit("bot/a", "Add a line", map[string]string{"log": "1\n2\n"})
	return f.bot.Open("bot/a", draft)
}

func TestAccess(t *testing.T) {
	f := start(t, hub.Timing{})
	equal(t, "logins", f.bot.Get("/user").Text("login")+" "+f.maintainer.Get("/user").Text("login"), "bot maintainer")
	equal(t, "repository", fields(f.bot.Get("/repos/O/R"), "html_url", "url", "permissions.admin"), "https://github.com/o/r "+f.bot.API+"/repos/o/r false")
	equal(t, "permission", f.bot.Get("collaborators/maintainer/permission").Text("permission"), "admin")
	f.bot.Want(notFound, get, "collaborators/stranger/permission", nil)
	f.bot.Want(notFound, get, "/repos/o/other", nil)
	f.bot.Want(notFound, get, "hooks", nil)
	f.bot.Want(http.StatusUnauthorized, get, "/user", nil, "Authorization", "Bearer wrong")
	f.bot.Want(http.StatusBadRequest, get, "/user", nil, "X-GitHub-Api-Version", "2001-01-01")
}

func TestRateLimitAndETags(t *testing.T) {
	f := start(t, hub.Timing{})
	f.LimitBot(2, time.Now().Add(time.Hour))
	tag := f.bot.Get("git/ref/heads/main").Header.Get("ETag")
	again := f.bot.Want(http.StatusNotModified, get, "git/ref/heads/main", nil, "If-None-Match", tag)
	equal(t, "remaining after a 304", again.Header.Get("X-RateLimit-Remaining"), "1")
	f.maintainer.Want(ok, get, "git/ref/heads/main", nil, "If-None-Match", tag) // another token, another tag
	f.maintainer.Commit("main", "Move", nil)
	f.bot.Want(ok, get, "git/ref/heads/main", nil, "If-None-Match", tag)

	exhausted := f.bot.Want(http.StatusForbidden, get, "/user", nil)
	equal(t, "remaining", exhausted.Header.Get("X-RateLimit-Remaining")+f.bot.Get("/rate_limit").Text("resources.core.remaining"), "00")
	f.LimitBot(0, time.Now())
	equal(t, "remaining after the reset", f.bot.Get("/user").Header.Get("X-RateLimit-Remaining"), "4999")
}

func TestPaging(t *testing.T) {
	f := start(t, hub.Timing{})
	f.pull(true)
	for i := range 101 {
		f.direct.Want(created, post, "issues/1/comments", st.Object{"body": strconv.Itoa(i)})
	}
	first := f.bot.Get("issues/1/comments?per_page=1000")
	if want := "<" + f.bot.API + `/repos/o/r/issues/1/comments?page=2&per_page=1000>; rel="next"`; !strings.Contains(first.Header.Get("Link"), want) {
		t.Errorf("Link is %q", first.Header.Get("Link"))
	}
	last := f.bot.Get("issues/1/comments?per_page=100&page=2")
	equal(t, "sizes", []int{len(first.List()), len(f.bot.Get("issues/1/comments").List())}, []int{100, 30})
	equal(t, "the last page", []any{last.Each("body"), strings.Contains(last.Header.Get("Link"), "next")}, []any{[]string{"100"}, false})
	equal(t, "beyond it", string(f.bot.Get("issues/1/comments?page=9").Body), "[]")
}

func TestWebhooks(t *testing.T) {
	f := start(t, hub.Timing{})
	closed := make(chan string, 1)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if err := github.ValidateSignature(r.Header.Get("X-Hub-Signature-256"), body, []byte("secret")); err != nil {
			t.Error(err)
		}
		event, err := github.ParseWebHook(github.WebHookType(r), body)
		if err != nil {
			t.Error(err)
		}
		if e, isPull := event.(*github.PullRequestEvent); isPull && e.GetAction() == "closed" {
			closed <- e.GetSender().GetLogin()
		}
	}))
	t.Cleanup(receiver.Close)
	hook := func(url string) st.Object {
		return st.Object{"events": []string{"*"}, "config": st.Object{"url": url, "content_type": "json", "secret": "secret"}}
	}
	f.maintainer.Want(refused, post, "hooks", hook("https://hooks.invalid/"))
	id := f.maintainer.Want(created, post, "hooks", hook(receiver.URL)).Text("id")
	equal(t, "the secret", f.maintainer.Get("hooks").Text("0.config.secret"), "********")

	f.pull(true)
	f.git(t, "update-ref", "-d", "refs/heads/bot/a") // no request follows, so the hub must notice by itself
	st.Eventually(t, "the close is delivered", func() bool { return len(closed) == 1 })
	equal(t, "sender", <-closed, "maintainer")
	f.maintainer.Want(http.StatusNoContent, remove, "hooks/"+id, nil)
}
