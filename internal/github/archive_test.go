package github

import (
	"archive/tar"
	"bytes"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/nightbump/nightbump/internal/files/treefs"
)

func TestAnArchiveGivesOnlyFilesThatAreAsGitHasThem(t *testing.T) {
	const hello = "ce013625030ba8dba906f756967f9e9ca394464a" // git hash-object of "hello\n"
	var packed bytes.Buffer
	writer := tar.NewWriter(&packed)
	err := writer.AddFS(fstest.MapFS{
		"top/a/same": {Data: []byte("hello\n")}, "top/crlf": {Data: []byte("hello\r\n")},
		"top/substituted": {Data: []byte("HELLO\n")}, "top/unwanted": {Data: []byte("hello\n")},
	})
	if err != nil || writer.Close() != nil {
		t.Fatal(err)
	}
	var blobs []treefs.Blob
	for _, path := range []string{"a/same", "crlf", "substituted", "left-out"} {
		blobs = append(blobs, treefs.Blob{Path: path, SHA: hello, Size: 6})
	}
	var visited []string
	visit := func(blob treefs.Blob, _ []byte) { visited = append(visited, blob.Path) }
	err = readBlobs(tar.NewReader(bytes.NewReader(packed.Bytes())), blobs, visit)
	if err != nil || !slices.Equal(visited, []string{"a/same"}) {
		t.Errorf("visited %q, %v", visited, err)
	}
	if readBlobs(tar.NewReader(bytes.NewReader(packed.Bytes()[:700])), blobs, visit) == nil {
		t.Error("a cut archive passed")
	}
}
