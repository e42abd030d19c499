package bump

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"slices"

	udiff "github.com/aymanbagabas/go-udiff"

	"github.com/nightbump/nightbump/internal/files/input"
	"github.com/nightbump/nightbump/internal/pin"
	"github.com/nightbump/nightbump/internal/target/inferencex"
)

// CompareMain says what the default branch has done to a change between two of its commits.
func CompareMain(before, after *inferencex.Repo, change pin.Change) (MainChange, error) {
	if _, _, err := Apply(after, change); err != nil {
		if cause, ok := errors.AsType[*input.Error](err); ok {
			return MainChange{Superseded: cause.Error()}, nil
		}
		return MainChange{}, err
	}
	now, err := Renew(after, change)
	if err != nil {
		return MainChange{}, err
	}
	if !slices.Equal(now.Keys, change.Keys) {
		return MainChange{Altered: "the keys of " + change.Family}, nil
	}
	for _, key := range change.Keys {
		if altered, err := alteration(before, after, key); err != nil || altered != "" {
			return MainChange{Altered: altered}, err
		}
	}
	return MainChange{}, nil
}

// alteration compares a key's jobs, not its text, so a new comment costs no sweep.
func alteration(before, after *inferencex.Repo, key string) (string, error) {
	var jobs [2][]byte
	var files []string
	for i, repo := range []*inferencex.Repo{before, after} {
		matrix, err := repo.Matrix([]string{key}, inferencex.Filter{})
		var launchFiles []string
		if err == nil {
			launchFiles, err = repo.LaunchFiles(key)
		}
		if input.IsError(err) {
			return "the config of " + key, nil
		} else if err != nil {
			return "", err
		}
		if jobs[i], err = json.Marshal(matrix); err != nil {
			return "", err
		}
		files = append(files, launchFiles...)
	}
	if !bytes.Equal(jobs[0], jobs[1]) {
		return "the config of " + key, nil
	}
	for _, path := range files {
		if same, err := SameFile(before.FS(), after.FS(), path); err != nil || !same {
			return path, err
		}
	}
	return "", nil
}

// SameFile reports whether two trees hold a file alike, or both lack it.
func SameFile(a, b fs.FS, path string) (bool, error) {
	var data [2][]byte
	for i, tree := range []fs.FS{a, b} {
		var err error
		if data[i], err = fs.ReadFile(tree, path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return false, err
		}
	}
	return bytes.Equal(data[0], data[1]), nil
}

// MergeLines joins two edits of a file, unless they touch the same line.
func MergeLines(base, ours, theirs []byte) ([]byte, bool) {
	edits := udiff.Lines(string(base), string(theirs))
	theirEdits := len(edits)
	for _, our := range udiff.Lines(string(base), string(ours)) {
		if slices.Contains(edits[:theirEdits], our) {
			continue
		}
		if slices.ContainsFunc(edits[:theirEdits], func(their udiff.Edit) bool { return collide(our, their) }) {
			return nil, false
		}
		edits = append(edits, our)
	}
	merged, err := udiff.ApplyBytes(base, edits)
	return merged, err == nil
}

// collide also holds for two insertions at one place, whose order nobody knows.
func collide(a, b udiff.Edit) bool {
	return a.Start < b.End && b.Start < a.End || a.Start == b.Start && a.End == b.End
}

// CarryEntry returns the default branch's changelog with what a branch had
// appended to an older one. It fails where the branch did anything else.
func CarryEntry(base, branch, main []byte) ([]byte, bool) {
	entry, appended := bytes.CutPrefix(branch, base)
	if entry = bytes.TrimLeft(entry, "\r\n"); !appended || len(entry) == 0 {
		return nil, false
	}
	gap := "\n\n"
	for _, end := range []string{"\n", "\n\n"} {
		if bytes.HasSuffix(main, []byte(end)) {
			gap = gap[1:]
		}
	}
	return slices.Concat(main, []byte(gap), entry), true
}
