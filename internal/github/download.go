package github

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	gh "github.com/google/go-github/v62/github"
)

// ErrGone says that GitHub no longer has an artifact or a log, or never had.
var ErrGone = errors.New("GitHub does not have it")

// Artifact is a file that a run uploaded, in any of its attempts.
type Artifact struct {
	ID      int64
	Name    string
	Size    int64
	Created time.Time
	Expired bool
}

// Artifacts lists a run's artifacts.
func (c *Client) Artifacts(ctx context.Context, runID int64) ([]Artifact, error) {
	return collect(pages(ctx, c, c.path("actions/runs/%d/artifacts", runID), func(page gh.ArtifactList) []Artifact {
		return each(func(a *gh.Artifact) Artifact {
			return Artifact{ID: a.GetID(), Name: a.GetName(), Size: a.GetSizeInBytes(), Created: a.GetCreatedAt().Time, Expired: a.GetExpired()}
		})(page.Artifacts)
	}))
}

// OpenArtifact streams an artifact's zip.
func (c *Client) OpenArtifact(ctx context.Context, id int64) (io.ReadCloser, error) {
	return c.download(ctx, c.path("actions/artifacts/%d/zip", id))
}

// OpenJobLog streams a job's log.
func (c *Client) OpenJobLog(ctx context.Context, id int64) (io.ReadCloser, error) {
	return c.download(ctx, c.path("actions/jobs/%d/logs", id))
}

// storage fetches what the API redirects to, without the token.
var storage = &http.Client{Transport: network, CheckRedirect: func(next *http.Request, via []*http.Request) error {
	if len(via) > maxRedirects {
		return http.ErrUseLastResponse
	}
	next.Header.Del("Referer") // it would hand the signature to the next host
	return nil
}}

// download follows the API's redirect. The location is signed, and so a secret
// that no error may hold.
func (c *Client) download(ctx context.Context, path string) (io.ReadCloser, error) {
	err := c.call(ctx, http.MethodGet, path, nil, nil)
	redirect, _ := errors.AsType[*gh.ErrorResponse](err)
	switch status := Status(err); {
	case err == nil:
		return nil, fmt.Errorf("GitHub did not redirect %s to a download", path)
	case gone(status):
		return nil, ErrGone
	case status != http.StatusFound && status != http.StatusTemporaryRedirect:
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
	response, err := storage.Do(request)
	if err != nil {
		return nil, fmt.Errorf("downloading from %s: %w", location.Host, errors.Unwrap(err))
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	_ = response.Body.Close()
	if gone(response.StatusCode) {
		return nil, ErrGone
	}
	return nil, fmt.Errorf("downloading from %s: status %d", location.Host, response.StatusCode)
}

func gone(status int) bool { return status == http.StatusNotFound || status == http.StatusGone }
