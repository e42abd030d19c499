package github

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"net/url"
	"time"

	"github.com/bradleyfalzon/ghinstallation/v2"
	gh "github.com/google/go-github/v62/github"

	"github.com/nightbump/nightbump/internal/files/input"
)

// app is a GitHub App, which buys hour-long tokens with its key. Its requests
// have a wire of their own: they are neither paced nor part of the quota.
type app struct {
	api          *gh.Client
	id           int64
	installation int64

	keyLock chan struct{} // guards the rest; unlike a mutex, waiting for it ends with the context
	current string
	renewAt time.Time
}

func newApp(base *url.URL, id int64, key []byte) (*app, error) {
	signer, err := ghinstallation.NewAppsTransport(newWire(base), id, plainPEM(key))
	if err != nil {
		return nil, input.Errorf("github.app-key-file holds no RSA private key without a passphrase; generate one on the App's settings page and use the .pem file as it is")
	}
	return &app{api: newAPI(base, signer), id: id, keyLock: make(chan struct{}, 1)}, nil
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
	case Status(err) == http.StatusNotFound:
		return nil, input.Errorf("the App %s is not installed on %s; check the repository's name, and install the App on it from the App's settings page", self.GetSlug(), c.Repo())
	case err != nil:
		return nil, unreachable(err)
	case installation.SuspendedAt != nil:
		return nil, input.Errorf("the App %s is suspended on %s; unsuspend it in the owner's settings", self.GetSlug(), c.Repo())
	}
	a.installation = installation.ID
	c.Access = Access{App: true, Permissions: installation.Permissions}
	user, _, err := c.api.Users.Get(ctx, url.PathEscape(self.GetSlug()+"[bot]"))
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
		// The floor keeps a clock that is ahead from buying a token for each call.
		a.current, a.renewAt = bought.GetToken(), time.Now().Add(max(time.Until(bought.GetExpiresAt().Time)*9/10, time.Minute))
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
