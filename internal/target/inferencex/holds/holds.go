// Package holds finds why InferenceX's sign-off would reject a bump, however well it ran.
package holds

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/nightbump/nightbump/internal/engine/launch"
	"github.com/nightbump/nightbump/internal/engine/preflight"
	"github.com/nightbump/nightbump/internal/files/input"
	"github.com/nightbump/nightbump/internal/lists"
	"github.com/nightbump/nightbump/internal/pin"
	"github.com/nightbump/nightbump/internal/target/inferencex"
)

// Find returns why a change is for a person to make. It reads only the
// repository, and looks at every key of the family, since the sweep runs them all.
func Find(repo *inferencex.Repo, change pin.Change) ([]preflight.Hold, error) {
	retired, err := retiredModels(repo)
	if err != nil {
		return nil, err
	}
	var holds []preflight.Hold
	search := patchSearch{repo: repo, steps: map[string][]step{}}
	for _, key := range change.Keys {
		pinned, _ := repo.Pin(key)
		if pinned.Problem != "" {
			holds = append(holds, preflight.Hold{Kind: preflight.Blocked, File: pinned.File, Line: pinned.Line, Detail: key + ": " + pinned.Problem})
			continue
		}
		moves := slices.ContainsFunc(change.Moves, func(move pin.Move) bool { return move.Key == key })
		blocked, err := blockedHolds(repo, pinned, moves)
		if err != nil {
			return nil, err
		}
		patched, err := search.holds(key)
		if err != nil {
			return nil, err
		}
		holds = lists.Distinct(slices.Concat(holds, blocked, patched, retired[pinned.ModelPrefix]))
	}
	broken, err := BrokenPins(repo, change)
	return append(holds, broken...), err
}

func blockedHolds(repo *inferencex.Repo, pinned pin.Pin, moves bool) (holds []preflight.Hold, err error) {
	if moves {
		reason, err := repo.Blocked(pinned.Key)
		if reason != "" {
			holds = []preflight.Hold{{Kind: preflight.Blocked, File: pinned.File, Line: pinned.Line, Detail: pinned.Key + ": " + reason}}
		}
		return holds, err
	}
	images, err := repo.RecipeImages(pinned.Key)
	if i := slices.IndexFunc(images, func(image inferencex.RecipeImage) bool { return image.IsOtherThan(pinned.Image) }); i >= 0 {
		detail := fmt.Sprintf("%s: its recipe names %s instead of the pinned image", pinned.Key, images[i].Image)
		holds = []preflight.Hold{{Kind: preflight.Blocked, File: images[i].File, Line: images[i].Line, Detail: detail}}
	}
	return holds, err
}

// BrokenPins returns the Dynamo pins that are known not to survive a change.
func BrokenPins(repo *inferencex.Repo, change pin.Change) (holds []preflight.Hold, err error) {
	for _, move := range change.Moves {
		pins, err := repo.DynamoPins(move.Key)
		if err != nil && !input.IsError(err) { // a broken key has a hold of its own
			return nil, err
		}
		for _, dynamo := range pins {
			detail := "it installs Dynamo " + dynamo.Version + ", which cannot start on SGLang v0.5.19 or later"
			hold := preflight.Hold{Kind: preflight.BrokenPin, File: dynamo.File, Line: dynamo.Line, Detail: detail}
			if dynamo.IsBrokenBy(move) && !slices.Contains(holds, hold) {
				holds = append(holds, hold)
			}
		}
	}
	return holds, nil
}

// patchSearch looks through launch files, and the scripts and functions that they run.
type patchSearch struct {
	repo  *inferencex.Repo
	steps map[string][]step
}

// holds returns the first patch that each launch file of a key leads to.
func (p patchSearch) holds(key string) (holds []preflight.Hold, err error) {
	files, err := p.repo.LaunchFiles(key)
	if err != nil {
		return nil, err
	}
	backends := sync.OnceValue(func() []string { return offloadBackends(p.repo, key) })
	for _, file := range files {
		hold, err := p.firstPatch(file, backends)
		if err != nil {
			return nil, err
		}
		// A key's recipes are variants of each other, so one stands for the rest.
		if hold != nil && !slices.ContainsFunc(holds, func(h preflight.Hold) bool { return launch.IsRecipe(file) && h.Detail == hold.Detail }) {
			holds = append(holds, *hold)
		}
	}
	return holds, nil
}

// offloadBackends returns each value that KV_OFFLOAD_BACKEND has in a key's
// runs. A key that does not expand has no runs.
func offloadBackends(repo *inferencex.Repo, key string) (names []string) {
	matrix, _ := repo.Matrix([]string{key}, inferencex.Filter{})
	for _, row := range matrix.Throughput {
		backend, _ := row.Fields()["kv-offload-backend"].(map[string]any)
		name, _ := backend["name"].(string)
		names = append(names, name)
	}
	return names
}

// runsFor reports whether a step is in the branch of any of some backends.
func (s step) runsFor(backends []string) bool {
	return slices.ContainsFunc(s.backends, func(pattern string) bool {
		return slices.ContainsFunc(backends, func(name string) bool {
			matches, err := path.Match(pattern, name)
			return matches || err != nil || strings.Contains(pattern, "$")
		})
	})
}

func (p patchSearch) firstPatch(start string, backends func() []string) (*preflight.Hold, error) {
	files, called := []string{start}, map[string]bool{"": true}
	for grew := true; grew; {
		before := len(files) + len(called)
		for _, file := range files {
			steps, err := p.read(file)
			if err != nil {
				return nil, err
			}
			for _, s := range steps {
				if !called[s.function] || s.backends != nil && !s.runsFor(backends()) {
					continue
				}
				called[s.program] = true
				script := p.locate(file, s.script)
				if s.Engine && script == "" { // else the script's text counts, not its name
					return &preflight.Hold{Kind: preflight.EnginePatch, File: file, Line: s.Line, Detail: "it " + s.What + ", so the image does not run as shipped"}, nil
				}
				if script != "" && !slices.Contains(files, script) {
					files = append(files, script)
				}
			}
		}
		grew = len(files)+len(called) > before
	}
	return nil, nil
}

// read returns no steps for a file that does not parse, which Check reports.
func (p patchSearch) read(file string) ([]step, error) {
	if steps, seen := p.steps[file]; seen {
		return steps, nil
	}
	data, err := fs.ReadFile(p.repo.FS(), file)
	if err == nil {
		p.steps[file], err = readSteps(file, data)
	}
	if input.IsError(err) || errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return p.steps[file], err
}

// locate returns the repository's file for a script that another names, or "".
// What comes before the last expansion is taken to be the other's folder.
func (p patchSearch) locate(from, script string) string {
	if script == "" {
		return ""
	}
	if at := strings.LastIndexAny(script, "$)}"); at >= 0 {
		_, script, _ = strings.Cut(script[at:], "/")
	}
	project := path.Dir(p.repo.ChangelogPath())
	folders := []string{path.Dir(from), project}
	if launch.IsRecipe(from) {
		recipes, _, _ := strings.Cut(from, "/srt-slurm-recipes/")
		folders = []string{recipes + "/srt-slurm-recipes/configs", project + "/benchmarks/multi_node/srt-slurm-recipes/configs"}
	}
	for _, folder := range folders {
		file := path.Join(folder, script)
		if info, err := fs.Stat(p.repo.FS(), file); err == nil && info.Mode().IsRegular() {
			return file
		}
	}
	return ""
}
