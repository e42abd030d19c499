package source

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/nightbump/nightbump/internal/files/input"
)

type folderWalk struct {
	root    string
	entered map[string]bool // by real path
	files   []File
}

// Walk lists the files below a folder. It follows links, and enters no folder twice.
func Walk(root string) ([]File, error) {
	w := folderWalk{root: root, entered: map[string]bool{}}
	err := w.enter(root, "")
	return w.files, err
}

// enter takes the real path of the folder above, to tell a link that leads back up.
func (w *folderWalk) enter(folder, above string) error {
	resolved, err := filepath.Abs(folder)
	if err == nil {
		resolved, err = filepath.EvalSymlinks(resolved)
	}
	const separator = string(filepath.Separator)
	if err != nil || w.entered[resolved] || above != "" && strings.HasPrefix(above, strings.TrimSuffix(resolved, separator)+separator) {
		return err
	}
	w.entered[resolved] = true
	entries, err := os.ReadDir(folder)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if isHidden(entry.Name()) {
			continue
		}
		if len(w.files) >= maxFiles || len(w.entered) > maxFiles {
			return fmt.Errorf("%s: %w: the limit is %d files", w.root, ErrTooLarge, maxFiles)
		}
		name := filepath.Join(folder, entry.Name())
		switch info, err := os.Stat(name); {
		case err != nil && entry.Type() == os.ModeSymlink:
			return input.At(name, 0, "is a link that leads nowhere; mend or remove it")
		case err != nil:
			return err
		case info.IsDir():
			if err := w.enter(name, resolved); err != nil {
				return err
			}
		case info.Mode().IsRegular():
			w.files = append(w.files, DiskFile(name))
		}
	}
	return nil
}

// DiskFile returns the file at a path.
func DiskFile(name string) File {
	return File{filepath.ToSlash(name), func() (io.ReadCloser, error) { return os.Open(name) }}
}
