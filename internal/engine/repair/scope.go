package repair

import (
	"bytes"
	"io/fs"
	"path"
	"slices"

	"github.com/nightbump/nightbump/internal/engine/launch"
	"github.com/nightbump/nightbump/internal/files/input"
	"github.com/nightbump/nightbump/internal/pin"
)

// Repo is what a repair needs of a repository.
type Repo interface {
	FS() fs.FS
	Pins() []pin.Pin
	Pin(key string) (pin.Pin, bool)
	LaunchFiles(key string) ([]string, error)
}

// launchFiles returns the scripts and recipes of the keys that move, sorted.
func launchFiles(repo Repo, change pin.Change) ([]string, error) {
	var paths []string
	for _, move := range change.Moves {
		files, err := repo.LaunchFiles(move.Key)
		if err != nil {
			return nil, err
		}
		paths = append(paths, files...)
	}
	slices.Sort(paths)
	return slices.Compact(paths), nil
}

// bystanders returns the keys that a file launches on an image that the change
// does not bring to it. No run of this bump would show an edit to be safe for them.
func bystanders(repo Repo, change pin.Change, file string) ([]string, error) {
	var images, models []string
	for _, move := range change.Moves {
		if files, _ := repo.LaunchFiles(move.Key); slices.Contains(files, file) {
			pinned, _ := repo.Pin(move.Key)
			images, models = append(images, move.To), append(models, pinned.ModelPrefix)
		}
	}
	var keys []string
	for _, pinned := range repo.Pins() {
		if slices.Contains(images, pinned.Image) || slices.ContainsFunc(change.Moves, func(m pin.Move) bool { return m.Key == pinned.Key }) {
			continue
		}
		files, _ := repo.LaunchFiles(pinned.Key) // a key that cannot be read cannot be run either
		uses := slices.Contains(files, file)
		// Reading may cost a request, and only a script of the same model would wrap this one.
		if !uses && !launch.IsRecipe(file) && slices.Contains(models, pinned.ModelPrefix) {
			var err error
			if uses, err = anyRuns(repo.FS(), files, path.Base(file)); err != nil {
				return nil, err
			}
		}
		if uses {
			keys = append(keys, pinned.Key)
		}
	}
	return keys, nil
}

// anyRuns reports whether one of the scripts names another outside a comment.
func anyRuns(fsys fs.FS, scripts []string, name string) (bool, error) {
	for _, script := range slices.DeleteFunc(scripts, launch.IsRecipe) {
		data, err := fs.ReadFile(fsys, script)
		if err != nil && !input.IsError(err) {
			return false, err
		}
		for line := range bytes.Lines(data) {
			if !bytes.HasPrefix(bytes.TrimSpace(line), []byte("#")) && bytes.Contains(line, []byte(name)) {
				return true, nil
			}
		}
	}
	return false, nil
}
