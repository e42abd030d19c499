package registry

import (
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
)

const maxCacheEntries = 10_000

// cache keeps documents in files named by their digest. Each is checked against
// its name when read, so a torn write or a damaged file is only a miss, and
// writers need no lock. For the same reason its failures are not reported.
type cache struct {
	dir   string
	grown atomic.Bool // since it was last trimmed
}

func digestOf(document []byte) string {
	return fmt.Sprintf("sha256:%x", sha256.Sum256(document))
}

func (c *cache) path(digest string) string {
	return filepath.Join(c.dir, strings.Replace(digest, ":", "-", 1))
}

func (c *cache) read(digest string) ([]byte, bool) {
	if c.dir == "" || !validDigest(digest) {
		return nil, false
	}
	file, err := os.Open(c.path(digest))
	if err != nil {
		return nil, false
	}
	document, err := io.ReadAll(io.LimitReader(file, maxBodyBytes))
	_ = file.Close()
	if err != nil || digestOf(document) != digest {
		_ = os.Remove(c.path(digest))
		return nil, false
	}
	return document, true
}

func (c *cache) write(document []byte) {
	if c.dir == "" {
		return
	}
	path := c.path(digestOf(document))
	if os.WriteFile(path, document, 0o600) != nil && os.MkdirAll(c.dir, 0o700) == nil {
		_ = os.WriteFile(path, document, 0o600)
	}
	c.grown.Store(true)
}

// trim removes the oldest entries beyond limit, and nothing that is not an entry.
func (c *cache) trim(limit int) {
	if !c.grown.Swap(false) {
		return
	}
	files, _ := os.ReadDir(c.dir)
	if len(files) <= limit {
		return
	}
	var entries []fs.FileInfo
	for _, file := range files {
		if info, err := file.Info(); err == nil && validDigest(strings.Replace(file.Name(), "-", ":", 1)) {
			entries = append(entries, info)
		}
	}
	slices.SortFunc(entries, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, entry := range entries[min(limit, len(entries)):] {
		_ = os.Remove(filepath.Join(c.dir, entry.Name()))
	}
}
