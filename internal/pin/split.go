package pin

import (
	"cmp"

	"github.com/nightbump/nightbump/registry"
)

// Image is the parts of an image reference. A part that it lacks is "".
type Image struct{ Repository, Tag, Digest string }

// Split returns the parts of an image, and none for a text that is no reference.
func Split(image string) Image {
	ref, err := registry.ParseRef(image)
	if err != nil {
		return Image{}
	}
	return Image{ref.Repository(), ref.Tag(), ref.Digest()}
}

// TagOf returns an image's tag or, without one, the whole text.
func TagOf(image string) string { return cmp.Or(Split(image).Tag, image) }
