// Package repair changes a family's launch files so that a new image can run,
// and bounds what any such change may do.
package repair

import (
	"io/fs"
	"slices"
	"strings"

	"github.com/nightbump/nightbump/internal/engine/launch"
	"github.com/nightbump/nightbump/internal/engine/triage"
	"github.com/nightbump/nightbump/internal/files/input"
	"github.com/nightbump/nightbump/internal/pin"
)

// Patch is a repair that the guard has passed. Without Files there was nothing
// to do, or Refusal says why it may not be done.
type Patch struct {
	Files   map[string][]byte
	Edits   []launch.Edit // those that changed a file; none for a command's repair
	Summary string
	Refusal string
}

// Mechanical makes edits in the launch files of the keys that change moves.
// repo has the change applied already.
func Mechanical(repo Repo, change pin.Change, edits []launch.Edit) (Patch, error) {
	if len(edits) == 0 {
		return Patch{}, nil
	}
	paths, err := launchFiles(repo, change)
	if err != nil {
		return Patch{}, err
	}
	patch := Patch{Files: map[string][]byte{}}
	var sentences []string
	for _, path := range paths {
		data, err := fs.ReadFile(repo.FS(), path)
		if err != nil {
			return refusedIfBadInput(err)
		}
		edited, applied, err := launch.Apply(path, data, edits)
		if err != nil {
			return refusedIfBadInput(err)
		}
		for _, edit := range applied {
			patch.Files[path] = edited
			if !slices.Contains(patch.Edits, edit) {
				patch.Edits, sentences = append(patch.Edits, edit), append(sentences, edit.Sentence())
			}
		}
	}
	patch.Summary = strings.Join(sentences, " ")
	return guarded(repo, change, patch, nil)
}

// guarded returns the patch, or a refusal that names its first violations.
func guarded(repo Repo, change pin.Change, patch Patch, violations []violation) (Patch, error) {
	const named = 5
	more, err := judge(repo, change, patch.Files)
	if violations = append(violations, more...); err != nil {
		return Patch{}, err
	}
	var reasons []string
	for _, v := range violations[:min(len(violations), named)] {
		reasons = append(reasons, v.String())
	}
	switch {
	case reasons != nil:
		return Patch{Refusal: triage.Mask(strings.Join(reasons, "; "))}, nil
	case len(patch.Files) == 0:
		return Patch{}, nil
	}
	return patch, nil
}

// refusedIfBadInput keeps as an error only what trying again may cure.
func refusedIfBadInput(err error) (Patch, error) {
	if input.IsError(err) {
		return Patch{Refusal: err.Error()}, nil
	}
	return Patch{}, err
}
