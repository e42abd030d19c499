package check

import (
	"errors"
	"fmt"
	"slices"

	"github.com/nightbump/nightbump/internal/inferencex"
	"github.com/nightbump/nightbump/internal/input"
	"github.com/nightbump/nightbump/registry"
)

func (r *review) checkPins() error {
	for _, pin := range r.head.Pins() {
		if old, _ := r.base.Pin(pin.Key); pin.Problem != "" && old.Problem == "" {
			if err := r.checkExpands(pin); err != nil {
				return err
			}
		}
	}
	if len(r.moves) == 0 {
		r.warn(place{file: r.head.ChangelogPath()}, "no key's image differs from the base",
			"if this is meant to be a bump, edit the image, and compare with the branch that it merges into")
	}
	for _, m := range r.moves {
		if err := errors.Join(r.checkExpands(m.Pin), r.checkMove(m)); err != nil {
			return err
		}
	}
	return nil
}

// checkExpands requires that the repository's generator could run a key.
func (r *review) checkExpands(pin inferencex.Pin) error {
	_, err := r.head.Matrix([]string{pin.Key}, inferencex.Filter{})
	if fault, bad := errors.AsType[*input.Error](err); bad {
		r.fail(place{fault.File, fault.Line}, fault.Message, "mend the entry; no sweep can start until it expands")
		return nil
	}
	return err
}

func (r *review) checkMove(m move) error {
	ref, err := registry.ParseRef(m.Image)
	if err != nil {
		r.fail(placeOf(m.Pin), fmt.Sprintf("%s: %v", m.Key, err), "write the image as REPOSITORY:TAG")
		return nil
	}
	if r.base.MayMisread(m.Key, m.Image) {
		r.warn(placeOf(m.Pin), fmt.Sprintf("%s can run on a launcher that may misread tag@digest", m.Key),
			fmt.Sprintf("write %s, and give the digest in the pull request", ref.WithDigest("")))
	}
	images, err := r.head.RecipeImages(m.Key)
	if err != nil {
		return err
	}
	before, _ := r.base.RecipeImages(m.Key) // a base that is broken here explains nothing
	behind := false
	for _, found := range images {
		wasThere := slices.ContainsFunc(before, func(old inferencex.RecipeImage) bool { return old.Image == found.Image })
		_, notAnImage := registry.ParseRef(found.Image)
		var message string
		switch {
		case leftBehind(found.Image, m):
			message = fmt.Sprintf("%s is still %s, which %s no longer pins", found.Field, found.Image, m.Key)
		case !wasThere && notAnImage == nil && !registry.SameImage(found.Image, m.Image):
			message = fmt.Sprintf("%s is %s, which is not what %s pins", found.Field, found.Image, m.Key)
		default:
			continue
		}
		r.fail(place{found.File, found.Line}, message, "set it to "+m.Image)
		behind = true
	}
	reason, err := r.head.Blocked(m.Key)
	if reason != "" && !behind {
		r.warn(placeOf(m.Pin), fmt.Sprintf("%s is blocked: %s", m.Key, reason),
			"confirm in the job logs that the new image ran; a green run does not prove it")
	}
	return err
}

// leftBehind reports whether a recipe's image is the old pin and not the new.
// Only digests tell the two apart when the tag stayed.
func leftBehind(image string, m move) bool {
	if !registry.SameImage(image, m.from) {
		return false
	}
	return !registry.SameImage(image, m.Image) || digestOf(image) == digestOf(m.from) && digestOf(image) != digestOf(m.Image)
}

func digestOf(image string) string {
	ref, _ := registry.ParseRef(image)
	return ref.Digest()
}
