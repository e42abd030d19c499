// Package repotest holds small repositories in InferenceX's layouts, for tests.
package repotest

import (
	_ "embed"
	"io/fs"
	"maps"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/rogpeppe/go-internal/txtar"
)

var (
	//go:embed configs.txtar
	configs []byte
	//go:embed e2e.txtar
	e2e []byte
)

// Tree is a repository's files by path. Its methods return changed copies.
type Tree map[string]string

// Configs returns a repository in the configs/ layout.
func Configs() Tree { return parse(configs) }

// E2E returns a repository in the inferencex-e2e/ layout.
func E2E() Tree { return parse(e2e) }

func parse(archive []byte) Tree {
	tree := Tree{}
	for _, file := range txtar.Parse(archive).Files {
		tree[file.Name] = string(file.Data)
	}
	return tree
}

// FS returns the tree as a file system.
func (t Tree) FS() fs.FS {
	fsys := fstest.MapFS{}
	for path, text := range t {
		fsys[path] = &fstest.MapFile{Data: []byte(text)}
	}
	return fsys
}

// Set gives a file new text. Empty text removes it.
func (t Tree) Set(path, text string) Tree {
	t = maps.Clone(t)
	if t[path] = text; text == "" {
		delete(t, path)
	}
	return t
}

// Swap replaces the first occurrence of old in a file, which must hold it.
func (t Tree) Swap(tb testing.TB, path, old, text string) Tree {
	tb.Helper()
	if !strings.Contains(t[path], old) {
		tb.Fatalf("%s does not hold %q", path, old)
	}
	return t.Set(path, strings.Replace(t[path], old, text, 1))
}

// With replaces whole files.
func (t Tree) With(files map[string][]byte) Tree {
	for path, data := range files {
		t = t.Set(path, string(data))
	}
	return t
}

// Must unwraps a result, and ends the test on an error: Must(f())(t).
func Must[T any](value T, err error) func(testing.TB) T {
	return func(tb testing.TB) T {
		tb.Helper()
		if err != nil {
			tb.Fatal(err)
		}
		return value
	}
}
