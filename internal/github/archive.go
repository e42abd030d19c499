package github

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"crypto/sha1" //nolint:gosec // git names a blob by it
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"github.com/nightbump/nightbump/internal/files/treefs"
)

// remoteTree is a commit's files, as a treefs.Remote.
type remoteTree struct {
	fs.StatFS
	client *Client
	commit string
	blobs  []treefs.Blob
}

var _ treefs.Remote = (*remoteTree)(nil)

func (t *remoteTree) Blobs() []treefs.Blob { return t.blobs }

// ReadMany streams the commit's tarball, up to maxTarBytes of it.
func (t *remoteTree) ReadMany(ctx context.Context, blobs []treefs.Blob, visit func(treefs.Blob, []byte) bool) error {
	tarball, err := t.client.download(ctx, t.client.path("tarball/%s", t.commit))
	if IsGone(err) {
		return nil // each file can still be fetched alone
	} else if err != nil {
		return err
	}
	defer func() { _ = tarball.Body.Close() }()
	plain, err := gzip.NewReader(tarball.Body)
	if err != nil {
		return badReply("the archive of %s is no gzip file", t.commit)
	}
	limited := &io.LimitedReader{R: plain, N: maxTarBytes}
	err = readBlobs(tar.NewReader(limited), blobs, func(blob treefs.Blob, data []byte) {
		if visit(blob, data) {
			t.client.blobs.add(blob.SHA, data, cap(data))
		}
	})
	if err != nil && limited.N > 0 {
		return fmt.Errorf("reading the archive of %s: %w", t.commit, err)
	}
	return nil
}

// readBlobs visits the blobs that an archive holds as git does. A repository's
// .gitattributes can leave files out of it, or change their line ends.
func readBlobs(archive *tar.Reader, blobs []treefs.Blob, visit func(treefs.Blob, []byte)) error {
	wanted := make(map[string]treefs.Blob, len(blobs))
	for _, blob := range blobs {
		wanted[blob.Path] = blob
	}
	for len(wanted) > 0 {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		_, name, _ := strings.Cut(header.Name, "/") // below OWNER-NAME-SHA/
		blob, isWanted := wanted[name]
		delete(wanted, name)
		if !isWanted || header.Size != blob.Size {
			continue
		}
		data := make([]byte, blob.Size)
		if _, err := io.ReadFull(archive, data); err != nil {
			return err
		}
		if blobSHA(data) == blob.SHA {
			visit(blob, data)
		}
	}
	return nil
}

func blobSHA(data []byte) string {
	object := append(fmt.Appendf(nil, "blob %d\x00", len(data)), data...)
	return fmt.Sprintf("%x", sha1.Sum(object)) //nolint:gosec // git names a blob by it
}
