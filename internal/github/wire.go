package github

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/nightbump/nightbump/internal/network"
)

const (
	defaultTimeout = time.Minute
	// maxReplyBytes holds the base64 of the largest file that is ever parsed.
	maxReplyBytes = 32 << 20
	// maxInFlight is far below the 100 that GitHub allows, to bound the memory of replies.
	maxInFlight  = 12
	maxRedirects = 5
)

// connections carries every request. A Location that cannot be parsed is refused
// here, as net/http would quote it in its error, signature and all.
var connections = func() roundTripper {
	pool := network.NewTransport(maxInFlight)
	return func(request *http.Request) (*http.Response, error) {
		response, err := pool.RoundTrip(request)
		if err != nil {
			return nil, err
		}
		if _, err := url.Parse(response.Header.Get("Location")); err != nil {
			_ = response.Body.Close()
			return nil, errors.New("redirected to an unusable address")
		}
		return response, nil
	}
}()

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

// wire sends one credential's requests, to the API's host alone and each once:
// a write that failed may still have happened. It recognises rate limits,
// which go-github does only in part.
type wire struct {
	api     *url.URL
	slots   chan struct{}
	timeout time.Duration
	limits  limits
	monitor monitor
}

func newWire(api *url.URL, timeout time.Duration) *wire {
	return &wire{api: api, slots: make(chan struct{}, maxInFlight), timeout: cmp.Or(timeout, defaultTimeout)}
}

func (w *wire) RoundTrip(request *http.Request) (*http.Response, error) {
	if !sameOrigin(request.URL, w.api) {
		return nil, fmt.Errorf("refusing to send GitHub's credentials to %s", request.URL.Host)
	}
	if !isCancel(request) {
		select {
		case w.slots <- struct{}{}:
			defer func() { <-w.slots }()
		case <-request.Context().Done():
			return nil, request.Context().Err()
		}
	}
	sent := time.Now()
	if err := w.limits.hold(request, sent); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(request.Context(), w.timeout)
	defer cancel()
	response, err := connections(request.WithContext(ctx))
	if err != nil {
		return nil, err
	}
	arrived := time.Now()
	body, err := readBody(response)
	if err != nil {
		return nil, err
	}
	if err := w.limits.observe(request, response, body, sent, time.Now()); err != nil {
		return nil, err
	}
	if err := checkBody(response.StatusCode, body); err != nil {
		return nil, err
	}
	w.monitor.observe(response, arrived)
	// Left in, these make go-github refuse later calls by rules of its own.
	maps.DeleteFunc(response.Header, func(name string, _ []string) bool { return strings.HasPrefix(name, "X-Ratelimit-") })
	if token, sent := strings.CutPrefix(request.Header.Get("Authorization"), "Bearer "); sent && response.StatusCode >= http.StatusMultipleChoices {
		// A refusal becomes an error's text, and a proxy may quote the request in it.
		body = bytes.ReplaceAll(body, []byte(token), []byte("***"))
	}
	response.Body, response.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	return response, nil
}

func readBody(response *http.Response) ([]byte, error) {
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes+1))
	if len(body) > maxReplyBytes {
		return nil, fmt.Errorf("a reply from GitHub is larger than the limit of %d MiB", maxReplyBytes>>20)
	}
	if err != nil {
		return nil, badReply("it broke off: %v", err)
	}
	return body, nil
}

func sameOrigin(a, b *url.URL) bool { return a.Scheme == b.Scheme && strings.EqualFold(a.Host, b.Host) }

// followMoves follows a renamed repository. Any other redirect is returned as
// it is: a 302 leads to a signed download, and a write must not become a read.
func followMoves(next *http.Request, via []*http.Request) error {
	if len(via) > maxRedirects || next.Response.StatusCode == http.StatusFound ||
		next.Method != via[0].Method || !sameOrigin(next.URL, via[0].URL) {
		return http.ErrUseLastResponse
	}
	return nil
}
