package github

import (
	"context"
	"errors"
	"io/fs"
	"net/http"
	"net/url"
	"time"
)

// Sources reads other repositories, and needs none of its own.
type Sources struct {
	clients []*Client // one for each place where the API may be
}

// NewSources returns Sources for the GitHub at an address, and sends nothing
// yet. Public repositories need no token.
func NewSources(address, token string) (*Sources, error) {
	bases, err := apiURLs(address)
	return &Sources{each(func(base *url.URL) *Client {
		c := newSourceReader(base, token, defaultTimeout)
		if token != "" {
			c.anonymous = newSourceReader(base, "", defaultTimeout)
		}
		return c
	})(bases)}, err
}

// newSourceReader returns a client that is good only for Source. It has rate limits of its own.
func newSourceReader(base *url.URL, token string, timeout time.Duration) *Client {
	c := &Client{wire: newWire(base, timeout)}
	c.api = newAPI(base, &transport{
		wire: c.wire, readOnly: true,
		token: func(context.Context, string) (string, error) { return token, nil },
	})
	return c
}

// Source is Client.Source.
func (s *Sources) Source(ctx context.Context, repoURL, rev string) (files fs.FS, err error) {
	for _, c := range s.clients {
		next, failure := c.Source(ctx, repoURL, rev)
		if failure == nil {
			return next, nil
		}
		// Where the API is not, all is missing; any other failure says more.
		if err == nil || isSite404(err) || errors.Is(err, fs.ErrNotExist) && !isSite404(failure) {
			err = failure
		}
	}
	return nil, err
}

// isSite404 reports whether a 404 came from something other than the API.
func isSite404(err error) bool {
	reply, bad := errors.AsType[*BadReplyError](err)
	return bad && reply.status == http.StatusNotFound
}
