package github

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"
)

func TestRateLimitsAreToldFromRefusals(t *testing.T) {
	now := time.Unix(1000, 0)
	for name, test := range map[string]struct {
		status int
		header http.Header
		body   string
		want   time.Duration
	}{
		"primary":             {403, http.Header{"X-Ratelimit-Remaining": {"0"}, "X-Ratelimit-Reset": {"1300"}}, "", 5 * time.Minute},
		"secondary":           {429, http.Header{"Retry-After": {"7"}, "X-Ratelimit-Remaining": {"0"}, "X-Ratelimit-Reset": {"1300"}}, "", 7 * time.Second},
		"told only by body":   {403, http.Header{"X-Ratelimit-Remaining": {"9"}, "X-Ratelimit-Reset": {"4000"}}, "a secondary rate limit", time.Minute},
		"by GitHub's clock":   {403, http.Header{"X-Ratelimit-Remaining": {"0"}, "X-Ratelimit-Reset": {"1300"}, "Date": {"Thu, 01 Jan 1970 00:20:00 GMT"}}, "", 100 * time.Second},
		"bare 429":            {429, nil, "", time.Minute},
		"reset in the past":   {403, http.Header{"X-Ratelimit-Remaining": {"0"}, "X-Ratelimit-Reset": {"1"}}, "", time.Second},
		"missing permission":  {403, nil, "Resource not accessible", 0},
		"spammed":             {422, nil, `{"errors": [{"code": "abuse"}]}`, time.Minute},
		"too quick":           {403, nil, "was submitted too quickly", time.Minute},
		"invalid":             {422, nil, `{"errors": [{"code": "invalid"}]}`, 0},
		"quoted in a comment": {200, nil, "was submitted too quickly", 0},
		"last good call":      {200, http.Header{"X-Ratelimit-Remaining": {"0"}, "X-Ratelimit-Reset": {"1300"}}, "", 0},
	} {
		if wait, _ := rateLimit(&http.Response{StatusCode: test.status, Header: test.header}, []byte(test.body), false, now); wait != test.want {
			t.Errorf("%s: limited for %s, want %s", name, wait, test.want)
		}
	}
}

func TestNoCallIsMadeWhileLimited(t *testing.T) {
	var calls atomic.Int32
	client := connect(t, map[string]http.HandlerFunc{"pulls/1": func(w http.ResponseWriter, _ *http.Request) {
		calls.Add(1)
		w.WriteHeader(http.StatusTooManyRequests)
	}})
	for range 2 {
		_, err := client.Pull(t.Context(), 1)
		if _, limited := errors.AsType[*RateLimitError](err); !limited || calls.Load() != 1 {
			t.Fatalf("got %v after %d calls", err, calls.Load())
		}
	}
}

func TestRepeatedSecondaryLimitsBackOff(t *testing.T) {
	request := func(method, path string) *http.Request {
		return httptest.NewRequestWithContext(t.Context(), method, path, nil)
	}
	write, get, cancel := request("POST", "/comments"), request("GET", "/pulls"), request("POST", "/runs/1/cancel")
	var l limits
	now := time.Unix(1000, 0)
	// send returns the wait that a reply causes, to a request sent a while ago.
	send := func(r *http.Request, status int, ago time.Duration) time.Duration {
		limit, limited := errors.AsType[*RateLimitError](l.observe(r, &http.Response{StatusCode: status}, nil, now.Add(-ago), now))
		if !limited {
			return 0
		}
		return limit.Until.Sub(now)
	}
	for _, minutes := range []time.Duration{1, 2, 4, 8, 16, 16} {
		want := minutes * time.Minute
		if got, together := send(write, 429, 0), send(write, 429, time.Second); got != want || together != want {
			t.Fatalf("waits %s, and %s for a request in flight with it; want %s", got, together, want)
		}
		if l.hold(get, now.Add(want-time.Second)) == nil || l.hold(cancel, now) == nil || l.hold(cancel, now.Add(time.Minute)) != nil {
			t.Fatalf("at %s: a cancel must wait as long as GitHub asks, and all else for the back-off", want)
		}
		now = now.Add(want)
		send(get, 200, 0) // proves nothing about writes
	}
	send(write, 201, 0)
	if got := send(write, 429, 0); got != time.Minute {
		t.Errorf("after a good write the wait is %s", got)
	}
}
