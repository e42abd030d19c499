package github

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nightbump/nightbump/internal/files/input"
	"github.com/nightbump/nightbump/internal/github/resource"
	"github.com/nightbump/nightbump/internal/sandbox/hub"
)

func TestAPIURLs(t *testing.T) {
	for address, want := range map[string]string{
		"https://api.github.com":          "[https://api.github.com/]",
		"http://GitHub.com/":              "[https://api.github.com/]",
		"https://acme.ghe.com":            "[https://api.acme.ghe.com/]",
		"https://git.example":             "[https://git.example/ https://git.example/api/v3/]",
		"https://git.example:8443/api/v3": "[https://git.example:8443/api/v3/]",
		"https://github.com.example/v3/":  "[https://github.com.example/v3/]",
		"https://u:p@git.example":         "[]",
		"git.example":                     "[]",
	} {
		if got, err := apiURLs(address); fmt.Sprint(got) != want || (err != nil) != (want == "[]") {
			t.Errorf("%s: got %v, %v", address, got, err)
		}
	}
}

func TestEnterpriseServerIsFoundFromItsSite(t *testing.T) {
	for name, site := range map[string]http.HandlerFunc{
		"404": answer(404, "Not Found"), "406": answer(406, ""), "page": answer(200, "<html>"), "login": answer(302, "", "Location", "/login"),
	} {
		address := serve(t, map[string]http.HandlerFunc{
			"/": site, "/api/v3/user": answer(200, `{"login": "bot", "id": 7}`), "/api/v3/repos/o/r": answer(200, repoJSON), "/api/graphql": answer(200, `{"data": {"done": {}}}`),
		})
		for _, path := range []string{"", "/api/v3"} {
			client := must(Connect(t.Context(), Options{URL: address + path, Repo: "o/r", Token: "secret"}))(t)
			if err := client.SetDraft(t.Context(), resource.Pull{}, true); err != nil || client.Email() != "7+bot@users.noreply.127.0.0.1" {
				t.Errorf("%s%s: got %v, %s", name, path, err, client.Email())
			}
		}
	}
}

var appKey = sync.OnceValue(func() []byte {
	_, key, _ := hub.NewApp("app", time.Hour)
	return key
})

var appRoutes = map[string]http.HandlerFunc{
	"/app":                               answer(200, `{"slug": "app"}`),
	"installation":                       answer(200, `{"id": 2, "permissions": {"actions": "write", "contents": "write", "pull_requests": "write"}}`),
	"/app/installations/2/access_tokens": answer(201, `{"token": "minted"}`),
	"/users/{login}":                     answer(200, `{"login": "app[bot]"}`),
	// GitHub tells an App that it has no rights here, whatever it has.
	"/repos/o/r": answer(200, `{"name": "r", "owner": {"login": "o"}, "permissions": {"push": false}}`),
}

func TestConnectSaysWhatIsWrong(t *testing.T) {
	for want, test := range map[string]struct {
		key     []byte
		route   string
		handler http.HandlerFunc
	}{
		"rejected the token in T":    {nil, "/user", answer(401, "")},
		"belongs to no user":         {nil, "/user", answer(403, `{"message": "Resource not accessible by integration"}`)},
		`403 "IP not allowed"`:       {nil, "/user", answer(403, `{"message": "IP not allowed"}`)},
		"not GitHub's REST API":      {nil, "/user", answer(200, "{}")},
		"lacks the scope repo":       {nil, "/user", answer(200, `{"login": "bot"}`, "X-OAuth-Scopes", "gist, read:org")},
		"cannot see it":              {nil, "/repos/o/r", notFound},
		"cannot push":                {nil, "/repos/o/r", appRoutes["/repos/o/r"]},
		"no RSA private key":         {[]byte("hunter2"), "/app", appRoutes["/app"]},
		"rejected the key of App 1":  {appKey(), "/app", answer(401, "")},
		"not installed on o/r":       {appKey(), "installation", notFound},
		"is suspended":               {appKey(), "installation", answer(200, `{"suspended_at": "2026-01-01T00:00:00Z"}`)},
		"not write actions, pull_re": {appKey(), "installation", answer(200, `{"id": 2, "permissions": {"actions": "read", "contents": "write"}}`)},
	} {
		options, routes := Options{Repo: "o/r", Token: "secret", TokenSource: "T"}, startUp
		if test.key != nil {
			options.AppID, options.AppKey, routes = 1, test.key, appRoutes
		}
		options.URL = serve(t, routes, map[string]http.HandlerFunc{test.route: test.handler})
		_, err := Connect(t.Context(), options)
		if _, bad := errors.AsType[*input.Error](err); !bad || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestKeysAsPeopleSaveThem(t *testing.T) {
	key, address := string(appKey()), serve(t, appRoutes)
	for name, saved := range map[string]string{
		"CRLF and BOM": "\uFEFF" + strings.ReplaceAll(key, "\n", "\r\n"),
		"indented":     "  " + strings.ReplaceAll(key, "\n", " \n  "),
		"from JSON":    fmt.Sprintf("%q", key),
		"with a note":  "# the App's key\n" + strings.TrimSpace(key),
	} {
		if _, err := Connect(t.Context(), Options{URL: address, Repo: "o/r", AppID: 1, AppKey: []byte(saved)}); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestTokenExchange(t *testing.T) {
	var bought atomic.Int32
	var refusal atomic.Value
	refusal.Store(0)
	address := serve(t, appRoutes, map[string]http.HandlerFunc{"/app/installations/2/access_tokens": func(w http.ResponseWriter, r *http.Request) {
		if status, _ := refusal.Load().(int); status != 0 {
			answer(status, "{}")(w, r)
			return
		}
		answer(201, fmt.Sprintf(`{"token": "t%d", "expires_at": %q}`, bought.Add(1), time.Now().Add(time.Hour).Format(time.RFC3339)))(w, r)
	}})
	a := must(newApp(newWire(must(apiURLs(address))(t)[0], 0), 1, appKey()))(t)
	a.installation = 2
	want := func(when, rejected, token string) {
		t.Helper()
		if got, err := a.token(t.Context(), rejected); got != token || err != nil {
			t.Errorf("%s: got %q, %v", when, got, err)
		}
	}
	want("at first", "", "t1")
	if left := time.Until(a.renewAt); left < 50*time.Minute || left > 55*time.Minute {
		t.Errorf("an hour's token is renewed in %s", left)
	}
	want("after a 401", "t1", "t2")
	want("after another call's 401 for the same token", "t1", "t2")
	a.renewAt = time.Now()
	want("near its end", "", "t3")

	refusal.Store(http.StatusNotFound)
	a.renewAt = time.Now()
	want("when renewing early fails", "", "t3")
	if _, err := a.token(t.Context(), "t3"); err == nil || Status(err) != 0 {
		t.Errorf("an uninstalled App gave %v, which could pass for a missing branch", err)
	}
	refusal.Store(http.StatusTooManyRequests)
	_, err := a.token(t.Context(), "t3")
	if _, limited := errors.AsType[*RateLimitError](err); !limited {
		t.Errorf("a limited exchange gave %v", err)
	}
}
