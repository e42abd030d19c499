package hub_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v4"

	"github.com/nightbump/nightbump/internal/sandbox/hub"
	st "github.com/nightbump/nightbump/internal/sandbox/sandboxtest"
)

func TestApp(t *testing.T) {
	app, pem, err := hub.NewApp("bumper", 3*time.Second)
	check(t, err)
	_, otherPEM, err := hub.NewApp("other", time.Hour)
	check(t, err)
	f := start(t, hub.Timing{}, func(c *hub.Config) { c.App = app })
	signed := func(pem []byte, issuer int, issued, expires time.Duration) st.Client {
		key, err := jwt.ParseRSAPrivateKeyFromPEM(pem)
		check(t, err)
		claims := jwt.MapClaims{"iss": issuer, "iat": time.Now().Add(issued).Unix(), "exp": time.Now().Add(expires).Unix()}
		token, err := jwt.NewWithClaims(jwt.SigningMethodRS256, claims).SignedString(key)
		check(t, err)
		return f.as(token)
	}
	for _, wrong := range []st.Client{
		f.maintainer, signed(otherPEM, hub.AppID, 0, time.Minute), signed(pem, 1, 0, time.Minute),
		signed(pem, hub.AppID, time.Minute, 2*time.Minute), signed(pem, hub.AppID, -time.Hour, -time.Minute), signed(pem, hub.AppID, 0, 11*time.Minute),
	} {
		wrong.Want(http.StatusUnauthorized, get, "/app", nil)
	}

	asApp := signed(pem, hub.AppID, -time.Minute, 9*time.Minute)
	equal(t, "slug", asApp.Get("/app").Text("slug"), "bumper")
	asApp.Want(http.StatusUnauthorized, get, "pulls", nil)
	exchange := asApp.Get("installation").Text("access_tokens_url")
	bot := f.as(asApp.Want(created, post, exchange, st.Object{}).Text("token"))
	bot.Want(http.StatusForbidden, get, "/user", nil)
	equal(t, "author", fields(bot.Want(created, post, "issues", st.Object{"title": "t"}), "user.login", "user.type"), "bumper[bot] Bot")
	equal(t, "account", f.maintainer.Get("/users/bumper[bot]").Text("type"), "Bot")
	st.Eventually(t, "the token expires", func() bool { return bot.Do(get, "pulls", nil).Status == http.StatusUnauthorized })
}

func TestVisitorOnlyTalks(t *testing.T) {
	f := start(t, hub.Timing{})
	f.pull(false)
	visitor := f.as("v")
	equal(t, "permission", f.bot.Get("collaborators/visitor/permission").Text("permission"), "read")
	equal(t, "association", visitor.Want(created, post, "issues/1/comments", st.Object{"body": "hello"}).Text("author_association"), "NONE")
	visitor.Want(http.StatusForbidden, patch, "pulls/1", st.Object{"state": "closed"})
	visitor.Want(http.StatusForbidden, post, "issues/1/labels", st.Object{"labels": []string{"a"}})
}

func TestSecondaryLimit(t *testing.T) {
	f := start(t, hub.Timing{})
	f.LimitBotWrites(1, time.Hour)
	f.bot.Want(created, post, "issues", st.Object{"title": "first"})
	tag := f.bot.Get("issues").Header.Get("ETag")
	f.bot.Want(http.StatusNotModified, get, "issues", nil, "If-None-Match", tag)
	refusal := f.bot.Want(http.StatusForbidden, post, "issues", st.Object{"title": "second"})
	if refusal.Header.Get("Retry-After") == "" || refusal.Header.Get("X-RateLimit-Remaining") == "0" || !strings.Contains(refusal.Text("message"), "secondary") {
		t.Errorf("refused with %v %s", refusal.Header, refusal.Body)
	}
	f.bot.Want(http.StatusForbidden, get, "issues", nil)
	equal(t, "issues", f.maintainer.Get("issues").Each("title"), []string{"first"})
	equal(t, "usage", f.BotUsage(), hub.Usage{Counted: 2, NotModified: 1, Limited: 2})
}

func TestPlainIssuesShareNumbersAndComments(t *testing.T) {
	f := start(t, hub.Timing{})
	f.pull(false)
	equal(t, "issue", fields(f.bot.Want(created, post, "issues", st.Object{"title": "Board"}), "number", "html_url", "pull_request"), "2 https://github.com/o/r/issues/2 null")
	f.bot.Want(notFound, get, "pulls/2", nil)
	equal(t, "pulls", f.bot.Get("pulls").Each("number"), []string{"1"})
	f.maintainer.Want(ok, patch, "issues/2", st.Object{"state": "closed", "body": "edited"})
	equal(t, "closed", f.bot.Get("issues?state=closed&creator=bot").Each("body"), []string{"edited"})
	f.maintainer.Want(ok, patch, "issues/2", st.Object{"state": "open"})
	equal(t, "events", f.bot.Get("issues/2/events").Each("event"), []string{"closed", "reopened"})

	for _, comment := range []string{"2a", "1b", "2c"} {
		f.bot.Want(created, post, "issues/"+comment[:1]+"/comments", st.Object{"body": comment})
	}
	equal(t, "newest first", f.bot.Get("issues/comments?sort=created&direction=desc").Each("body"), []string{"2c", "1b", "2a"})
	equal(t, "direction alone", f.bot.Get("issues/comments?direction=desc").Each("body"), []string{"2a", "1b", "2c"})
}

func TestTarballOfAnotherRepository(t *testing.T) {
	sha := strings.Repeat("ab", 20)
	f := start(t, hub.Timing{}, func(c *hub.Config) {
		c.Sources = func(repo, rev string) (string, map[string][]byte) {
			if repo != "e/engine" || !strings.HasPrefix(sha, rev) {
				return "", nil
			}
			return sha, map[string][]byte{"src/a.py": []byte("pass\n")}
		}
	})
	f.bot.Want(notFound, get, "/repos/e/engine/tarball/cdcdcdc", nil)
	zipped, err := gzip.NewReader(bytes.NewReader(f.bot.Download("/repos/e/engine/tarball/abababa")))
	check(t, err)
	var names []string
	for archive := tar.NewReader(zipped); ; {
		header, err := archive.Next()
		if err != nil {
			break
		}
		names = append(names, header.Name)
	}
	equal(t, "entries", names, []string{"pax_global_header", "e-engine-abababa/", "e-engine-abababa/src/a.py"})
}
