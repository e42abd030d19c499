package web

import (
	"net/http"
	"strings"
	"time"

	"github.com/nightbump/nightbump/internal/web/api"
)

// askToken shows the sign-in form in the place of the page that was asked for.
func (s *site) askToken(w http.ResponseWriter, r *http.Request, status int) {
	f := s.newFrame(w, r, "sign-in")
	switch {
	case status == http.StatusTooManyRequests:
		f.Content = f.Language.Say("sign-in.slow-down")
	case r.URL.Path == "/sign-in":
		f.Content = f.Language.Say("sign-in.wrong")
	}
	w.Header().Set("WWW-Authenticate", "Bearer")
	s.render(w, status, f)
}

func (s *site) signIn(w http.ResponseWriter, r *http.Request) {
	if !parseForm(w, r) {
		return
	}
	if s.Token != "" {
		if status := s.guard.try(r, s.guard.isToken(r.PostForm.Get("token"))); status != http.StatusOK {
			s.askToken(w, r, status)
			return
		}
		setCookie(w, r, sessionCookie, s.guard.session(time.Now().Add(sessionLife)), sessionLife)
	}
	if name := strings.TrimSpace(r.PostForm.Get("name")); api.CheckName(name) == nil {
		setCookie(w, r, nameCookie, name, preferenceLife)
	}
	http.Redirect(w, r, localPath(r.PostForm.Get("back")), http.StatusSeeOther) //nolint:gosec // localPath stays on this site
}

func signOut(w http.ResponseWriter, r *http.Request) {
	setCookie(w, r, sessionCookie, "", 0)
	http.Redirect(w, r, "/", http.StatusSeeOther)
}
