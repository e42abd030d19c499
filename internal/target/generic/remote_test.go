package generic

import (
	"context"
	"fmt"
	"io/fs"
	"sync/atomic"
	"testing"

	"github.com/nightbump/nightbump/internal/config"
	"github.com/nightbump/nightbump/internal/files/treefs"
)

// countedRemote counts the requests that a tree would cost with no cache of blobs. A blob's SHA is its content.
type countedRemote struct {
	fs.FS
	blobs            []treefs.Blob
	reads, downloads atomic.Int32
}

func newCountedRemote(files tree) *countedRemote {
	r := &countedRemote{}
	for name, text := range files {
		r.blobs = append(r.blobs, treefs.Blob{Path: name, SHA: text, Size: int64(len(text))})
	}
	r.FS = treefs.New(r.blobs, func(sha string) ([]byte, error) {
		r.reads.Add(1)
		return []byte(sha), nil
	})
	return r
}

func (r *countedRemote) Blobs() []treefs.Blob { return r.blobs }

func (r *countedRemote) ReadMany(_ context.Context, blobs []treefs.Blob, visit func(treefs.Blob, []byte) bool) error {
	r.downloads.Add(1)
	for _, blob := range blobs {
		if blob.Path != "export-ignored.yaml" {
			visit(blob, []byte(blob.SHA))
		}
	}
	return nil
}

func TestALargeRepositoryCostsOneDownloadAndThenItsChanges(t *testing.T) {
	files := tree{"export-ignored.yaml": "image: " + oldImage}
	for i := range 3000 {
		files[fmt.Sprintf("app%d/pod.yaml", i)] = fmt.Sprintf("image: nginx:1.%d", i)
	}
	target := New(config.Default())
	load := func(pins int, downloads, mostReads int32) {
		t.Helper()
		remote := newCountedRemote(files)
		repo, err := target.Load(remote)
		if err != nil {
			t.Fatal(err)
		}
		if len(repo.Pins()) != pins || remote.downloads.Load() != downloads || remote.reads.Load() > mostReads {
			t.Errorf("%d pins, %d downloads, %d reads", len(repo.Pins()), remote.downloads.Load(), remote.reads.Load())
		}
	}
	load(1, 1, 2)
	files["app7/pod.yaml"] = "image: " + newImage
	load(2, 0, 3)
}
