package bump

import (
	"errors"
	"slices"

	"github.com/nightbump/nightbump/internal/inferencex"
	"github.com/nightbump/nightbump/internal/input"
)

// LiveKeys drops the globs that match no key, and says which, so that a key
// retired on the default branch stops no other. Where none matches it keeps
// them all, because no glob at all would select every key.
func LiveKeys(repo *inferencex.Repo, globs []string) (live []string, unmatched error) {
	for _, glob := range globs {
		if _, err := repo.Select([]string{glob}); err != nil {
			unmatched = errors.Join(unmatched, err)
		} else {
			live = append(live, glob)
		}
	}
	if live == nil {
		return globs, unmatched
	}
	return live, unmatched
}

// Apply makes a change's edits, provided that it still describes the family.
func Apply(repo *inferencex.Repo, change inferencex.Change) (map[string][]byte, *inferencex.Repo, error) {
	current, err := repo.NewChange(change.Moves)
	if err != nil {
		return nil, nil, err
	}
	if !slices.Equal(current.Keys, change.Keys) {
		return nil, nil, input.Errorf("the keys of %s have changed", change.Family)
	}
	for _, move := range change.Moves {
		if reason, err := repo.Blocked(move.Key); err != nil {
			return nil, nil, err
		} else if reason != "" {
			return nil, nil, input.Errorf("%s is blocked: %s", move.Key, reason)
		}
	}
	files, err := repo.Apply(change)
	if err != nil {
		return nil, nil, err
	}
	if len(files) == 0 {
		return nil, nil, input.Errorf("%s is on the new image already", change.Family)
	}
	edited, err := repo.With(files)
	return files, edited, err
}
