package github

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	gh "github.com/google/go-github/v62/github"

	"github.com/nightbump/nightbump/internal/network"
)

// ErrGone says that GitHub no longer has an artifact or a log, or never had.
var ErrGone = errors.New("GitHub does not have it")

// errNoBlob is the storage host's own word that it has no such file.
var errNoBlob = errors.New("BlobNotFound")

// OpenJobLog streams a job's log.
func (c *Client) OpenJobLog(ctx context.Context, id int64) (io.ReadCloser, error) {
	log, err := c.download(ctx, c.path("actions/jobs/%d/logs", id))
	if IsGone(err) || errors.Is(err, errNoBlob) { // some cancelled jobs never get a log
		return nil, ErrGone
	}
	if err != nil {
		return nil, err
	}
	if kind := log.Header.Get("Content-Type"); strings.Contains(kind, "html") || strings.Contains(kind, "json") {
		_ = log.Body.Close()
		return nil, badReply("the log of job %d came as %.40q", id, kind)
	}
	return log.Body, nil
}

// download follows the API's redirect to storage. The location is signed, and
// so a secret that no error may hold.
func (c *Client) download(ctx context.Context, path string) (*http.Response, error) {
	err := c.call(ctx, http.MethodGet, path, nil, nil)
	if err == nil {
		return nil, badReply("%s did not redirect to a download", path)
	}
	redirect, _ := errors.AsType[*gh.ErrorResponse](err)
	if status := Status(err); status != http.StatusFound && status != http.StatusTemporaryRedirect {
		return nil, err
	}
	location, err := redirect.Response.Location()
	if err != nil {
		return nil, fmt.Errorf("GitHub redirected %s to no address", path)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, location.String(), nil)
	if err != nil {
		return nil, fmt.Errorf("GitHub redirected to an unusable address at %s", location.Host)
	}
	// The storage host gets no token.
	storage := http.Client{Transport: network.IdleLimit{Next: connections, Limit: c.wire.timeout}, CheckRedirect: dropReferer}
	response, err := storage.Do(request)
	if err != nil {
		return nil, fmt.Errorf("downloading from %s: %w", location.Host, errors.Unwrap(err))
	}
	if response.StatusCode == http.StatusOK {
		return response, nil
	}
	defer func() { _ = response.Body.Close() }()
	words, _ := io.ReadAll(io.LimitReader(response.Body, 1<<10))
	if response.StatusCode == http.StatusNotFound && bytes.Contains(words, []byte(errNoBlob.Error())) {
		return nil, fmt.Errorf("downloading from %s: %w", location.Host, errNoBlob)
	}
	return nil, badReply("status %d from %s", response.StatusCode, location.Host)
}

// dropReferer keeps a link's signature from the next host.
func dropReferer(next *http.Request, via []*http.Request) error {
	if len(via) > maxRedirects {
		return http.ErrUseLastResponse
	}
	next.Header.Del("Referer")
	return nil
}
