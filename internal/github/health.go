package github

import (
	"net/http"
	"sync"
	"time"
)

const (
	ssoHeader = "X-GitHub-SSO"
	// leastSkew is the least difference between the clocks that Date, in whole seconds, can show.
	leastSkew = 3 * time.Second
)

// Health is how GitHub has lately treated the credential. Its times are by this machine's clock.
type Health struct {
	LastAnswer  time.Time // of the last request that succeeded
	AuthError   string    // the last rejection of the credential, which holds no secret
	AuthErrorAt time.Time
}

// Rejected reports whether nothing has succeeded since the credential was last rejected.
func (h Health) Rejected() bool { return h.AuthErrorAt.After(h.LastAnswer) }

// monitor is what the replies have shown of the credential and of GitHub's clock.
type monitor struct {
	mu     sync.Mutex
	health Health
	skew   time.Duration
}

// observe takes in a reply whose headers came at a time.
func (m *monitor) observe(response *http.Response, at time.Time) {
	status := response.StatusCode
	sso := status == http.StatusForbidden && response.Header.Get(ssoHeader) != ""
	switch {
	case status == http.StatusUnauthorized:
		m.reject("GitHub rejects the credential (401)")
	case sso:
		m.reject("the token is not authorised for the organisation's single sign-on (403)")
	case status >= http.StatusBadRequest:
		return // a proxy may have written it, by its own clock
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if status < http.StatusBadRequest {
		m.health.LastAnswer = time.Now()
	}
	if date, err := http.ParseTime(response.Header.Get("Date")); err == nil {
		m.skew = date.Sub(at)
	}
}

func (m *monitor) reject(reason string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.health.AuthError, m.health.AuthErrorAt = reason, time.Now()
}

func (m *monitor) clockSkew() time.Duration {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.skew.Abs() < leastSkew {
		return 0
	}
	return m.skew
}

// Health returns how GitHub has lately treated the credential. It sends nothing.
func (c *Client) Health() Health {
	m := &c.wire.monitor
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.health
}

// ClockSkew returns how far GitHub's clock is ahead of this machine's, or 0 if they agree.
func (c *Client) ClockSkew() time.Duration { return c.wire.monitor.clockSkew() }

// Now returns the time by GitHub's clock, for comparing with the times that it states.
func (c *Client) Now() time.Time { return time.Now().Add(c.ClockSkew()) }

// onEitherClock returns a bound for a search that holds whether since is by this machine's clock or by GitHub's.
func (c *Client) onEitherClock(since time.Time) time.Time {
	if since.IsZero() {
		return since
	}
	return since.Add(min(c.ClockSkew(), 0))
}
