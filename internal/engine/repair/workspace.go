package repair

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/nightbump/nightbump/internal/files/input"
)

// maxEntries bounds the walk of what a command leaves behind.
const maxEntries = 10_000

// workspace is a temporary folder with a command's copy of some files, and its home.
type workspace struct {
	dir   string
	given map[string][]byte
}

func (w workspace) work() string { return filepath.Join(w.dir, "work") }
func (w workspace) home() string { return filepath.Join(w.dir, "home") }

func newWorkspace(files map[string][]byte) (workspace, error) {
	dir, err := os.MkdirTemp("", "nightbump-repair-")
	if err != nil {
		return workspace{}, err
	}
	w := workspace{dir, files}
	if err = w.fill(); err != nil {
		w.remove()
	}
	return w, err
}

func (w workspace) fill() error {
	for path, data := range w.given {
		local, err := filepath.Localize(path)
		if err != nil {
			return err
		}
		local = filepath.Join(w.work(), local)
		if err := errors.Join(os.MkdirAll(filepath.Dir(local), 0o700), os.WriteFile(local, data, 0o600)); err != nil {
			return err
		}
	}
	return os.Mkdir(w.home(), 0o700)
}

func (w workspace) remove() {
	if os.RemoveAll(w.dir) == nil {
		return
	}
	// Package caches make their folders read-only.
	_ = filepath.WalkDir(w.dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) //nolint:gosec // a folder
		}
		return nil
	})
	_ = os.RemoveAll(w.dir)
}

// changes returns the given files that now differ, and all else that was done
// to the copy. It follows no link and reads no new file.
func (w workspace) changes() (files map[string][]byte, violations []violation) {
	files = map[string][]byte{}
	missing, seen := maps.Clone(w.given), 0
	err := filepath.WalkDir(w.work(), func(local string, entry fs.DirEntry, err error) error {
		if seen++; err == nil && seen > maxEntries {
			err = errors.New("it holds too many files")
		}
		if err != nil || entry.IsDir() {
			return err
		}
		path, err := filepath.Rel(w.work(), local)
		path = filepath.ToSlash(path)
		before, given := w.given[path]
		if delete(missing, path); !given || !entry.Type().IsRegular() {
			violations = append(violations, violation{File: printable(path, maxDetailRunes), Rule: ruleFileKind})
			return err
		}
		after, err := input.ReadFile(local, maxFileBytes) // enough of an oversized one for the guard to refuse it
		if !bytes.Equal(before, after) {
			files[path] = after
		}
		return err
	})
	if err != nil {
		return nil, append(violations, violation{File: "the copy", Rule: ruleUnreadable, Detail: printable(err.Error(), maxDetailRunes)})
	}
	for _, path := range slices.Sorted(maps.Keys(missing)) {
		violations = append(violations, violation{File: path, Rule: ruleFileKind})
	}
	return files, violations
}
