package hub

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/golang-jwt/jwt/v4"
)

// AppID is the ID of the one App.
const AppID = 4201

const (
	installationID = 5201
	longestJWT     = 10 * time.Minute
)

// App is a GitHub App that is installed on the repository.
type App struct {
	slug      string
	key       *rsa.PublicKey
	tokenLife time.Duration
}

// NewApp registers an App, and returns it with its private key in PEM.
func NewApp(slug string, tokenLife time.Duration) (*App, []byte, error) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return nil, nil, err
	}
	private := pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})
	return &App{slug: slug, key: &key.PublicKey, tokenLife: tokenLife}, private, nil
}

// Login is the name under which the App's installation writes.
func (a *App) Login() string { return a.slug + "[bot]" }

func (h *Hub) appPermissions() any {
	if h.traps.BotPermissions != nil {
		return h.traps.BotPermissions
	}
	return object{"actions": "write", "checks": "read", "contents": "write", "issues": "write", "metadata": "read", "pull_requests": "write", "workflows": "write"}
}

// handleAsApp serves a route that takes the App's JWT, and no token.
func (h *Hub) handleAsApp(pattern string, next handler) {
	h.serve(pattern, func(c *call) []byte {
		if reason := h.App.refusal(c.token(), h.now()); reason != "" {
			return c.encode(nil, refuse(http.StatusUnauthorized, "%s", reason))
		}
		return c.encode(next(c))
	})
}

// refusal returns why a JWT is not this App's, or "".
func (a *App) refusal(token string, now time.Time) string {
	const undecodable = "A JSON web token could not be decoded"
	if a == nil {
		return undecodable
	}
	claims := jwt.MapClaims{}
	parser := jwt.NewParser(jwt.WithValidMethods([]string{"RS256"}), jwt.WithoutClaimsValidation())
	_, err := parser.ParseWithClaims(token, claims, func(*jwt.Token) (any, error) { return a.key, nil })
	switch {
	case err != nil, fmt.Sprint(claims["iss"]) != strconv.Itoa(AppID):
		return undecodable
	case !claims.VerifyIssuedAt(now.Unix(), true):
		return "'Issued at' claim ('iat') must be an Integer representing the time that the assertion was issued"
	case !claims.VerifyExpiresAt(now.Unix(), true):
		return "'Expiration time' claim ('exp') must be a numeric value representing the future time at which the assertion expires"
	case claims.VerifyExpiresAt(now.Add(longestJWT).Unix()+1, true):
		return "'Expiration time' claim ('exp') is too far in the future"
	}
	return ""
}

func (h *Hub) getApp(c *call) (any, error) {
	html := webOrigin + "/apps/" + h.App.slug
	return object{
		"id": AppID, "node_id": nodeID("A", AppID), "slug": h.App.slug, "name": h.App.slug, "description": "", "owner": c.organization(),
		"external_url": html, "html_url": html, "permissions": h.appPermissions(), "events": []string{},
		"created_at": c.stamp(h.created), "updated_at": c.stamp(h.created),
	}, nil
}

func (h *Hub) getInstallation(c *call) (any, error) {
	// The description asks for a user's fields and an enterprise's at once.
	account := with(c.organization(), object{"name": h.owner(), "slug": h.owner(), "created_at": c.stamp(h.created), "updated_at": c.stamp(h.created)})
	return object{
		"id": installationID, "app_id": AppID, "app_slug": h.App.slug, "account": account, "target_id": 100, "target_type": "Organization",
		"repository_selection": "selected", "single_file_name": nil, "permissions": h.appPermissions(), "events": []string{},
		"access_tokens_url": fmt.Sprintf("%s/app/installations/%d/access_tokens", c.origin, installationID),
		"repositories_url":  c.origin + "/installation/repositories",
		"html_url":          fmt.Sprintf("%s/organizations/%s/settings/installations/%d", webOrigin, h.owner(), installationID),
		"created_at":        c.stamp(h.created), "updated_at": c.stamp(h.created), "suspended_by": nil, "suspended_at": nil,
	}, nil
}

func (h *Hub) createToken(c *call) (any, error) {
	if c.number("id") != installationID {
		return nil, errNotFound
	}
	token, expiry := "ghs_"+rand.Text()+rand.Text(), time.Now().Add(h.App.tokenLife)
	h.tokens[token] = expiry
	return c.created(object{"token": token, "expires_at": c.stamp(expiry), "permissions": h.appPermissions(), "repository_selection": "selected"})
}
