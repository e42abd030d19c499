package github

import (
	"archive/zip"
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
)

// maxArtifactBytes bounds a download, which is held in memory until it is proved whole.
const maxArtifactBytes = 512 << 20

// Artifact is a file that a run uploaded, in any of its attempts.
type Artifact struct {
	ID      int64
	Name    string
	Size    int64     `json:"size_in_bytes"`
	Digest  string    // "sha256:…"; empty for an upload before upload-artifact v4
	Created time.Time `json:"created_at"`
	Expired bool
}

// artifactPage is a page of a listing. go-github's own type lacks the digest.
type artifactPage struct {
	TotalCount *int `json:"total_count"`
	Artifacts  []Artifact
}

// Artifacts lists a run's artifacts.
func (c *Client) Artifacts(ctx context.Context, runID int64) ([]Artifact, error) {
	path := c.path("actions/runs/%d/artifacts", runID)
	return collect(pages(ctx, c, path, func(page artifactPage) []Artifact { return page.Artifacts }))
}

// OpenArtifact downloads a listed artifact, and holds it to its size and digest.
// Only one that has expired is ErrGone: any other failure is worth another try.
func (c *Client) OpenArtifact(ctx context.Context, artifact Artifact) (io.ReadCloser, error) {
	if artifact.Expired {
		return nil, ErrGone
	}
	response, err := c.download(ctx, c.path("actions/artifacts/%d/zip", artifact.ID))
	switch {
	case Status(err) == http.StatusGone:
		return nil, ErrGone
	case Status(err) == http.StatusNotFound, errors.Is(err, errNoBlob):
		return nil, badReply("the artifact %.100q is listed, but not found", artifact.Name)
	case err != nil:
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	data, err := io.ReadAll(io.LimitReader(response.Body, maxArtifactBytes+1))
	switch {
	case err != nil:
		return nil, badReply("the artifact %.100q broke off: %v", artifact.Name, err)
	case len(data) > maxArtifactBytes:
		return nil, fmt.Errorf("the artifact %.100q is over the limit of %d MiB", artifact.Name, maxArtifactBytes>>20)
	case !artifact.matches(data):
		return nil, badReply("the artifact %.100q lacks its listed size or digest", artifact.Name)
	}
	return io.NopCloser(bytes.NewReader(data)), nil
}

func (a Artifact) matches(data []byte) bool {
	sized := int64(len(data)) == a.Size
	if digest, listed := strings.CutPrefix(a.Digest, "sha256:"); listed {
		return sized && strings.EqualFold(digest, fmt.Sprintf("%x", sha256.Sum256(data)))
	}
	// An older upload is listed by the size of its files, and zipped as it is sent.
	_, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	return sized || err == nil
}
