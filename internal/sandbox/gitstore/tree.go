package gitstore

import (
	"encoding/hex"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/nightbump/nightbump/internal/files/treefs"
)

// The modes of a tree's entries.
const (
	ModeFile       = "100644"
	ModeExecutable = "100755"
	ModeSymlink    = "120000"
	ModeTree       = "040000"

	modeSubmodule = "160000"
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
	if _, known := s.trees.Load(sha); !known {
		if commit, err := s.Commit(sha); err == nil {
			sha = commit.Tree
		}
	}
	if _, known := s.trees.Load(sha); !known {
		if err := s.loadTrees(sha); err != nil {
			return nil, err
		}
	}
	return s.appendEntries(nil, sha, ""), nil
}

func (s *Store) appendEntries(all []Entry, tree, prefix string) []Entry {
	known, _ := s.trees.Load(tree)
	entries, _ := known.([]Entry)
	for _, entry := range entries {
		entry.Path = prefix + entry.Path
		if all = append(all, entry); entry.Kind == "tree" {
			all = s.appendEntries(all, entry.SHA, entry.Path+"/")
		}
	}
	return all
}

// loadTrees reads a tree and all below it. Commits share most of them.
func (s *Store) loadTrees(root string) error {
	out, err := s.git(nil, "ls-tree", "-r", "-t", "-l", "-z", root)
	if err != nil {
		return err
	}
	folders, children := []Entry{{Path: ".", SHA: root}}, map[string][]Entry{}
	for record := range strings.SplitSeq(string(out), "\x00") {
		header, name, _ := strings.Cut(record, "\t")
		fields := strings.Fields(header)
		if len(fields) != 4 {
			continue
		}
		size, _ := strconv.ParseInt(fields[3], 10, 64) // a folder's is "-"
		entry := Entry{Path: path.Base(name), Mode: fields[0], Kind: fields[1], SHA: fields[2], Size: size}
		children[path.Dir(name)] = append(children[path.Dir(name)], entry)
		if entry.Kind == "tree" {
			folders = append(folders, Entry{Path: name, SHA: entry.SHA})
		} else {
			s.sizes.Store(entry.SHA, size)
		}
	}
	for _, folder := range slices.Backward(folders) { // a tree is known only once all below it are
		s.trees.LoadOrStore(folder.SHA, children[folder.Path])
	}
	return nil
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

// WriteTree stores the tree that holds exactly files, of which it reads Mode
// and SHA, and returns its SHA.
func (s *Store) WriteTree(files map[string]Entry) (string, error) {
	return s.writeFolder(files, slices.Sorted(maps.Keys(files)), "")
}

// writeFolder takes the sorted paths that start with prefix. That is git's order too.
func (s *Store) writeFolder(files map[string]Entry, names []string, prefix string) (string, error) {
	var entries []Entry
	var data []byte
	for len(names) > 0 {
		name, _, nested := strings.Cut(names[0][len(prefix):], "/")
		entry, count := Entry{Path: strings.Clone(name), Mode: files[names[0]].Mode, Kind: "blob", SHA: files[names[0]].SHA}, 1
		if entry.Mode == modeSubmodule {
			entry.Kind = "commit"
		}
		if nested {
			folder := names[0][:len(prefix)+len(name)+1]
			for count < len(names) && strings.HasPrefix(names[count], folder) {
				count++
			}
			sha, err := s.writeFolder(files, names[:count], folder)
			if err != nil {
				return "", err
			}
			entry.Mode, entry.Kind, entry.SHA = ModeTree, "tree", sha
		}
		names = names[count:]
		if _, replaced := files[prefix+name]; nested && replaced {
			return "", fmt.Errorf("%s is both a file and a folder", prefix+name)
		}
		var err error
		if data, err = hex.AppendDecode(append(data, strings.TrimPrefix(entry.Mode, "0")+" "+name+"\x00"...), []byte(entry.SHA)); err != nil {
			return "", err
		}
		entries = append(entries, entry)
	}
	sha, _ := encodeObject("tree", data)
	if _, known := s.trees.Load(sha); known {
		return sha, nil
	}
	for i := range entries {
		if err := s.measure(&entries[i]); err != nil {
			return "", err
		}
	}
	if _, err := s.write("tree", data); err != nil {
		return "", err
	}
	s.trees.Store(sha, entries)
	return sha, nil
}

func (s *Store) measure(entry *Entry) error {
	if entry.Kind != "blob" {
		return nil
	}
	if size, known := s.sizes.Load(entry.SHA); known {
		entry.Size, _ = size.(int64)
		return nil
	}
	data, err := s.Blob(entry.SHA)
	if entry.Size = int64(len(data)); err == nil {
		s.sizes.Store(entry.SHA, entry.Size)
	}
	return err
}
