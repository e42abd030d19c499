// Package scheduler reads the status of InferenceX's GPU scheduler, so that
// bumps leave a busy cluster to people's jobs.
package scheduler

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/nightbump/nightbump/internal/network"
	"github.com/nightbump/nightbump/internal/target"
)

const (
	statusPath     = "/api/status/scheduler"
	requestTimeout = 20 * time.Second
	maxReplyBytes  = 8 << 20
)

// Client reads one scheduler's status. It is safe for concurrent use.
type Client struct {
	url, token string
	http       *http.Client
}

// New returns a client for the status route, or for the site that has it at its usual path.
func New(address, token string) *Client {
	if site, err := url.Parse(address); err == nil && strings.Trim(site.Path, "/") == "" {
		site.Path = statusPath
		address = site.String()
	}
	// The key is for this address alone.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	client := &http.Client{Transport: connections, Timeout: requestTimeout, CheckRedirect: stay}
	return &Client{url: address, token: token, http: client}
}

var connections = network.NewTransport(1)

// WithTimeout shortens the time that a request may take. Call it before the client is shared.
func (c *Client) WithTimeout(limit time.Duration) *Client {
	if limit > 0 {
		c.http.Timeout = min(limit, requestTimeout)
	}
	return c
}

// Status returns the clusters as they are now. Stale or inconsistent data is an error.
func (c *Client) Status(ctx context.Context, now time.Time) (target.Status, error) {
	data, err := c.fetch(ctx)
	if err != nil {
		return target.Status{}, err
	}
	return parse(data, now)
}

func (c *Client) fetch(ctx context.Context) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.url, nil)
	if err != nil {
		return nil, errors.New("the scheduler's address is not a URL; correct scheduler.url")
	}
	request.Header.Set("Accept", "application/json")
	request.Header.Set("User-Agent", "nightbump")
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, fmt.Errorf("cannot reach the scheduler at %s: %w", request.URL.Host, errors.Unwrap(err))
	}
	defer func() { _ = response.Body.Close() }()
	switch status := response.StatusCode; {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return nil, fmt.Errorf("the scheduler at %s refused the key; put a valid one in scheduler.token-file", request.URL.Host)
	case status == http.StatusNotFound || status/100 == 3:
		return nil, fmt.Errorf("the scheduler at %s answered %d; correct scheduler.url, which usually ends in %s", request.URL.Host, status, statusPath)
	case status != http.StatusOK:
		return nil, fmt.Errorf("the scheduler at %s answered %d", request.URL.Host, status)
	}
	data, err := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes+1))
	if len(data) > maxReplyBytes {
		return nil, fmt.Errorf("the scheduler's status is larger than the limit of %d MiB", maxReplyBytes>>20)
	}
	if err != nil {
		return nil, fmt.Errorf("the scheduler's status broke off: %w", err)
	}
	return data, nil
}
