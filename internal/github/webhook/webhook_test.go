package webhook

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/nightbump/nightbump/internal/sandbox"
	"github.com/nightbump/nightbump/internal/sandbox/sandboxtest"
)

func sign(secret, body string) string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(body))
	return "sha256=" + hex.EncodeToString(mac.Sum(nil))
}

func deliver(t *testing.T, secret, method, signature, body string) (status int, events []Event) {
	request := httptest.NewRequestWithContext(t.Context(), method, "/webhook", strings.NewReader(body))
	request.Header.Set("X-GitHub-Event", "e")
	request.Header.Set("X-Hub-Signature-256", signature)
	recorder := httptest.NewRecorder()
	Handler([]byte(secret), func(e Event) { events = append(events, e) }).ServeHTTP(recorder, request)
	return recorder.Code, events
}

const closed = `{"action": "closed", "pull_request": {"number": 7, "title": "a+b 50%"}, "repository": {"full_name": "o/r"}}`

func TestEvents(t *testing.T) {
	for body, want := range map[string]Event{
		closed:                               {Action: "closed", Repo: "o/r", PR: 7},
		"payload=" + url.QueryEscape(closed): {Action: "closed", Repo: "o/r", PR: 7},
		`{"issue": {"number": 7}}`:           {},
		`{"issue": {"number": 7, "pull_request": {"url": "x"}}}`:                  {PR: 7},
		`{"workflow_run": {"id": 50000000001, "pull_requests": [{"number": 7}]}}`: {PR: 7, RunID: 50000000001},
		`{"workflow_job": {"id": 1, "run_id": 2}}`:                                {RunID: 2},
	} {
		want.Name = "e"
		if status, got := deliver(t, "s", "POST", sign("s", body), body); status != http.StatusNoContent || !slices.Equal(got, []Event{want}) {
			t.Errorf("%s: got %d, %+v", body, status, got)
		}
	}
}

func TestRefusals(t *testing.T) {
	large := closed + strings.Repeat(" ", maxBodyBytes)
	for name, test := range map[string]struct {
		secret, method, signature, body string
		want                            int
	}{
		"no secret":      {"", "POST", sign("", closed), closed, 403},
		"GET":            {"s", "GET", sign("s", closed), closed, 405},
		"unsigned":       {"s", "POST", "", closed, 401},
		"SHA-1":          {"s", "POST", "sha1=" + sign("s", closed)[7:47], closed, 401},
		"cut signature":  {"s", "POST", sign("s", closed)[:69], closed, 401},
		"another secret": {"s", "POST", sign("t", closed), closed, 401},
		"another body":   {"s", "POST", sign("s", closed), closed + " ", 401},
		"too large":      {"s", "POST", sign("s", large), large, 413},
		"not JSON":       {"s", "POST", sign("s", "<"), "<", 400},
	} {
		if status, events := deliver(t, test.secret, test.method, test.signature, test.body); status != test.want || events != nil {
			t.Errorf("%s: got %d, %+v", name, status, events)
		}
	}
}

func TestABrokenDeliveryDoesNotBlameTheSecret(t *testing.T) {
	request := httptest.NewRequestWithContext(t.Context(), "POST", "/webhook", iotest.ErrReader(io.ErrUnexpectedEOF))
	request.Header.Set("X-Hub-Signature-256", sign("s", closed))
	recorder := httptest.NewRecorder()
	Handler([]byte("s"), func(e Event) { t.Errorf("got %+v", e) }).ServeHTTP(recorder, request)
	if recorder.Code != http.StatusBadRequest || !strings.Contains(recorder.Body.String(), "cut short") {
		t.Errorf("got %d %s", recorder.Code, recorder.Body)
	}
}

func TestTheSandboxDelivers(t *testing.T) {
	events := make(chan Event, 16)
	server := httptest.NewServer(Handler([]byte("s"), func(e Event) { events <- e }))
	defer server.Close()
	w, err := sandbox.Start(t.Context(), sandbox.Options{Dir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = w.Close() }()
	maintainer := sandboxtest.Client{TB: t, API: w.GitHub, Repo: w.Repo, Token: w.MaintainerToken}
	maintainer.Want(http.StatusCreated, http.MethodPost, "hooks", sandboxtest.Object{
		"events": []string{"pull_request"}, "config": sandboxtest.Object{"url": server.URL, "secret": "s", "content_type": "json"},
	})
	maintainer.Commit("one", "One", map[string]string{"x": "x"})
	maintainer.Want(http.StatusOK, http.MethodPatch, fmt.Sprint("pulls/", maintainer.Open("one", true).Text("number")), sandboxtest.Object{"state": "closed"})
	sandboxtest.Eventually(t, "the close arrives", func() bool {
		return len(events) > 0 && <-events == Event{Name: "pull_request", Action: "closed", Repo: w.Repo, RepoID: 7001, PR: 1}
	})
}

func FuzzDelivery(f *testing.F) {
	f.Add(closed, "sha256=")
	f.Add("payload=%7B%7D", "")
	f.Fuzz(func(t *testing.T, body, signature string) {
		if status, events := deliver(t, "s", "POST", sign("s", body), body); (status == http.StatusNoContent) != (len(events) == 1) || status >= 500 {
			t.Errorf("signed: got %d, %+v", status, events)
		}
		if _, events := deliver(t, "s", "POST", signature, body); events != nil && !strings.EqualFold(signature, sign("s", body)) {
			t.Errorf("%q passed for the signature", signature)
		}
	})
}
