package github

import (
	"context"
	"errors"
	"io/fs"
	"net/url"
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
		c := &Client{wire: newWire(base)}
		c.api = newAPI(base, &transport{
			wire: c.wire, readOnly: true,
			token: func(context.Context, string) (string, error) { return token, nil },
		})
		return c
	})(bases)}, err
}

// Source is Client.Source.
func (s *Sources) Source(ctx context.Context, repoURL, rev string) (files fs.FS, err error) {
	for _, c := range s.clients {
		next, failure := c.Source(ctx, repoURL, rev)
		if failure == nil {
			return next, nil
		}
		// Where the API is not, all is missing; any other failure says more.
		if err == nil || errors.Is(err, fs.ErrNotExist) {
			err = failure
		}
	}
	return nil, err
}
