package registry

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
)

// login is what Docker's credential store holds for a host.
type login struct {
	auth    authn.Authenticator
	problem error // the store could not be read, so the login is anonymous

	first    sync.Once   // the first use goes alone, as repeated bad logins lock an account
	rejected atomic.Bool // by the host, so the scan goes on anonymously
}

func (s *scan) login(host name.Registry) *login {
	return s.logins.must(host.Name(), func() *login {
		auth, err := s.storedLogin(host)
		if err != nil {
			// A broken credential helper should not hide public images.
			return &login{auth: authn.Anonymous, problem: err}
		}
		return &login{auth: auth}
	})
}

// storedLogin gives up on a credential helper that waits, as one behind a locked
// keyring does. The library cannot stop it, so no other is started until it ends.
func (s *scan) storedLogin(host name.Registry) (authn.Authenticator, error) {
	ctx, cancel := context.WithTimeoutCause(s.ctx, s.timeout, errors.New("its credential helper does not answer"))
	defer cancel()
	select {
	case s.helperTurn <- struct{}{}:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	var auth authn.Authenticator
	done := make(chan error, 1)
	go func() {
		defer func() { <-s.helperTurn }()
		var err error
		auth, err = authn.Resolve(ctx, authn.DefaultKeychain, host)
		done <- err
	}()
	select {
	case err := <-done:
		return auth, err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// authorise gets a transport with the login or, where that is refused, without: an
// expired login must not hide public images.
func (l *login) authorise(handshake func(authn.Authenticator) (http.RoundTripper, error)) (http.RoundTripper, error) {
	if l.auth == authn.Anonymous {
		return handshake(l.auth)
	}
	var authorised http.RoundTripper
	var err error
	tried := false
	try := func() {
		authorised, err = handshake(l.auth)
		tried = true
		if status(err) == http.StatusUnauthorized {
			l.rejected.Store(true)
		}
	}
	l.first.Do(try)
	if !tried && !l.rejected.Load() {
		try()
	}
	if !tried || status(err) == http.StatusUnauthorized || status(err) == http.StatusForbidden {
		return handshake(authn.Anonymous)
	}
	return authorised, err
}
