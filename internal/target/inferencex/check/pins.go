package check

import (
	"errors"
	"fmt"
	"slices"

	"github.com/nightbump/nightbump/internal/files/input"
	"github.com/nightbump/nightbump/internal/pin"
	"github.com/nightbump/nightbump/internal/target/inferencex"
	"github.com/nightbump/nightbump/registry"
)

func (r *review) checkPins() error {
	for _, pinned := range r.head.Pins() {
		var err error
		switch old, existed := r.base.Pin(pinned.Key); {
		case pinned.Unsupported && old.Image != pinned.Image:
			r.warn(placeOf(pinned), pinned.Key+" is skipped, as its scenario is unknown", "check its edits yourself")
		case pinned.Unsupported:
		case pinned.Problem != "" && old.Problem == "":
			err = r.checkExpands(pinned)
		case pinned.Problem != "":
		case !existed:
			r.checkReference(pinned)
			err = r.checkExpands(pinned)
		case old.Image == pinned.Image:
			err = r.checkUnmoved(pinned)
		}
		if err != nil {
			return err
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
func (r *review) checkExpands(pinned pin.Pin) error {
	_, err := r.head.Matrix([]string{pinned.Key}, inferencex.Filter{})
	if fault, bad := errors.AsType[*input.Error](err); bad {
		r.fail(place{fault.File, fault.Line}, fault.Message, "mend the entry; no sweep can start until it expands")
		return nil
	}
	return err
}

func (r *review) checkReference(pinned pin.Pin) (registry.Ref, bool) {
	ref, err := registry.ParseRef(pinned.Image)
	if err == nil && ref.Tag() == "" && ref.Digest() == "" {
		err = fmt.Errorf("%q names no tag", pinned.Image)
	}
	if err != nil {
		r.fail(placeOf(pinned), fmt.Sprintf("%s: %v", pinned.Key, err), "write the image as REPOSITORY:TAG")
	}
	return ref, err == nil
}

// checkUnmoved finds a recipe that was bumped without the key that runs it.
func (r *review) checkUnmoved(pinned pin.Pin) error {
	if !slices.ContainsFunc(r.head.RecipeFiles(pinned.Key), func(file string) bool { return slices.Contains(r.Changed, file) }) {
		return nil
	}
	images, err := r.head.RecipeImages(pinned.Key)
	before, _ := r.base.RecipeImages(pinned.Key) // a base that is broken here explains nothing
	for _, found := range images {
		if isThirdImage(found, before, pinned.Image) {
			r.fail(place{found.File, found.Line}, fmt.Sprintf("%s is now %s, but %s still pins %s", found.Field, found.Image, pinned.Key, pinned.Image),
				fmt.Sprintf("move the pin at %s:%d too, or restore the recipe", pinned.File, pinned.Line))
		}
	}
	return err
}

// isThirdImage reports whether a recipe has gained an image that is not its key's.
func isThirdImage(found inferencex.RecipeImage, before []inferencex.RecipeImage, pinned string) bool {
	return found.IsOtherThan(pinned) && !slices.ContainsFunc(before, func(old inferencex.RecipeImage) bool { return old.Image == found.Image })
}

func (r *review) checkMove(m move) error {
	ref, valid := r.checkReference(m.Pin)
	if !valid {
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
		var message string
		switch {
		case leftBehind(found.Image, m):
			message = fmt.Sprintf("%s is still %s, which %s no longer pins", found.Field, found.Image, m.Key)
		case isThirdImage(found, before, m.Image):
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
