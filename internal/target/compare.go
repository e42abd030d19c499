package target

import (
	"bytes"
	"errors"
	"io/fs"
	"slices"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/files/input"
	"github.com/nightbump/nightbump/internal/pin"
)

// CompareMain says what the default branch has done to a change between two of its commits.
func CompareMain(before, after Repo, change pin.Change) (bump.MainChange, error) {
	if _, _, err := Apply(after, change); err != nil {
		if cause, ok := errors.AsType[*input.Error](err); ok {
			return bump.MainChange{Superseded: cause.Error()}, nil
		}
		return bump.MainChange{}, err
	}
	now, err := Renew(after, change)
	if err != nil {
		return bump.MainChange{}, err
	}
	if !slices.Equal(now.Keys, change.Keys) {
		return bump.MainChange{Altered: "the keys of " + change.Family}, nil
	}
	for _, key := range change.Keys {
		if altered, err := alteration(before, after, key); err != nil || altered != "" {
			return bump.MainChange{Altered: altered}, err
		}
	}
	return bump.MainChange{}, nil
}

// alteration compares a key's jobs, not its text, so a new comment costs no sweep.
func alteration(before, after Repo, key string) (string, error) {
	var jobs [2][]byte
	var files []string
	for i, repo := range []Repo{before, after} {
		workload, err := repo.Workload(key)
		var launchFiles []string
		if err == nil {
			launchFiles, err = repo.LaunchFiles(key)
		}
		if input.IsError(err) {
			return "the config of " + key, nil
		} else if err != nil {
			return "", err
		}
		jobs[i] = workload
		files = append(files, launchFiles...)
	}
	if !bytes.Equal(jobs[0], jobs[1]) {
		return "the config of " + key, nil
	}
	for _, path := range files {
		if same, err := sameFile(before.FS(), after.FS(), path); err != nil || !same {
			return path, err
		}
	}
	return "", nil
}

// sameFile reports whether two trees hold a file alike, or both lack it.
func sameFile(a, b fs.FS, path string) (bool, error) {
	var data [2][]byte
	for i, tree := range []fs.FS{a, b} {
		var err error
		if data[i], err = fs.ReadFile(tree, path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return false, err
		}
	}
	return bytes.Equal(data[0], data[1]), nil
}
