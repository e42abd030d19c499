package gitstore

import (
	"cmp"
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nightbump/nightbump/internal/lists"
)

// ErrConflict says that two commits cannot be merged.
var ErrConflict = errors.New("merge conflict")

// Change is one file that differs between two trees.
type Change struct {
	Path     string
	From, To string // blob SHAs; empty where the file is absent
}

// Changes lists the files that differ between two trees or commits. An empty
// from stands for the empty tree.
func (s *Store) Changes(from, to string) ([]Change, error) {
	after, err := s.Files(to)
	if err != nil {
		return nil, err
	}
	var before map[string]Entry
	if from != "" {
		if before, err = s.Files(from); err != nil {
			return nil, err
		}
	}
	var changes []Change
	for _, name := range paths(before, after) {
		if before[name] != after[name] {
			changes = append(changes, Change{Path: name, From: before[name].SHA, To: after[name].SHA})
		}
	}
	return changes, nil
}

func paths(trees ...map[string]Entry) []string {
	var names []string
	for _, tree := range trees {
		names = slices.AppendSeq(names, maps.Keys(tree))
	}
	return lists.SortedSet(names)
}

// Patch is the difference in one file.
type Patch struct {
	Hunks          string
	Added, Removed []string // lines, without their signs and newlines
}

// Patch returns a change as git shows it.
func (s *Store) Patch(c Change) (Patch, error) {
	out, err := s.ask("diff", cmp.Or(c.From, s.emptyBlob), cmp.Or(c.To, s.emptyBlob))
	_, hunks, found := strings.Cut(string(out), "\n@@")
	if !found {
		return Patch{}, err
	}
	patch := Patch{Hunks: "@@" + strings.TrimSuffix(hunks, "\n")}
	for line := range strings.SplitSeq(patch.Hunks, "\n") {
		if text, ok := strings.CutPrefix(line, "+"); ok {
			patch.Added = append(patch.Added, text)
		} else if text, ok := strings.CutPrefix(line, "-"); ok {
			patch.Removed = append(patch.Removed, text)
		}
	}
	return patch, nil
}

// Merge returns the tree that merges two commits, or ErrConflict. It merges
// file by file, as `git merge-tree --write-tree` needs a newer git than many have.
func (s *Store) Merge(ours, theirs string) (string, error) {
	tree, err := s.remember("merge "+ours+" "+theirs, func() ([]byte, error) {
		tree, err := s.merge(ours, theirs)
		if errors.Is(err, ErrConflict) || errors.Is(err, ErrMissing) {
			return nil, nil
		}
		return []byte(tree), err
	})
	if err == nil && tree == nil {
		return "", ErrConflict
	}
	return string(tree), err
}

func (s *Store) merge(ours, theirs string) (string, error) {
	base, err := s.MergeBase(ours, theirs)
	if err != nil {
		return "", err
	}
	if base == ours {
		commit, err := s.Commit(theirs)
		return commit.Tree, err
	}
	var sides [3]map[string]Entry
	for i, sha := range []string{ours, base, theirs} {
		if sides[i], err = s.Files(sha); err != nil {
			return "", err
		}
	}
	merged := map[string]Entry{}
	for _, name := range paths(sides[:]...) {
		entry, err := s.mergeFile(sides[0][name], sides[1][name], sides[2][name])
		if err != nil {
			return "", err
		}
		if entry.SHA != "" {
			merged[name] = entry
		}
	}
	return s.WriteTree(merged)
}

func (s *Store) mergeFile(ours, base, theirs Entry) (Entry, error) {
	switch {
	case ours == theirs, theirs == base:
		return ours, nil
	case ours == base:
		return theirs, nil
	case ours.SHA == "", base.SHA == "", theirs.SHA == "":
		return Entry{}, ErrConflict
	}
	scratch, err := os.MkdirTemp(s.dir, "merge")
	if err != nil {
		return Entry{}, err
	}
	defer func() { _ = os.RemoveAll(scratch) }() // one that stays behind harms nothing

	args := []string{"merge-file", "--stdout"}
	for _, side := range []Entry{ours, base, theirs} {
		data, err := s.Blob(side.SHA)
		if err != nil {
			return Entry{}, err
		}
		name := filepath.Join(scratch, side.SHA)
		if err := os.WriteFile(name, data, 0o600); err != nil {
			return Entry{}, err
		}
		args = append(args, name)
	}
	text, err := s.git(nil, args...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() {
		return Entry{}, ErrConflict
	} else if err != nil {
		return Entry{}, err
	}
	if ours.Mode == base.Mode {
		ours.Mode = theirs.Mode
	}
	ours.SHA, err = s.WriteBlob(text)
	return ours, err
}
