package repair

import (
	"bytes"
	"io/fs"
	"path"
	"slices"

	"github.com/nightbump/nightbump/internal/engine/launch"
	"github.com/nightbump/nightbump/internal/files/input"
	"github.com/nightbump/nightbump/internal/lists"
	"github.com/nightbump/nightbump/internal/pin"
)

// Repo is what a repair needs of a repository.
type Repo interface {
	FS() fs.FS
	Pins() []pin.Pin
	Pin(key string) (pin.Pin, bool)
	// LaunchPlaces returns where a key's engine gets its settings.
	LaunchPlaces(key string) ([]launch.Place, error)
}

// launchPlaces returns the distinct places of the keys that move, by file.
func launchPlaces(repo Repo, change pin.Change) (map[string][]launch.Place, error) {
	byFile := map[string][]launch.Place{}
	for _, move := range change.Moves {
		places, err := repo.LaunchPlaces(move.Key)
		if err != nil {
			return nil, err
		}
		for _, place := range places {
			if !slices.Contains(byFile[place.File], place) {
				byFile[place.File] = append(byFile[place.File], place)
			}
		}
	}
	return byFile, nil
}

// filesOf returns the files of a key's places. A key that cannot be read cannot be run either.
func filesOf(repo Repo, key string) []string {
	places, _ := repo.LaunchPlaces(key)
	return lists.Map(places, func(place launch.Place) string { return place.File })
}

// bystanders returns the keys that a script or recipe launches on an image that the change
// does not bring to it. No run of this bump would show an edit to be safe for them.
func bystanders(repo Repo, change pin.Change, file string) ([]string, error) {
	var images, models []string
	for _, move := range change.Moves {
		if slices.Contains(filesOf(repo, move.Key), file) {
			pinned, _ := repo.Pin(move.Key)
			images, models = append(images, move.To), append(models, pinned.ModelPrefix)
		}
	}
	var keys []string
	for _, pinned := range repo.Pins() {
		if slices.Contains(images, pinned.Image) || slices.ContainsFunc(change.Moves, func(m pin.Move) bool { return m.Key == pinned.Key }) {
			continue
		}
		files := filesOf(repo, pinned.Key)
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
