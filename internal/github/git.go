package github

import (
	"context"
	"encoding/base64"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"slices"
	"time"

	gh "github.com/google/go-github/v62/github"

	"github.com/nightbump/nightbump/internal/input"
	"github.com/nightbump/nightbump/internal/treefs"
)

// Snapshot is the repository at one commit.
type Snapshot struct {
	Commit string
	// Files fetches each file when it is read, within the context that made the snapshot.
	Files fs.FS

	tree  string
	modes map[string]string
}

// Head returns the commit that a branch is at, or "" when there is no such branch.
func (c *Client) Head(ctx context.Context, branch string) (string, error) {
	ref, _, err := c.api.Git.GetRef(ctx, c.owner, c.name, "heads/"+branch)
	if Status(err) == http.StatusNotFound {
		return "", nil
	}
	return ref.GetObject().GetSHA(), err
}

// Tip returns the default branch as it is now.
func (c *Client) Tip(ctx context.Context) (*Snapshot, error) {
	ref, _, err := c.api.Git.GetRef(ctx, c.owner, c.name, "heads/"+c.DefaultBranch)
	if err != nil {
		return nil, err
	}
	return c.Snapshot(ctx, ref.GetObject().GetSHA())
}

// Snapshot lists the files of a commit.
func (c *Client) Snapshot(ctx context.Context, sha string) (*Snapshot, error) {
	commit, _, err := c.api.Git.GetCommit(ctx, c.owner, c.name, sha)
	if err != nil {
		return nil, err
	}
	tree, _, err := c.api.Git.GetTree(ctx, c.owner, c.name, commit.GetTree().GetSHA(), true)
	if err != nil {
		return nil, err
	}
	if tree.GetTruncated() {
		return nil, input.Errorf("%s has more files than the 100,000 that GitHub lists", c.Repo())
	}
	snapshot := &Snapshot{Commit: sha, tree: commit.GetTree().GetSHA(), modes: map[string]string{}}
	var blobs []treefs.Blob
	for _, entry := range tree.Entries {
		if entry.GetType() == "blob" {
			blobs = append(blobs, treefs.Blob{Path: entry.GetPath(), SHA: entry.GetSHA(), Size: int64(entry.GetSize())})
			snapshot.modes[entry.GetPath()] = entry.GetMode()
		}
	}
	snapshot.Files = treefs.New(blobs, func(sha string) ([]byte, error) { return c.blob(ctx, sha) })
	return snapshot, nil
}

func (c *Client) blob(ctx context.Context, sha string) ([]byte, error) {
	if data, ok := c.blobs.Get(sha); ok {
		return data, nil
	}
	blob, _, err := c.api.Git.GetBlob(ctx, c.owner, c.name, sha)
	if err != nil {
		return nil, err
	}
	data, err := base64.StdEncoding.DecodeString(blob.GetContent())
	if err != nil {
		return nil, fmt.Errorf("blob %s: %w", sha, err)
	}
	c.blobs.Add(sha, data)
	return data, nil
}

// NewCommit is everything that decides a commit's SHA, so writing it twice makes one commit.
type NewCommit struct {
	Over    *Snapshot // the tree that Files replace files in
	Files   map[string][]byte
	Parents []string
	Message string
	Author  string
	Date    time.Time
}

// Commit writes a commit that no branch holds yet.
func (c *Client) Commit(ctx context.Context, commit NewCommit) (string, error) {
	var entries []*gh.TreeEntry
	for _, path := range slices.Sorted(maps.Keys(commit.Files)) {
		mode, exists := commit.Over.modes[path]
		if !exists {
			mode = "100644"
		}
		// The files were parsed as UTF-8, so they travel inline, in one write.
		entries = append(entries, &gh.TreeEntry{Path: &path, Mode: &mode, Type: new("blob"), Content: new(string(commit.Files[path]))})
	}
	tree, _, err := c.api.Git.CreateTree(ctx, c.owner, c.name, commit.Over.tree, entries)
	if err != nil {
		return "", err
	}
	author := &gh.CommitAuthor{Name: &commit.Author, Email: &c.email, Date: &gh.Timestamp{Time: commit.Date.UTC().Truncate(time.Second)}}
	request := &gh.Commit{Message: &commit.Message, Tree: &gh.Tree{SHA: tree.SHA}, Author: author, Committer: author}
	for _, parent := range commit.Parents {
		request.Parents = append(request.Parents, &gh.Commit{SHA: &parent})
	}
	written, _, err := c.api.Git.CreateCommit(ctx, c.owner, c.name, request, nil)
	return written.GetSHA(), err
}

// CreateBranch starts a branch at a commit.
func (c *Client) CreateBranch(ctx context.Context, branch, sha string) error {
	_, _, err := c.api.Git.CreateRef(ctx, c.owner, c.name, reference(branch, sha))
	return err
}

// AdvanceBranch fast-forwards a branch. Nothing here can force a push.
func (c *Client) AdvanceBranch(ctx context.Context, branch, sha string) error {
	_, _, err := c.api.Git.UpdateRef(ctx, c.owner, c.name, reference(branch, sha), false)
	return err
}

// DeleteBranch deletes a branch.
func (c *Client) DeleteBranch(ctx context.Context, branch string) error {
	_, err := c.api.Git.DeleteRef(ctx, c.owner, c.name, "heads/"+branch)
	return err
}

func reference(branch, sha string) *gh.Reference {
	return &gh.Reference{Ref: new("refs/heads/" + branch), Object: &gh.GitObject{SHA: &sha}}
}
