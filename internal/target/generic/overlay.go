package generic

import (
	"io/fs"
	"maps"

	"github.com/nightbump/nightbump/internal/files/treefs"
)

// overlay is a tree with the content of some files replaced.
type overlay struct {
	fs.FS
	replaced map[string][]byte
}

func (o overlay) with(files map[string][]byte) overlay {
	replaced := map[string][]byte{}
	maps.Copy(replaced, o.replaced)
	maps.Copy(replaced, files)
	return overlay{o.FS, replaced}
}

func (o overlay) Open(name string) (fs.File, error) {
	if data, found := o.replaced[name]; found {
		return oneFile(name, data).Open(name)
	}
	return o.FS.Open(name)
}

// Stat spares a remote tree the fetch that Open would cost.
func (o overlay) Stat(name string) (fs.FileInfo, error) {
	if data, found := o.replaced[name]; found {
		return fs.Stat(oneFile(name, data), name)
	}
	return fs.Stat(o.FS, name)
}

func oneFile(name string, data []byte) fs.FS {
	blobs := []treefs.Blob{{Path: name, Size: int64(len(data))}}
	return treefs.New(blobs, func(string) ([]byte, error) { return data, nil })
}
