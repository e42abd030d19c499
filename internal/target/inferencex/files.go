package inferencex

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"strings"
	"sync"

	"gopkg.in/yaml.v3"

	"github.com/nightbump/nightbump/internal/files/input"
	"github.com/nightbump/nightbump/internal/files/treefs"
	"github.com/nightbump/nightbump/internal/files/yamledit"
)

// file is the content of one file, parsed at most once and only when asked.
type file struct {
	data  []byte
	parse func() (*yaml.Node, error)
	plain func() (object, error) // a mapping's values, which callers share and must not change
}

func newFile(path string, data []byte) *file {
	parse := sync.OnceValues(func() (*yaml.Node, error) {
		if strings.Contains(path, "benchmarks/") {
			// Real recipes repeat engine flags. Only the way to an image must be unambiguous.
			return yamledit.ParseLastWins(path, data, "base", "model", "identity", "container", "image")
		}
		return input.ParseYAML(path, data)
	})
	plain := sync.OnceValues(func() (object, error) {
		root, err := parse()
		document, _ := plainValue(root).(object)
		return document, err
	})
	return &file{data, parse, plain}
}

// tree is a file system under some replaced files. Reading may cost a network
// request, so trees derived from one another share what they have read.
type tree struct {
	base     fs.FS
	replaced map[string]*file
	slots    *sync.Map // path to *slot
}

type slot struct {
	sync.Mutex
	file *file // nil until a read succeeds, so a failed one can be tried again
	edit *file // the latest replacement: Apply parses what its caller will load next
}

// lock returns a path's slot, locked.
func (t tree) lock(path string) *slot {
	stored, _ := t.slots.LoadOrStore(path, &slot{})
	s := stored.(*slot)
	s.Lock()
	return s
}

func (t tree) with(files map[string][]byte) tree {
	replaced := make(map[string]*file, len(t.replaced)+len(files))
	maps.Copy(replaced, t.replaced)
	for path, data := range files {
		s := t.lock(path)
		if s.edit == nil || !bytes.Equal(s.edit.data, data) {
			s.edit = newFile(path, bytes.Clone(data))
		}
		replaced[path] = s.edit
		s.Unlock()
	}
	return tree{t.base, replaced, t.slots}
}

func (t tree) read(path string) (*file, error) {
	if f := t.replaced[path]; f != nil {
		return f, nil
	}
	s := t.lock(path)
	defer s.Unlock()
	if s.file != nil {
		return s.file, nil
	}
	switch info, err := fs.Stat(t.base, path); {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, input.At(path, 0, "is not a regular file")
	case info.Size() > input.MaxYAMLBytes:
		return nil, input.At(path, 0, "is larger than the limit of %d MiB", input.MaxYAMLBytes>>20)
	}
	data, err := fs.ReadFile(t.base, path)
	if err != nil {
		return nil, err
	}
	s.file = newFile(path, data)
	return s.file, nil
}

func (t tree) yaml(path string) (*yaml.Node, error) {
	f, err := t.read(path)
	if err != nil {
		return nil, err
	}
	return f.parse()
}

func (t tree) exists(path string) bool {
	_, err := t.Stat(path)
	return err == nil
}

// Stat implements fs.StatFS.
func (t tree) Stat(path string) (fs.FileInfo, error) { return fs.Stat(t.holder(path), path) }

// Open implements fs.FS. A folder lists what the base holds.
func (t tree) Open(path string) (fs.File, error) { return t.holder(path).Open(path) }

// ReadFile implements fs.ReadFileFS.
func (t tree) ReadFile(path string) ([]byte, error) {
	f, err := t.read(path)
	if err != nil {
		return nil, err
	}
	return bytes.Clone(f.data), nil
}

func (t tree) holder(path string) fs.FS {
	f := t.replaced[path]
	if f == nil {
		return t.base
	}
	blob := treefs.Blob{Path: path, Size: int64(len(f.data))}
	return treefs.New([]treefs.Blob{blob}, func(string) ([]byte, error) { return f.data, nil })
}

func absent(err error) bool { return errors.Is(err, fs.ErrNotExist) }
