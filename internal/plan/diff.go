package plan

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/nightbump/nightbump/internal/inferencex"
)

// Diff returns the edits of all proposals as one patch that `git apply` takes.
// A family whose edit is refused is left out, and named in the error.
func (p Plan) Diff(repo *inferencex.Repo) (string, error) {
	proposals, err := p.Proposals(repo)
	if err != nil {
		return "", err
	}
	files, refusals := applyAll(repo, proposals)
	var patch strings.Builder
	for _, path := range slices.Sorted(maps.Keys(files)) {
		before, err := fs.ReadFile(repo.FS(), path)
		if err != nil {
			return "", err
		}
		patch.WriteString(udiff.Unified("a/"+path, "b/"+path, string(before), string(files[path])))
	}
	return patch.String(), refusals
}

// applyAll tries all families at once, since each try parses the configs again.
func applyAll(repo *inferencex.Repo, proposals []Proposal) (map[string][]byte, error) {
	var all, accepted inferencex.Change
	for _, proposal := range proposals {
		all.Moves = append(all.Moves, proposal.Change.Moves...)
	}
	if files, err := repo.Apply(all); err == nil {
		return files, nil
	}
	var refusals []error
	for _, proposal := range proposals {
		if _, err := repo.Apply(proposal.Change); err != nil {
			refusals = append(refusals, fmt.Errorf("the diff leaves out %s: %w", proposal.Change.Family, err))
			continue
		}
		accepted.Moves = append(accepted.Moves, proposal.Change.Moves...)
	}
	files, err := repo.Apply(accepted)
	return files, errors.Join(append(refusals, err)...)
}
