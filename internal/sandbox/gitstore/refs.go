package gitstore

import (
	"errors"
	"io/fs"
	"os"
	"strings"
)

// Refs returns every ref's SHA by its full name. It reads git's files itself,
// so that it is cheap enough to call on each request.
func (s *Store) Refs() (map[string]string, error) {
	refs, root := map[string]string{}, os.DirFS(s.dir)
	// Loose refs come first: git packs a ref before it deletes the file.
	err := fs.WalkDir(root, "refs", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || strings.HasSuffix(name, ".lock") {
			return unlessGone(err)
		}
		data, err := fs.ReadFile(root, name)
		if sha := strings.TrimSpace(string(data)); objectName.MatchString(sha) {
			refs[name] = sha
		}
		return unlessGone(err)
	})
	if err != nil {
		return nil, err
	}
	packed, err := fs.ReadFile(root, "packed-refs")
	for line := range strings.Lines(string(packed)) {
		sha, name, _ := strings.Cut(strings.TrimSpace(line), " ")
		if objectName.MatchString(sha) && refs[name] == "" {
			refs[name] = sha
		}
	}
	return refs, unlessGone(err)
}

func unlessGone(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// MoveRef moves a ref, provided that it is at from. An empty from creates the
// ref, and an empty to deletes it.
func (s *Store) MoveRef(name, from, to string) error {
	args := []string{"update-ref", "--", name, to, from}
	if to == "" {
		args = []string{"update-ref", "-d", "--", name, from}
	}
	_, err := s.git(nil, args...)
	return err
}
