package github

import (
	"context"
	"errors"
	"net/http"
	"time"

	"golang.org/x/time/rate"
)

// ErrReadOnly is the answer of a read-only client to every write.
var ErrReadOnly = errors.New("nothing is written to GitHub in a dry run")

// tokenSource returns the token to send: another than rejected, if it can.
type tokenSource func(ctx context.Context, rejected string) (string, error)

// transport paces writes and adds the token.
type transport struct {
	wire     *wire
	token    tokenSource
	writes   *rate.Limiter
	readOnly bool
}

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	if err := t.admit(request); err != nil {
		return nil, err
	}
	token, err := t.tokenFor(request.Context(), "")
	if err != nil {
		return nil, err
	}
	response, err := t.wire.send(request, token)
	if err != nil || response.StatusCode != http.StatusUnauthorized {
		return response, err
	}
	// A 401 has done nothing, so this is the one case in which a write is sent again.
	renewed, err := t.tokenFor(request.Context(), token)
	if err == nil && renewed == token {
		return response, nil
	}
	_ = response.Body.Close()
	if err != nil {
		return nil, err
	}
	return t.wire.send(request, renewed)
}

// tokenFor notes a token that cannot be had as a rejection of the credential.
func (t *transport) tokenFor(ctx context.Context, rejected string) (string, error) {
	token, err := t.token(ctx, rejected)
	_, limited := errors.AsType[*RateLimitError](err)
	if err != nil && !limited && ctx.Err() == nil {
		t.wire.monitor.reject(err.Error())
	}
	return token, err
}

func (t *transport) admit(request *http.Request) error {
	switch {
	case request.Method == http.MethodGet:
		return nil
	case t.readOnly:
		return ErrReadOnly
	case isCancel(request):
		// It frees GPUs, so it does not queue behind other writes.
		return nil
	}
	// What cannot be sent anyway takes no place in the queue.
	if err := t.wire.limits.hold(request, time.Now()); err != nil {
		return err
	}
	return t.writes.Wait(request.Context())
}

// send sends a copy of a request with a token, if there is one.
func (w *wire) send(request *http.Request, token string) (_ *http.Response, err error) {
	request = request.Clone(request.Context())
	if request.GetBody != nil {
		if request.Body, err = request.GetBody(); err != nil {
			return nil, err
		}
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	return w.RoundTrip(request)
}
