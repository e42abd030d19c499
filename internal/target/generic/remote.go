package generic

import (
	"context"
	"io/fs"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/nightbump/nightbump/internal/files/treefs"
	"github.com/nightbump/nightbump/internal/target/generic/scan"
)

const (
	// maxRemembered is as many files as GitHub lists of one commit.
	maxRemembered = 100_000
	// maxSingleReads is how many unseen files are fetched one by one. More come in one download.
	maxSingleReads = 50
	parallelReads  = 8
)

// candidates returns the files of a remote tree that a scan must read, and nil,
// meaning all, for any other tree. It looks at a file's content once, so a later
// commit costs only the files that have changed.
func (t *Target) candidates(ctx context.Context, files fs.FS) ([]string, error) {
	remote, isRemote := files.(treefs.Remote)
	if !isRemote {
		return nil, nil
	}
	namesEngine, err := scan.NewFilter(t.repositories())
	if err != nil {
		return nil, err
	}
	blobs := slices.DeleteFunc(slices.Clone(remote.Blobs()), func(b treefs.Blob) bool { return !scan.MayPin(b.Path) })
	if unseen := t.unseen(blobs); len(unseen) > maxSingleReads {
		err := remote.ReadMany(ctx, unseen, func(blob treefs.Blob, data []byte) (keep bool) {
			mentions := namesEngine(data)
			t.mentions.Add(blob.SHA, mentions)
			return mentions || scan.MayBeDependency(blob.Path)
		})
		if err != nil {
			return nil, err
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelReads)
	for _, blob := range t.unseen(blobs) {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			data, err := fs.ReadFile(remote, blob.Path)
			if err == nil {
				t.mentions.Add(blob.SHA, namesEngine(data))
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	names := []string{}
	for _, blob := range blobs {
		if mentions, seen := t.mentions.Get(blob.SHA); mentions || !seen {
			names = append(names, blob.Path)
		}
	}
	return names, nil
}

// unseen returns the blobs whose content is not known, apart from those that a scan would refuse for their size.
func (t *Target) unseen(blobs []treefs.Blob) []treefs.Blob {
	return slices.DeleteFunc(slices.Clone(blobs), func(b treefs.Blob) bool {
		return b.Size > scan.MaxFileBytes || t.mentions.Contains(b.SHA)
	})
}
