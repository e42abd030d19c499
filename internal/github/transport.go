package github

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/time/rate"
)

const (
	requestTimeout = time.Minute
	// maxReplyBytes holds the base64 of the largest file that is ever parsed.
	maxReplyBytes   = 32 << 20
	cachedReplies   = 256
	maxCachedBytes  = 4 << 20
	secondaryPause  = time.Minute // what GitHub asks for when it names no time
	longestRateWait = 61 * time.Minute
)

// RateLimitError says that GitHub did nothing and wants no call before Until.
type RateLimitError struct{ Until time.Time }

func (e *RateLimitError) Error() string {
	return "GitHub's rate limit is spent until " + e.Until.UTC().Format(time.TimeOnly) + " UTC"
}

// transport sends the token to the API's host alone, paces writes, turns
// repeated reads into free conditional ones, and recognises rate limits,
// which go-github does only in part.
type transport struct {
	api     *url.URL
	token   string
	writes  *rate.Limiter
	replies *lru.Cache[string, reply]
	limited atomic.Pointer[RateLimitError]
}

type reply struct {
	header http.Header
	body   []byte
}

func newTransport(api *url.URL, token string, writeInterval time.Duration) *transport {
	replies, _ := lru.New[string, reply](cachedReplies) // fails only on a size below 1
	return &transport{api: api, token: token, writes: rate.NewLimiter(rate.Every(writeInterval), 1), replies: replies}
}

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Host != t.api.Host || request.URL.Scheme != t.api.Scheme {
		return nil, fmt.Errorf("refusing to follow GitHub's API to %s", request.URL.Host)
	}
	if limit := t.limited.Load(); limit != nil && time.Now().Before(limit.Until) {
		return nil, limit
	}
	// A cancel frees GPUs, so it does not queue behind other writes.
	if request.Method != http.MethodGet && !strings.HasSuffix(request.URL.Path, "/cancel") {
		if err := t.writes.Wait(request.Context()); err != nil {
			return nil, err
		}
	}
	ctx, cancel := context.WithTimeout(request.Context(), requestTimeout)
	defer cancel()
	request = request.Clone(ctx)
	request.Header.Set("Authorization", "Bearer "+t.token)
	key := request.Method + " " + request.URL.String()
	earlier, cached := t.replies.Get(key)
	if cached {
		request.Header.Set("If-None-Match", earlier.header.Get("ETag"))
	}

	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	body, err := readBody(response)
	if err != nil {
		return nil, err
	}
	if until, limited := rateLimit(response, body, time.Now()); limited {
		limit := &RateLimitError{Until: until}
		t.limited.Store(limit)
		return nil, limit
	}
	// Left in, these make go-github refuse later calls by rules of its own.
	maps.DeleteFunc(response.Header, func(name string, _ []string) bool { return strings.HasPrefix(name, "X-Ratelimit-") })

	switch {
	case cached && response.StatusCode == http.StatusNotModified:
		response.StatusCode, response.Header, body = http.StatusOK, earlier.header.Clone(), earlier.body
	case worthCaching(request, response) && len(body) <= maxCachedBytes:
		t.replies.Add(key, reply{header: response.Header.Clone(), body: body})
	}
	response.Body, response.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	return response, nil
}

// worthCaching leaves out blobs, which the client keeps by their SHA.
func worthCaching(request *http.Request, response *http.Response) bool {
	return request.Method == http.MethodGet && response.StatusCode == http.StatusOK &&
		response.Header.Get("ETag") != "" && !strings.Contains(request.URL.Path, "/git/blobs/")
}

func readBody(response *http.Response) ([]byte, error) {
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes+1))
	if len(body) > maxReplyBytes {
		return nil, fmt.Errorf("a reply from GitHub is larger than the limit of %d MiB", maxReplyBytes>>20)
	}
	return body, err
}

// rateLimit tells a primary or secondary limit from a refusal with the same status.
func rateLimit(response *http.Response, body []byte, now time.Time) (until time.Time, limited bool) {
	if response.StatusCode != http.StatusForbidden && response.StatusCode != http.StatusTooManyRequests {
		return time.Time{}, false
	}
	wait := secondaryPause
	seconds, retryErr := strconv.ParseInt(response.Header.Get("Retry-After"), 10, 32)
	reset, resetErr := strconv.ParseInt(response.Header.Get("X-Ratelimit-Reset"), 10, 64)
	switch {
	case retryErr == nil:
		wait = time.Duration(seconds) * time.Second
	case resetErr == nil && response.Header.Get("X-Ratelimit-Remaining") == "0":
		wait = time.Unix(reset, 0).Sub(now)
	case response.StatusCode == http.StatusForbidden && !bytes.Contains(body, []byte("rate limit")):
		return time.Time{}, false
	}
	return now.Add(min(max(wait, time.Second), longestRateWait)), true
}
