package pin

import (
	"path"
	"slices"
	"strings"

	"github.com/nightbump/nightbump/internal/files/input"
)

// CheckGlob returns an error for a text that is no pattern of keys. A key of an
// ordinary file, FILE#PATH, always passes, since it may hold any character.
func CheckGlob(glob string) error {
	if _, err := path.Match(glob, ""); glob == "" || err != nil && !strings.Contains(glob, "#") {
		return input.Errorf("%q is not a valid key pattern: use *, ? and [a-z]", glob)
	}
	return nil
}

// Matches reports whether a glob is a key, or a pattern that fits it. A * also matches slashes.
func Matches(glob, key string) bool {
	hideSlashes := func(text string) string { return strings.ReplaceAll(text, "/", "\x00") }
	fits, _ := path.Match(hideSlashes(glob), hideSlashes(key)) // a bad pattern fits nothing
	return fits || glob == key
}

// Select returns the pins whose keys match any glob, in their order, or all of them
// when there is no glob. For a glob that matches nothing it returns noMatch's error.
func Select(pins []Pin, globs []string, noMatch func(glob string) error) ([]Pin, error) {
	for _, glob := range globs {
		if err := CheckGlob(glob); err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(pins, func(p Pin) bool { return Matches(glob, p.Key) }) {
			return nil, noMatch(glob)
		}
	}
	return slices.DeleteFunc(slices.Clone(pins), func(p Pin) bool {
		return len(globs) > 0 && !slices.ContainsFunc(globs, func(glob string) bool { return Matches(glob, p.Key) })
	}), nil
}

// Keys returns the keys of some pins.
func Keys(pins []Pin) []string {
	keys := make([]string, len(pins))
	for i, p := range pins {
		keys[i] = p.Key
	}
	return keys
}
