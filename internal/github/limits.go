package github

import (
	"bytes"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
)

const (
	secondaryPause  = time.Minute // what GitHub asks for when it names no time
	longestBackOff  = 16 * time.Minute
	longestRateWait = 61 * time.Minute
)

// RateLimitError says that GitHub did nothing and wants no call before Until.
type RateLimitError struct{ Until time.Time }

func (e *RateLimitError) Error() string {
	return "GitHub's rate limit is spent until " + e.Until.UTC().Format(time.TimeOnly) + " UTC"
}

// limits is what GitHub has said about one credential's rate limits.
type limits struct {
	mu               sync.Mutex
	retryAt          time.Time // GitHub wants no call before this
	backoffUntil     time.Time // nor do we, but for cancels
	secondaryAt      time.Time // when the last secondary limit came
	secondaryCount   int       // secondary limits in a row
	secondaryMethod  string
	remaining, limit int
	counted          uint64
}

// hold returns the error with which a request is kept from being sent, or nil.
func (l *limits) hold(request *http.Request, now time.Time) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if until := l.until(request); now.Before(until) {
		return &RateLimitError{Until: until}
	}
	return nil
}

func (l *limits) until(request *http.Request) time.Time {
	if isCancel(request) {
		return l.retryAt
	}
	return later(l.retryAt, l.backoffUntil)
}

// observe takes in the reply to a request, and returns an error if it is a rate limit.
func (l *limits) observe(request *http.Request, response *http.Response, body []byte, sent, now time.Time) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if response.StatusCode != http.StatusNotModified {
		l.counted++
	}
	remaining, remainingErr := strconv.Atoi(response.Header.Get("X-Ratelimit-Remaining"))
	limit, limitErr := strconv.Atoi(response.Header.Get("X-Ratelimit-Limit"))
	if remainingErr == nil && limitErr == nil && !isGraphQL(request) {
		l.remaining, l.limit = remaining, limit
	}
	// Requests that were in flight together meet one limit, not several.
	fresh := sent.After(l.secondaryAt)
	wait, primary := rateLimit(response, body, isGraphQL(request), now)
	switch {
	case wait == 0:
		// Reads go on working under the limit on writes, and say nothing about it.
		if fresh && (request.Method == http.MethodGet) == (l.secondaryMethod == http.MethodGet) {
			l.secondaryCount = 0
		}
		return nil
	case primary && isGraphQL(request):
		// GraphQL has a quota of its own.
		return &RateLimitError{Until: now.Add(wait)}
	case !primary && fresh:
		l.backoffUntil = now.Add(min(wait<<min(l.secondaryCount, 10), longestBackOff))
		l.secondaryCount, l.secondaryAt, l.secondaryMethod = l.secondaryCount+1, now, request.Method
	}
	l.retryAt = later(l.retryAt, now.Add(wait))
	return &RateLimitError{Until: l.until(request)}
}

// rateLimit tells a rate limit from a refusal with the same status. It returns
// how long GitHub wants us to wait, or 0.
func rateLimit(response *http.Response, body []byte, graphQL bool, now time.Time) (wait time.Duration, primary bool) {
	forbidden := response.StatusCode == http.StatusForbidden
	spammed := saysSpammed(response.StatusCode, body, graphQL)
	limited := spammed || response.StatusCode == http.StatusTooManyRequests || graphQL && graphRateLimited(body)
	if !forbidden && !limited {
		return 0, false
	}
	wait = secondaryPause
	text := bytes.ToLower(body)
	seconds, retryErr := strconv.ParseInt(response.Header.Get("Retry-After"), 10, 32)
	reset, resetErr := strconv.ParseInt(response.Header.Get("X-Ratelimit-Reset"), 10, 64)
	switch {
	case retryErr == nil:
		wait = time.Duration(seconds) * time.Second
	case resetErr == nil && response.Header.Get("X-Ratelimit-Remaining") == "0":
		// The reset is by GitHub's clock.
		if date, err := http.ParseTime(response.Header.Get("Date")); err == nil {
			now = date
		}
		wait, primary = time.Unix(reset, 0).Sub(now), true
	case !limited && !bytes.Contains(text, []byte("rate limit")) && !bytes.Contains(text, []byte("abuse detection")):
		return 0, false
	}
	return min(max(wait, time.Second), longestRateWait), primary
}

// spamWords are how GitHub refuses a write that came too soon after others.
var spamWords = regexp.MustCompile(`"code"\s*:\s*"abuse"|submitted too quickly`)

// saysSpammed finds a secondary limit that is worded as a failed validation.
func saysSpammed(status int, body []byte, graphQL bool) bool {
	refused := status == http.StatusForbidden || status == http.StatusUnprocessableEntity
	return (refused || graphQL) && spamWords.Match(body)
}

func isCancel(request *http.Request) bool {
	return request.Method == http.MethodPost &&
		(strings.HasSuffix(request.URL.Path, "/cancel") || strings.HasSuffix(request.URL.Path, "/force-cancel"))
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// Quota returns the hourly quota as last seen, and how many replies have counted against it.
func (c *Client) Quota() (remaining, limit int, counted uint64) {
	l := &c.wire.limits
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.remaining, l.limit, l.counted
}
