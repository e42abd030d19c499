package web_test

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/nightbump/nightbump/internal/agent/health"
	"github.com/nightbump/nightbump/internal/web/api/apitest"
	"github.com/nightbump/nightbump/internal/web/browsertest"
)

func withProblems(s *apitest.State) {
	since := time.Now().Add(-7 * time.Minute)
	s.Health.Problems = []health.Problem{
		{Kind: health.Credential, Since: since, Detail: "GitHub rejects the credential (401)"},
		{Kind: health.DefaultBranch, Since: since, Detail: "configs/amd-master.yaml:3: <b>" + strings.Repeat("x", 120)},
	}
}

func TestProblemsAreOnEveryPageButTheSignIn(t *testing.T) {
	v := newVisitor(t, "")
	v.Edit(withProblems)
	texts := []string{"rejects the agent's credential", "7 min", "github.token-file", "amd-master.yaml:3: <b>x"}
	for _, path := range []string{"/", "/fleet", "/memory", "/activity", "/name"} {
		v.get(path).shows(http.StatusOK, texts...)
	}
	v.Edit(func(s *apitest.State) { s.Err = errors.New("no Temporal") })
	v.get("/").shows(http.StatusServiceUnavailable, texts...)

	stranger := newVisitor(t, token)
	stranger.Edit(withProblems)
	if page := stranger.get("/").shows(http.StatusUnauthorized); strings.Contains(page.html, "amd-master") {
		t.Error("the sign-in form shows a problem")
	}
}

func TestAnOpenPageShowsProblemsWhileTheFleetIsSilent(t *testing.T) {
	v, browser := newVisitor(t, ""), browsertest.Open(t)
	browser.Visit(v.url)
	v.Edit(func(s *apitest.State) {
		s.Err = errors.New("no Temporal")
		withProblems(s)
	})
	browser.AwaitText("#problem-default-branch", "amd-master.yaml:3:")
	v.Edit(func(s *apitest.State) { s.Err = nil })
	browser.Resize(380, 800)
	browser.Visit(v.url + "/activity?lang=zh")
	browser.AwaitText("#problem-credential", "凭据")
	if browsertest.Eval[bool](browser, "document.documentElement.scrollWidth > 380") {
		t.Error("the banners are wider than a phone")
	}
	v.Edit(func(s *apitest.State) { s.Health = health.Report{} })
	browser.Await(`!document.querySelector("#problems").checkVisibility()`)
}
