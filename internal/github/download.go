package github

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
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
	return collect(pages(func(page gh.ListOptions) ([]*gh.Artifact, *gh.Response, error) {
		list, response, err := c.api.Actions.ListWorkflowRunArtifacts(ctx, c.owner, c.name, runID, &page)
		if err != nil {
			return nil, nil, err
		}
		return list.Artifacts, response, nil
	}), func(a *gh.Artifact) Artifact {
		return Artifact{ID: a.GetID(), Name: a.GetName(), Size: a.GetSizeInBytes(), Created: a.GetCreatedAt().Time, Expired: a.GetExpired()}
	})
}

// OpenArtifact streams an artifact's zip.
func (c *Client) OpenArtifact(ctx context.Context, id int64) (io.ReadCloser, error) {
	location, response, err := c.api.Actions.DownloadArtifact(ctx, c.owner, c.name, id, 0)
	return c.download(ctx, location, response, err)
}

// OpenJobLog streams a job's log.
func (c *Client) OpenJobLog(ctx context.Context, id int64) (io.ReadCloser, error) {
	location, response, err := c.api.Actions.GetWorkflowJobLogs(ctx, c.owner, c.name, id, 0)
	return c.download(ctx, location, response, err)
}

// download follows the API's redirect. The location is signed, and so a secret
// that no error may hold.
func (c *Client) download(ctx context.Context, location *url.URL, redirect *gh.Response, err error) (io.ReadCloser, error) {
	if err != nil {
		if redirect != nil && redirect.Response != nil && gone(redirect.StatusCode) {
			return nil, ErrGone
		}
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, location.String(), nil)
	if err != nil {
		return nil, fmt.Errorf("GitHub redirected to an unusable address at %s", location.Host)
	}
	response, err := c.storage.Do(request)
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
	return nil, fmt.Errorf("downloading from %s: %s", location.Host, response.Status)
}

func gone(status int) bool { return status == http.StatusNotFound || status == http.StatusGone }
