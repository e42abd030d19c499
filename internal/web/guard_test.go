package web_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/nightbump/nightbump/internal/files/input"
	"github.com/nightbump/nightbump/internal/web"
	"github.com/nightbump/nightbump/internal/web/api"
)

func TestOnlyLoopbackGoesWithoutAToken(t *testing.T) {
	for listen, loopback := range map[string]bool{
		"127.0.0.1:8471": true, "127.8.0.1:0": true, "[::1]:8471": true, "LocalHost:8471": true,
		":8471": false, "0.0.0.0:8471": false, "[::]:8471": false, "192.0.2.1:8471": false, "localhost.example:8471": false, "": false,
	} {
		_, err := web.New(web.Options{Listen: listen})
		if _, refused := errors.AsType[*input.Error](err); refused == loopback || refused && !strings.Contains(err.Error(), "web.token-file") {
			t.Errorf("%q: %v", listen, err)
		}
	}
	if _, err := web.New(web.Options{Listen: ":8471", Token: token}); err != nil {
		t.Error(err)
	}
}

var private = []string{"/", "/bumps/101", "/fleet", "/memory", "/activity", "/name", "/nothing", "/api/v1/queue"}

func TestAReboundNameIsRefused(t *testing.T) {
	v := newVisitor(t, "")
	for _, path := range private {
		for _, host := range []string{"rebound.example:8471", "127.0.0.1.example", "localhost.example"} {
			v.get(path, "Host", host).shows(http.StatusForbidden, "only localhost")
		}
	}
	for _, host := range []string{"localhost:8471", "[::1]:8471", "[::1]", "127.0.0.1"} {
		v.get("/", "Host", host).shows(http.StatusOK)
	}
	newVisitor(t, token).get("/", "Host", "queue.example", "Authorization", "Bearer "+token).shows(http.StatusOK, "#101")
}

func TestOnlyAPostFromThisSiteActs(t *testing.T) {
	const form, command = "verb=pause&name=a", `{"verb":"pause","by":"a"}`
	v := newVisitor(t, "")
	for _, header := range [][2]string{{"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"}, {"Origin", "http://other.example"}, {"Origin", "null"}} {
		v.send(http.MethodPost, "/act", form, header[0], header[1]).shows(http.StatusForbidden)
		v.send(http.MethodPost, "/api/v1/commands", command, header[0], header[1], "Content-Type", "application/json").shows(http.StatusForbidden)
	}
	v.send(http.MethodPost, "/api/v1/commands", command, "Content-Type", "text/plain").shows(http.StatusBadRequest, "Content-Type")
	v.get("/act?" + form).shows(http.StatusNotFound)
	v.send(http.MethodPost, "/act?"+form, "").shows(http.StatusOK, "Who is asking?")
	v.send(http.MethodPost, "/act", form+"&image="+strings.Repeat("a", api.MaxBody)).shows(http.StatusRequestEntityTooLarge, "64 KiB")
	if taken := v.Taken(); len(taken) > 0 {
		t.Fatalf("the agent was given %+v", taken)
	}
	v.send(http.MethodPost, "/act", form, "Sec-Fetch-Site", "same-origin").shows(http.StatusOK, "Paused.")
}

func TestNothingIsShownOrDoneWithoutTheToken(t *testing.T) {
	v := newVisitor(t, token)
	for _, path := range append(private, "/?token="+token) {
		if p := v.get(path).shows(http.StatusUnauthorized); strings.Contains(p.html, "example/bench") || strings.Contains(p.html, token) {
			t.Errorf("%s gives something away: %s", path, p.html)
		}
	}
	v.post("/act", "verb", "pause", "name", "a").shows(http.StatusUnauthorized)
	v.post("/sign-in?token=" + token).shows(http.StatusUnauthorized)
	for _, wrong := range []string{"Bearer", "Bearer " + token + "x", "Basic " + token} {
		v.get("/api/v1/queue", "Authorization", wrong).shows(http.StatusUnauthorized)
	}
	if taken := v.Taken(); len(taken) > 0 {
		t.Errorf("the agent was given %+v", taken)
	}
	v.get("/api/v1/queue", "Authorization", "bearer "+token).shows(http.StatusOK)
	v.get("/static/frame.css").shows(http.StatusOK)
}

func TestSigningInAndOut(t *testing.T) {
	v := newVisitor(t, token)
	back := v.get("/fleet?engine=vLLM").all(`name="back" value="([^"]*)"`)[0]
	v.post("/sign-in", "token", "guess", "name", "on-call", "back", back).shows(http.StatusUnauthorized, "That is not the token.")
	if p := v.post("/sign-in", "token", token+"\n", "name", "on-call", "back", back).shows(http.StatusOK, "Acting as on-call"); p.at != "/fleet?engine=vLLM" {
		t.Errorf("signing in led to %s", p.at)
	}
	v.get("/api/v1/queue").shows(http.StatusOK)
	v.post("/sign-out").shows(http.StatusUnauthorized, "Sign in")

	v.client = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	cookie := v.send(http.MethodPost, "/sign-in", "token="+token, "X-Forwarded-Proto", "https").header.Get("Set-Cookie")
	if strings.Contains(cookie, token) || !strings.HasSuffix(cookie, "; HttpOnly; Secure; SameSite=Lax") {
		t.Errorf("the cookie is %s", cookie)
	}
	session, _, _ := strings.Cut(cookie, ";")
	newVisitor(t, token).get("/", "Cookie", session).shows(http.StatusOK) // another worker
	newVisitor(t, "a new token").get("/", "Cookie", session).shows(http.StatusUnauthorized)
	v.get("/", "Cookie", strings.Replace(session, "=", "=9", 1)).shows(http.StatusUnauthorized)
}

func TestGuessingLocksOutNobodyWhoHasSignedIn(t *testing.T) {
	v, elsewhere := newVisitor(t, token), newVisitor(t, token)
	v.post("/sign-in", "token", token).shows(http.StatusOK)
	stranger := v
	stranger.client = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	elsewhere.client = stranger.client
	unseen, _, _ := strings.Cut(elsewhere.post("/sign-in", "token", token).header.Get("Set-Cookie"), ";")
	for range 10 {
		stranger.post("/sign-in", "token", "guess").shows(http.StatusUnauthorized)
	}
	stranger.post("/sign-in", "token", token).shows(http.StatusTooManyRequests)
	// It could have been signed with a guess, so the answer must not tell whether that was right.
	stranger.get("/", "Cookie", unseen).shows(http.StatusTooManyRequests)
	v.get("/").shows(http.StatusOK)
	v.get("/api/v1/queue").shows(http.StatusOK)
}

func TestGuessingIsSlowedForItsAddressAlone(t *testing.T) {
	guarded := web.Guard(web.Options{Token: token}, http.NotFoundHandler())
	try := func(from, token string) int {
		request, recorder := httptest.NewRequest(http.MethodGet, "/metrics", nil), httptest.NewRecorder()
		request.RemoteAddr = from
		request.Header.Set("Authorization", "Bearer "+token)
		guarded.ServeHTTP(recorder, request)
		return recorder.Code
	}
	for range 10 {
		if right, wrong := try("192.0.2.1:1", token), try("192.0.2.1:2", "guess"); right != http.StatusNotFound || wrong != http.StatusUnauthorized {
			t.Fatalf("the right token gives %d, and a wrong one %d", right, wrong)
		}
	}
	if same, other := try("192.0.2.1:3", token), try("192.0.2.2:1", token); same != http.StatusTooManyRequests || other != http.StatusNotFound {
		t.Errorf("the address that guessed gets %d, and another %d", same, other)
	}
}
