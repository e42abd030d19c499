package check

import (
	"regexp"
	"slices"
	"strings"

	"github.com/nightbump/nightbump/registry"
)

var (
	// engineTag starts as only an engine's image is tagged.
	engineTag = regexp.MustCompile(`^(v\d+\.\d+[\w.]*-(cu|rocm|mi|ubuntu)\d|rocm\d[\d.]*[_-]ubuntu|(cu\d+-)?nightly[_-][\w.-]*\d)`)
	// versionStart holds a version's series: its major number or, below 1, its minor too.
	versionStart = regexp.MustCompile(`^v?(0\.\d+|[1-9]\d*)\.\d`)
	plainVersion = regexp.MustCompile(`^v?[\d.]+$`)
	vVersion     = regexp.MustCompile(`^v\d+\.\d+`)
	numberOrHash = regexp.MustCompile(`[0-9a-f]{7,}|\d+`)
)

// looksLikeTag reports whether a word can only be a tag: it is an engine's, or
// differs from one of the bump's in numbers alone.
func (v vocabulary) looksLikeTag(word string) bool {
	if engineTag.MatchString(word) {
		return true
	}
	shape := shapeOf(word)
	return !plainVersion.MatchString(shape) && strings.Contains(shape, "0") && v.hasShapeOf(word)
}

// hasShapeOf reports whether one of the bump's tags has a word's shape and series.
func (v vocabulary) hasShapeOf(word string) bool {
	return slices.ContainsFunc(v.images, func(image registry.Ref) bool {
		return series(image.Tag()) == series(word) && shapeOf(image.Tag()) == shapeOf(word)
	})
}

func shapeOf(tag string) string { return numberOrHash.ReplaceAllString(tag, "0") }

// looksLikeVersion reports whether a word may be the version of an image. Without
// a "v" it must be of the series of one of the bump's, unlike "ROCm 7.2.0".
func (v vocabulary) looksLikeVersion(word string) bool {
	return vVersion.MatchString(word) || series(word) != "" && strings.Count(word, ".") > 1 &&
		slices.ContainsFunc(v.images, func(image registry.Ref) bool { return series(image.Tag()) == series(word) })
}

func series(tag string) string {
	if match := versionStart.FindStringSubmatch(tag); match != nil {
		return match[1]
	}
	return ""
}
