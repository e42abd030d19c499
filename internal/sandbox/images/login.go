package images

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
)

const tokenPath = "/token"

// Login is the one account of a registry that hands out tokens, as Docker Hub does.
type Login struct {
	User, Password string
	Private        bool // anonymous clients get a token that opens nothing
}

// tokenService is a Login with the token that it hands out.
type tokenService struct {
	Login
	token string
}

// RequireTokens makes the registry ask for a token. A wrong login gets none, even for a public image.
func (r *Registry) RequireTokens(login Login) {
	r.tokens.Store(&tokenService{Login: login, token: rand.Text()})
}

// admit reports whether a request may go on to the registry, and otherwise answers it.
func (s *tokenService) admit(w http.ResponseWriter, request *http.Request) bool {
	if request.URL.Path == tokenPath {
		s.issue(w, request)
		return false
	}
	if request.Header.Get("Authorization") == "Bearer "+s.token {
		return true
	}
	w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer realm="http://%s%s",service="sandbox"`, request.Host, tokenPath))
	unauthorized(w, "authentication required")
	return false
}

func (s *tokenService) issue(w http.ResponseWriter, request *http.Request) {
	user, password, given := request.BasicAuth()
	if given && (user != s.User || password != s.Password) {
		unauthorized(w, "incorrect username or password")
		return
	}
	token := s.token
	if !given && s.Private {
		token = "anonymous"
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(map[string]string{"token": token}) // the client may have gone
}

func unauthorized(w http.ResponseWriter, message string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(http.StatusUnauthorized)
	_, _ = fmt.Fprintf(w, `{"errors":[{"code":"UNAUTHORIZED","message":%q}]}`, message) // the client may have gone
}
