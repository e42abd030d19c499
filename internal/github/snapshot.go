package github

import (
	"context"
	"encoding/base64"
	"fmt"
	"io/fs"
	"slices"

	"github.com/nightbump/nightbump/internal/files/input"
	"github.com/nightbump/nightbump/internal/files/treefs"
)

// bytesPerFile is about what a snapshot spends on a file, besides its path.
const bytesPerFile = 400

// Snapshot is the repository at one commit. It is shared, and never changes.
type Snapshot struct {
	Commit string
	// Files fetches each file when it is read.
	Files fs.FS

	tree    string
	entries map[string]entry
}

// entry is a file or a submodule.
type entry struct{ sha, mode, kind string }

// Tip returns the default branch as it is now.
func (c *Client) Tip(ctx context.Context) (*Snapshot, error) {
	sha, err := c.head(ctx, c.Identity().DefaultBranch)
	if err != nil {
		return nil, err
	}
	return c.Snapshot(ctx, sha)
}

// Snapshot lists the files of a commit.
func (c *Client) Snapshot(ctx context.Context, sha string) (*Snapshot, error) {
	return c.snapshots.load(ctx, sha, func() (*Snapshot, int, error) {
		owner, name := c.ownerAndName()
		commit, err := checked(c.api.Git.GetCommit(ctx, owner, name, sha))
		if err != nil {
			return nil, 0, err
		}
		tree, err := checked(c.api.Git.GetTree(ctx, owner, name, commit.GetTree().GetSHA(), true))
		if err != nil {
			return nil, 0, err
		}
		if tree.GetTruncated() {
			return nil, 0, input.Errorf("%s has more files than GitHub lists: 100,000, or 7 MB of their names and hashes", c.Identity().Name)
		}
		snapshot := &Snapshot{Commit: sha, tree: commit.GetTree().GetSHA(), entries: make(map[string]entry, len(tree.Entries))}
		var blobs []treefs.Blob
		bytes := 0
		for _, item := range tree.Entries {
			if item.GetType() == "blob" {
				blobs = append(blobs, treefs.Blob{Path: item.GetPath(), SHA: item.GetSHA(), Size: int64(item.GetSize())})
			}
			if item.GetType() != "tree" {
				snapshot.entries[item.GetPath()] = entry{item.GetSHA(), item.GetMode(), item.GetType()}
			}
			bytes += bytesPerFile + len(item.GetPath())
		}
		snapshot.Files = &remoteTree{StatFS: treefs.New(blobs, c.blob), client: c, commit: sha, blobs: blobs}
		return snapshot, bytes, nil
	})
}

// Differences returns the paths at which two snapshots differ in content or mode, sorted.
func (s *Snapshot) Differences(other *Snapshot) (paths []string) {
	for path, own := range s.entries {
		if own != other.entries[path] {
			paths = append(paths, path)
		}
	}
	for path := range other.entries {
		if _, shared := s.entries[path]; !shared {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}

// blob has no caller's context, as a snapshot outlives them all. Each request has its own time limit.
func (c *Client) blob(sha string) ([]byte, error) {
	ctx := context.Background()
	return c.blobs.load(ctx, sha, func() ([]byte, int, error) {
		owner, name := c.ownerAndName()
		blob, err := checked(c.api.Git.GetBlob(ctx, owner, name, sha))
		if err != nil {
			return nil, 0, err
		}
		data, err := base64.StdEncoding.DecodeString(blob.GetContent())
		if err != nil {
			return nil, 0, fmt.Errorf("blob %s: %w", sha, err)
		}
		if blob.Size == nil || len(data) != blob.GetSize() {
			return nil, 0, badReply("blob %s lacks its stated size", sha)
		}
		return data, cap(data), nil
	})
}
