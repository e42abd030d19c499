package treefs_test

import (
	"errors"
	"io/fs"
	"testing"
	"testing/fstest"

	"github.com/nightbump/nightbump/internal/files/treefs"
)

var blobs = []treefs.Blob{{Path: "a/b/c.yaml", SHA: "one", Size: 3}, {Path: "a/a.yaml", SHA: "three", Size: 5}, {Path: "../out", SHA: "x"}}

func TestIsAFileSystem(t *testing.T) {
	tree := treefs.New(blobs, func(sha string) ([]byte, error) { return []byte(sha), nil })
	if err := fstest.TestFS(tree, "a/b/c.yaml", "a/a.yaml"); err != nil {
		t.Error(err)
	}
}

func TestFetchesOnlyWhatIsRead(t *testing.T) {
	down := errors.New("down")
	tree := treefs.New(blobs, func(string) ([]byte, error) { return nil, down })
	if _, err := fs.Stat(tree, "a/a.yaml"); err != nil {
		t.Errorf("Stat: %v", err)
	}
	if _, err := fs.ReadFile(tree, "a/a.yaml"); !errors.Is(err, down) {
		t.Errorf("a failed fetch gave %v", err)
	}
}
