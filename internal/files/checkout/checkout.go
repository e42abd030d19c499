// Package checkout reads and writes a local git work tree.
package checkout

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/nightbump/nightbump/internal/files/input"
)

// Dir is the root folder of a work tree.
type Dir string

// Open returns the work tree at a path, which may also be its inferencex-e2e
// folder: taken for the root, that would pass for the older layout.
func Open(path string) (Dir, error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return "", input.At(path, 0, "no such folder; --dir takes the root of a checkout")
	}
	root, err := filepath.Abs(path)
	if err == nil {
		root, err = filepath.EvalSymlinks(root)
	}
	if filepath.Base(root) == "inferencex-e2e" {
		root = filepath.Dir(root)
	}
	return Dir(root), err
}

// FS returns the files as they are on disk.
func (d Dir) FS() fs.FS { return os.DirFS(string(d)) }

// Lock makes other edits of the work tree wait until unlock is called. Where a
// folder cannot be locked, as on Windows, it does nothing.
func (d Dir) Lock(ctx context.Context) (unlock func(), err error) {
	lock := flock.New(string(d), flock.SetFlag(os.O_RDONLY))
	_, _ = lock.TryLockContext(ctx, 20*time.Millisecond)
	return func() { _ = lock.Close() }, ctx.Err()
}

// Replace gives existing files new contents: all of them, or none. Every file is
// written in full beside its target before the first is renamed into place.
func (d Dir) Replace(files map[string][]byte) error {
	var swaps []swap
	defer func() {
		for _, s := range swaps {
			_ = os.Remove(s.staged)
		}
	}()
	for _, name := range slices.Sorted(maps.Keys(files)) {
		s, err := d.prepare(name, files[name])
		if err != nil {
			return fmt.Errorf("nothing was changed: %w", err)
		}
		swaps = append(swaps, s)
	}
	return commit(swaps)
}

// swap is a file whose replacement is ready.
type swap struct {
	target, staged string
	old            []byte
}

func (d Dir) prepare(name string, data []byte) (s swap, err error) {
	// Renaming over a symbolic link would cut it.
	if s.target, err = filepath.EvalSymlinks(filepath.Join(string(d), filepath.FromSlash(name))); err != nil {
		return s, err
	}
	if inside, err := filepath.Rel(string(d), s.target); err != nil || !filepath.IsLocal(inside) {
		return s, input.At(name, 0, "is a link to a file outside the checkout")
	}
	if s.old, err = os.ReadFile(s.target); err != nil {
		return s, err
	}
	s.staged, err = stage(s.target, data)
	return s, err
}

// stage writes data to a new file beside target, with target's permissions.
func stage(target string, data []byte) (string, error) {
	info, err := os.Stat(target)
	if err != nil {
		return "", err
	}
	file, err := os.CreateTemp(filepath.Dir(target), ".nightbump-*")
	if err != nil {
		return "", err
	}
	_, err = file.Write(data)
	if err = errors.Join(err, file.Chmod(info.Mode().Perm()), file.Sync(), file.Close()); err != nil {
		_ = os.Remove(file.Name())
	}
	return file.Name(), err
}

// commit renames the staged files, and on a failure puts back those before it.
func commit(swaps []swap) error {
	for i, s := range swaps {
		failure := os.Rename(s.staged, s.target)
		if failure == nil {
			continue
		}
		for _, done := range swaps[:i] {
			staged, err := stage(done.target, done.old)
			if err == nil {
				err = os.Rename(staged, done.target)
			}
			if err != nil {
				failure = errors.Join(failure, fmt.Errorf("and %s could not be restored: %w", done.target, err))
			}
		}
		return failure
	}
	return nil
}
