package github

import (
	"bytes"
	"context"
	"crypto/rsa"
	"errors"
	"net/http"
	"net/url"
	"time"

	"github.com/bradleyfalzon/ghinstallation/v2"
	"github.com/golang-jwt/jwt/v4"
	gh "github.com/google/go-github/v62/github"

	"github.com/nightbump/nightbump/internal/files/input"
)

// app is a GitHub App, which buys hour-long tokens with its key. Its requests
// have a wire of their own: they are neither paced nor part of the quota.
type app struct {
	api          *gh.Client
	clock        *monitor
	id           int64
	installation int64

	keyLock chan struct{} // guards the rest; unlike a mutex, waiting for it ends with the context
	current string
	renewAt time.Time
}

func newApp(own *wire, id int64, pem []byte) (*app, error) {
	key, err := jwt.ParseRSAPrivateKeyFromPEM(plainPEM(pem))
	if err != nil {
		return nil, input.Errorf("github.app-key-file holds no RSA private key without a passphrase; generate one on the App's settings page and use the .pem file as it is")
	}
	signer := jwtSigner{key: key, clock: &own.monitor}
	signing, err := ghinstallation.NewAppsTransportWithOptions(own, id, ghinstallation.WithSigner(signer))
	if err != nil {
		return nil, err
	}
	return &app{api: newAPI(own.api, signing), clock: &own.monitor, id: id, keyLock: make(chan struct{}, 1)}, nil
}

// jwtSigner dates the App's JWT by GitHub's clock, which allows it ten minutes.
type jwtSigner struct {
	key   *rsa.PrivateKey
	clock *monitor
}

func (s jwtSigner) Sign(claims jwt.Claims) (string, error) {
	if dated, ok := claims.(*jwt.RegisteredClaims); ok {
		skew := s.clock.clockSkew()
		dated.IssuedAt = jwt.NewNumericDate(dated.IssuedAt.Add(skew))
		dated.ExpiresAt = jwt.NewNumericDate(dated.ExpiresAt.Add(skew))
	}
	return jwt.NewWithClaims(jwt.SigningMethodRS256, claims).SignedString(s.key)
}

// plainPEM undoes what editors and secret stores do to a key: a byte order
// mark, quotes, indentation and escaped line ends.
func plainPEM(key []byte) []byte {
	key = bytes.Trim(key, "\uFEFF\"' \t\r\n")
	key = bytes.ReplaceAll(bytes.ReplaceAll(key, []byte(`\r`), nil), []byte(`\n`), []byte("\n"))
	var plain []byte
	for line := range bytes.FieldsFuncSeq(key, func(r rune) bool { return r == '\n' || r == '\r' }) {
		plain = append(append(plain, bytes.TrimSpace(line)...), '\n')
	}
	return plain
}

// identifyApp finds the App's installation on the repository, and its bot user.
func (c *Client) identifyApp(ctx context.Context, a *app) (*gh.User, error) {
	self, _, err := a.api.Apps.Get(ctx, "")
	if Status(err) == http.StatusUnauthorized && a.clock.clockSkew() != 0 {
		self, _, err = a.api.Apps.Get(ctx, "") // the refusal has told the time
	}
	if Status(err) == http.StatusForbidden {
		return nil, forbidden("the App", err)
	}
	if Status(err) == http.StatusUnauthorized {
		return nil, input.Errorf("%s rejected the key of App %d; check that github.app-id is the App's ID, that the key is one of its own, and that this machine's clock is right", a.api.BaseURL.Host, a.id)
	} else if err != nil || self.GetSlug() == "" {
		return nil, explainFirstCall(err)
	}
	var installation struct {
		ID          int64
		Permissions map[string]string
		SuspendedAt *time.Time `json:"suspended_at"`
	}
	request, err := a.api.NewRequest(http.MethodGet, c.path("installation"), nil)
	if err == nil {
		_, err = a.api.Do(ctx, request, &installation)
	}
	switch {
	case Status(err) == http.StatusForbidden:
		return nil, forbidden("the App", err)
	case Status(err) == http.StatusNotFound:
		return nil, refusedAtStartUp("the App %s is not installed on %s; check the repository's name, and install the App on it from the App's settings page", self.GetSlug(), c.Repo())
	case err != nil:
		return nil, unreachable(err)
	case installation.SuspendedAt != nil:
		return nil, input.Errorf("the App %s is suspended on %s; unsuspend it in the owner's settings", self.GetSlug(), c.Repo())
	}
	a.installation = installation.ID
	c.Access = Access{App: true, Permissions: installation.Permissions}
	user, err := checked(c.api.Users.Get(ctx, url.PathEscape(self.GetSlug()+"[bot]")))
	if err != nil {
		return nil, unreachable(err)
	}
	return user, nil
}

// token is the App's tokenSource.
func (a *app) token(ctx context.Context, rejected string) (string, error) {
	select {
	case a.keyLock <- struct{}{}:
		defer func() { <-a.keyLock }()
	case <-ctx.Done():
		return "", ctx.Err()
	}
	usable := a.current != "" && a.current != rejected
	if usable && time.Now().Before(a.renewAt) {
		return a.current, nil
	}
	bought, _, err := a.api.Apps.CreateInstallationToken(ctx, a.installation, &gh.InstallationTokenOptions{})
	if err == nil && bought.GetToken() == "" {
		err = errors.New("GitHub sent none")
	}
	switch _, limited := errors.AsType[*RateLimitError](err); {
	case err == nil:
		life := time.Until(bought.GetExpiresAt().Time) - a.clock.clockSkew()
		// The floor keeps a missing expiry from buying a token for each call.
		a.current, a.renewAt = bought.GetToken(), time.Now().Add(max(life*9/10, time.Minute))
	case usable:
		// It is renewed early, so it may well outlast the trouble.
		a.renewAt = time.Now().Add(time.Minute)
	case limited:
		return "", err
	default:
		// Not wrapped: a 404 here must not read as the answer to the call that needed the token.
		return "", errors.New("cannot get a token for the GitHub App: " + err.Error())
	}
	return a.current, nil
}
