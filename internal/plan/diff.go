package plan

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/nightbump/nightbump/internal/pin"
)

// Diff returns the edits of all proposals as one patch that `git apply` takes.
// A family whose edit is refused is left out, and named in the error.
func (p Plan) Diff(repo Repo) (string, error) {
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
		hunks, err := udiff.ToUnified("a/"+path, "b/"+path, string(before), lineEdits(string(before), string(files[path])), udiff.DefaultContextLines)
		if err != nil {
			return "", err
		}
		patch.WriteString(hunks)
	}
	return patch.String(), refusals
}

// lineEdits pairs the lines where it can: past a hundred or so changes, the
// library's search gives up and rewrites all that lies between them.
func lineEdits(before, after string) []udiff.Edit {
	was, now := strings.SplitAfter(before, "\n"), strings.SplitAfter(after, "\n")
	if len(was) != len(now) {
		return udiff.Strings(before, after)
	}
	var edits []udiff.Edit
	offset := 0
	for i, line := range was {
		if line != now[i] {
			edits = append(edits, udiff.Edit{Start: offset, End: offset + len(line), New: now[i]})
		}
		offset += len(line)
	}
	return edits
}

// applyAll tries all families at once, since each try parses the configs again.
func applyAll(repo Repo, proposals []Proposal) (map[string][]byte, error) {
	var all, accepted pin.Change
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
