// Package repair changes a family's launch files so that a new image can run,
// and bounds what any such change may do.
package repair

import (
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/nightbump/nightbump/internal/engine/launch"
	"github.com/nightbump/nightbump/internal/engine/triage"
	"github.com/nightbump/nightbump/internal/files/input"
	"github.com/nightbump/nightbump/internal/lists"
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

// Mechanical makes edits in the launch places of the keys that change moves.
// repo has the change applied already.
func Mechanical(repo Repo, change pin.Change, edits []launch.Edit) (Patch, error) {
	if len(edits) == 0 {
		return Patch{}, nil
	}
	places, err := launchPlaces(repo, change)
	if err != nil {
		return Patch{}, err
	}
	patch := Patch{Files: map[string][]byte{}}

	for _, path := range slices.Sorted(maps.Keys(places)) {
		data, err := fs.ReadFile(repo.FS(), path)
		if err != nil {
			return refusedIfBadInput(err)
		}
		edited, applied, err := applyAt(places[path], data, edits)
		if err != nil {
			return refusedIfBadInput(err)
		}
		if len(applied) > 0 {
			patch.Files[path] = edited
			patch.Edits = lists.Distinct(append(patch.Edits, applied...))
		}
	}
	patch.Summary = strings.Join(lists.Map(patch.Edits, launch.Edit.Sentence), " ")
	return guarded(repo, change, patch, nil)
}

// applyAt makes edits in each of one file's places.
func applyAt(places []launch.Place, data []byte, edits []launch.Edit) (edited []byte, applied []launch.Edit, err error) {
	edited = data
	var done []launch.Setting
	for _, place := range places {
		settings, err := place.Read(data)
		if err != nil {
			return nil, nil, err
		}
		// Two services may share one list by an anchor, whose numbers must not be lowered twice.
		todo := slices.DeleteFunc(slices.Clone(edits), func(e launch.Edit) bool {
			isDone := func(s launch.Setting) bool { return s.Name == e.Name && slices.Contains(done, s) }
			return (e.Op == launch.Lower || e.Op == launch.Raise) && slices.ContainsFunc(settings, isDone)
		})
		next, made, err := place.Follow(data, edited).Apply(edited, todo)
		if err != nil {
			return nil, nil, err
		}
		edited = next
		applied = append(applied, made...)
		done = append(done, settings...)
	}
	return edited, applied, nil
}

// guarded returns the patch, or a refusal that names its first violations.
func guarded(repo Repo, change pin.Change, patch Patch, violations []violation) (Patch, error) {
	const named = 5
	more, err := judge(repo, change, patch.Files)
	if violations = append(violations, more...); err != nil {
		return Patch{}, err
	}
	switch {
	case len(violations) > 0:
		reasons := lists.Map(violations[:min(len(violations), named)], violation.String)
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
