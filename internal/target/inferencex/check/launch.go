package check

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/nightbump/nightbump/internal/lists"
)

// checkLaunchFiles warns where a bump adapts the launch of one key to the new
// image, and leaves that of another bumped key of the framework as it was.
func (r *review) checkLaunchFiles() error {
	siblings := map[string]int{}
	for _, m := range r.moves {
		siblings[m.Framework]++
	}
	type launch struct {
		move
		files []string
	}
	adapted := map[string]string{} // a changed file, by framework
	var untouched []launch
	for _, m := range r.moves {
		if siblings[m.Framework] < 2 {
			continue
		}
		files, err := r.head.LaunchFiles(m.Key)
		if err != nil {
			return err
		}
		changed, err := r.firstAdapted(m, files)
		switch {
		case err != nil:
			return err
		case changed != "":
			adapted[m.Framework] = changed
		case len(files) > 0:
			untouched = append(untouched, launch{m, files})
		}
	}
	for _, l := range untouched {
		if changed := adapted[l.Framework]; changed != "" {
			r.warn(place{l.files[0], 1},
				fmt.Sprintf("%s is bumped but its launch is unchanged, while %s was changed for another bumped key", l.Key, changed),
				"make the same change here if the new image needs it")
		}
	}
	return nil
}

// firstAdapted returns a file that differs from the base in more than its image.
func (r *review) firstAdapted(m move, files []string) (string, error) {
	images, err := r.head.RecipeImages(m.Key)
	if err != nil {
		return "", err
	}
	oldImages, _ := r.base.RecipeImages(m.Key) // a base that is broken here just differs
	for _, file := range files {
		was, err := fs.ReadFile(r.base.FS(), file)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
		now, err := fs.ReadFile(r.head.FS(), file)
		if err != nil {
			return "", err
		}
		names := []string{m.from, m.Image}
		for _, found := range slices.Concat(oldImages, images) {
			names = append(names, found.Image)
		}
		if !slices.Equal(linesWithout(was, names), linesWithout(now, names)) {
			return file, nil
		}
	}
	return "", nil
}

// linesWithout returns the lines that name none of some images, without their endings.
func linesWithout(data []byte, images []string) []string {
	images = lists.SortedSet(images)
	var lines []string
	for raw := range bytes.Lines(data) {
		line := strings.TrimRight(string(raw), "\r\n")
		if !slices.ContainsFunc(images, func(image string) bool { return strings.Contains(image, ":") && strings.Contains(line, image) }) {
			lines = append(lines, line)
		}
	}
	return lines
}
