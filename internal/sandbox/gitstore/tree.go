package gitstore

import (
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/nightbump/nightbump/internal/treefs"
)

// The modes of a tree's entries.
const (
	ModeFile       = "100644"
	ModeExecutable = "100755"
	ModeSymlink    = "120000"
	ModeTree       = "040000"
)

// Entry is a file or folder of a tree.
type Entry struct {
	Path string
	Mode string
	Kind string
	SHA  string
	Size int64
}

// Entries lists a tree, or a commit's tree, at every depth and in git's order.
func (s *Store) Entries(sha string) ([]Entry, error) {
	out, err := s.ask("ls-tree", "-r", "-t", "-l", "-z", sha)
	if err != nil {
		return nil, err
	}
	var entries []Entry
	for record := range strings.SplitSeq(string(out), "\x00") {
		header, name, _ := strings.Cut(record, "\t")
		if fields := strings.Fields(header); len(fields) == 4 {
			size, _ := strconv.ParseInt(fields[3], 10, 64) // a folder's is "-"
			entries = append(entries, Entry{Path: name, Mode: fields[0], Kind: fields[1], SHA: fields[2], Size: size})
		}
	}
	return entries, nil
}

// Files returns the entries of a tree that are not folders, by path.
func (s *Store) Files(sha string) (map[string]Entry, error) {
	entries, err := s.Entries(sha)
	files := make(map[string]Entry, len(entries))
	for _, entry := range entries {
		if entry.Mode != ModeTree {
			files[entry.Path] = entry
		}
	}
	return files, err
}

// FS returns the files of a tree or commit.
func (s *Store) FS(sha string) (fs.FS, error) {
	entries, err := s.Entries(sha)
	var blobs []treefs.Blob
	for _, entry := range entries {
		if entry.Kind == "blob" {
			blobs = append(blobs, treefs.Blob{Path: entry.Path, SHA: entry.SHA, Size: entry.Size})
		}
	}
	return treefs.New(blobs, s.Blob), err
}

// WriteTree stores the tree that holds exactly files and returns its SHA.
func (s *Store) WriteTree(files map[string]Entry) (string, error) {
	scratch, err := os.MkdirTemp(s.dir, "index")
	if err != nil {
		return "", err
	}
	defer discard(scratch)

	var list bytes.Buffer
	for _, name := range slices.Sorted(maps.Keys(files)) {
		fmt.Fprintf(&list, "%s %s\t%s\x00", files[name].Mode, files[name].SHA, name)
	}
	withIndex := func(stdin []byte, args ...string) ([]byte, error) {
		cmd := s.command(args...)
		cmd.Env = append(cmd.Env, "GIT_INDEX_FILE="+filepath.Join(scratch, "index"))
		return output(cmd, stdin)
	}
	if _, err := withIndex(list.Bytes(), "update-index", "-z", "--index-info"); err != nil {
		return "", err
	}
	out, err := withIndex(nil, "write-tree")
	return strings.TrimSpace(string(out)), err
}

// discard removes a scratch folder. One that stays behind harms nothing.
func discard(scratch string) { _ = os.RemoveAll(scratch) }
