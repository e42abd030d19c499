package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
)

// userToken is a personal access token, which its file can replace while the agent runs.
type userToken struct {
	wire   *wire
	reread func() (string, error) // nil if the token has no file
	owner  int64                  // the account's ID; 0 until Connect has learned it

	mu      sync.Mutex
	current string
}

func wellFormed(token string) bool {
	return token != "" && !strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' })
}

// token is a tokenSource.
func (t *userToken) token(ctx context.Context, rejected string) (string, error) {
	t.mu.Lock()
	current := t.current
	t.mu.Unlock()
	if current != rejected || t.reread == nil {
		return current, nil
	}
	replacement, err := t.reread()
	if err != nil || replacement == current || !wellFormed(replacement) {
		return current, nil //nolint:nilerr // the 401 stands, and says more than a file caught half written
	}
	if err := t.checkOwner(ctx, replacement); err != nil {
		return "", err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.current = replacement
	return replacement, nil
}

// checkOwner refuses another account's token: the agent finds its pull requests and comments by their author.
func (t *userToken) checkOwner(ctx context.Context, token string) error {
	if t.owner == 0 {
		return nil
	}
	api := newAPI(t.wire.api, roundTripper(func(request *http.Request) (*http.Response, error) {
		return t.wire.send(request, token)
	}))
	user, err := checked(api.Users.Get(ctx, ""))
	if err != nil {
		// Not wrapped: its status must not read as the answer to the call that needed the token.
		return errors.New("cannot use the replaced token: " + err.Error())
	}
	if user.GetID() != t.owner {
		return fmt.Errorf("the replaced token is another account's (%s); put back one of the same account", user.GetLogin())
	}
	return nil
}
