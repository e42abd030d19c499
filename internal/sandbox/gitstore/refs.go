package gitstore

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

// PullRefs starts the names of the refs that only the store's owner moves.
const PullRefs = "refs/pull/"

// refsCache is the refs as last read. Git moves a ref by a rename, which changes its folder's time.
type refsCache struct {
	sync.Mutex
	refs  map[string]string
	times map[string]time.Time // by path; zero for what is absent
}

// Refs returns the SHA of every ref but the PullRefs, by its full name. It
// reads git's files itself, so that it is cheap enough to call on each request.
func (s *Store) Refs() (map[string]string, error) {
	cache := &s.refs
	cache.Lock()
	defer cache.Unlock()
	fresh := cache.times != nil
	for name, changed := range cache.times {
		fresh = fresh && s.changed(name).Equal(changed)
	}
	if fresh {
		return maps.Clone(cache.refs), nil
	}
	start, times := time.Now(), map[string]time.Time{"packed-refs": s.changed("packed-refs")}
	refs, err := s.readRefs(func(folder string) { times[folder] = s.changed(folder) })
	cache.refs, cache.times = refs, times
	for _, changed := range times {
		if err != nil || !settled(changed, start) {
			cache.times = nil
		}
	}
	return maps.Clone(refs), err
}

func (s *Store) changed(name string) time.Time {
	info, err := os.Stat(filepath.Join(s.dir, name))
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// settled reports whether a change after now would get another time. A file
// system's clock ticks every few milliseconds, or every second or two.
func settled(changed, now time.Time) bool {
	if changed.Nanosecond() == 0 {
		return now.Sub(changed) > 2*time.Second
	}
	return now.Sub(changed) > 20*time.Millisecond
}

func (s *Store) readRefs(beforeListing func(folder string)) (map[string]string, error) {
	refs, root := map[string]string{}, os.DirFS(s.dir)
	// Loose refs come first: git packs a ref before it deletes the file.
	err := fs.WalkDir(root, "refs", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil, strings.HasSuffix(name, ".lock"):
			return unlessGone(err)
		case name+"/" == PullRefs:
			return fs.SkipDir
		case entry.IsDir():
			beforeListing(name)
			return nil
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
		if objectName.MatchString(sha) && refs[name] == "" && !strings.HasPrefix(name, PullRefs) {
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
