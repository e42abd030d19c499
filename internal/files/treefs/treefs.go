// Package treefs presents a git tree as an fs.FS whose files are fetched only
// when they are read, so one reader serves a work tree, a revision and GitHub.
package treefs

import (
	"bytes"
	"context"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"
)

// Blob is one file of a tree.
type Blob struct {
	Path string
	SHA  string
	Size int64
}

// Remote is a tree whose every file costs a request, and that can also bring many in one.
type Remote interface {
	fs.FS
	// Blobs returns the tree's files.
	Blobs() []Blob
	// ReadMany calls visit for as many of some blobs as one download brings, which
	// may be none. Those for which visit returns true are kept for later reads.
	ReadMany(ctx context.Context, blobs []Blob, visit func(Blob, []byte) (keep bool)) error
}

// New returns the tree that holds blobs. Opening a file calls read with its SHA.
func New(blobs []Blob, read func(sha string) ([]byte, error)) fs.StatFS {
	t := &tree{read: read, nodes: map[string]*node{".": {Blob: Blob{Path: "."}, dir: true}}}
	for _, blob := range blobs {
		if fs.ValidPath(blob.Path) {
			t.add(&node{Blob: blob})
		}
	}
	for _, n := range t.nodes {
		slices.SortFunc(n.children, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	}
	return t
}

type tree struct {
	read  func(sha string) ([]byte, error)
	nodes map[string]*node
}

func (t *tree) add(n *node) {
	if t.nodes[n.Path] != nil {
		return
	}
	t.nodes[n.Path] = n
	parent := path.Dir(n.Path)
	t.add(&node{Blob: Blob{Path: parent}, dir: true})
	t.nodes[parent].children = append(t.nodes[parent].children, fs.FileInfoToDirEntry(n))
}

// Stat answers from the listing, without a fetch.
func (t *tree) Stat(name string) (fs.FileInfo, error) {
	if n := t.nodes[name]; n != nil {
		return n, nil
	}
	return nil, &fs.PathError{Op: "stat", Path: name, Err: fs.ErrNotExist}
}

func (t *tree) Open(name string) (fs.File, error) {
	n := t.nodes[name]
	if n == nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
	}
	if n.dir {
		return &directory{handle: handle{n}, rest: slices.Clone(n.children)}, nil
	}
	data, err := t.read(n.SHA)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	return file{handle: handle{n}, Reader: bytes.NewReader(data)}, nil
}

// node is a file or a folder, and its own fs.FileInfo.
type node struct {
	Blob
	dir      bool
	children []fs.DirEntry
}

func (n *node) Name() string       { return path.Base(n.Path) }
func (n *node) Size() int64        { return n.Blob.Size }
func (n *node) ModTime() time.Time { return time.Time{} }
func (n *node) IsDir() bool        { return n.dir }
func (n *node) Sys() any           { return nil }

func (n *node) Mode() fs.FileMode {
	if n.dir {
		return fs.ModeDir | 0o555
	}
	return 0o444
}

type handle struct{ node *node }

func (h handle) Stat() (fs.FileInfo, error) { return h.node, nil }
func (h handle) Close() error               { return nil }

type file struct {
	handle
	*bytes.Reader
}

type directory struct {
	handle
	rest []fs.DirEntry
}

func (d *directory) Read([]byte) (int, error) {
	return 0, &fs.PathError{Op: "read", Path: d.node.Path, Err: fs.ErrInvalid}
}

func (d *directory) ReadDir(count int) ([]fs.DirEntry, error) {
	if count > 0 && len(d.rest) == 0 {
		return nil, io.EOF
	}
	if count <= 0 || count > len(d.rest) {
		count = len(d.rest)
	}
	entries := d.rest[:count:count]
	d.rest = d.rest[count:]
	return entries, nil
}
