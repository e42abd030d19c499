package inferencex

import (
	"bytes"
	"fmt"
	"io/fs"
	"strings"

	"github.com/nightbump/nightbump/registry"
)

// Blocked returns why a green run of a key would not prove that a new image
// ran, or "" when it would.
func (r *Repo) Blocked(key string) (reason string, err error) {
	e, err := r.usable(key)
	if err != nil {
		return "", err
	}
	if place := r.stagedAt(e); place != "" {
		return fmt.Sprintf("%s runs only images that an operator has staged", place), nil
	}
	refs := r.recipes(e)
	// Absence is known without a read, so it is ruled out first.
	for _, ref := range refs {
		if _, err := r.files.Stat(ref.path); absent(err) || !fs.ValidPath(ref.path) {
			// Most such recipes take the key's image through an alias, but some name their own.
			return "its recipe " + ref.path + " is not in this repository, so which image it runs cannot be checked here", nil
		}
	}
	for _, ref := range refs {
		if reason, err := r.runsAnotherImage(ref, e.Image); reason != "" || err != nil {
			return reason, err
		}
	}
	return "", nil
}

func (r *Repo) runsAnotherImage(ref recipeRef, pin string) (string, error) {
	f, err := r.readRecipe(ref.path)
	if f == nil || namesNoOtherContainer(f.data, pin) {
		return "", err
	}
	images, err := r.imagesOf(ref)
	for _, found := range images {
		if found.Field == containerField && !isLauncherAlias(found.Image) && !registry.SameImage(found.Image, pin) {
			return fmt.Sprintf("its recipe runs %s instead of the pinned image (%s:%d)", found.Image, found.File, found.Line), nil
		}
	}
	return "", err
}

// isLauncherAlias tells a name such as dynamo-sglang, which the launcher maps
// to the key's image, from an image or the path of one.
func isLauncherAlias(container string) bool { return !strings.ContainsAny(container, "/:") }

// namesNoOtherContainer reports whether a recipe's text alone shows that every
// container is the pin or a launcher alias. Parsing all recipes would cost more
// than the rest of a plan; whatever is not plain is left to the parser.
func namesNoOtherContainer(recipe []byte, pin string) bool {
	const name = "container"
	for rest := recipe; ; {
		at := bytes.Index(rest, []byte(name))
		if at < 0 {
			return true
		}
		longerName := at > 0 && rest[at-1] == '_'
		rest = rest[at+len(name):]
		value, isKey := bytes.CutPrefix(bytes.TrimLeft(rest, "\"' \t"), []byte(":"))
		if !isKey || longerName {
			continue
		}
		value = bytes.TrimLeft(value, " \t\r\n{")
		if end := bytes.IndexAny(value, " \t\r\n,}"); end >= 0 {
			value = value[:end]
		}
		word := strings.Trim(string(value), `"'`)
		plainAlias := word != "" && isLauncherAlias(word) && !strings.ContainsAny(word[:1], "*&!|>[#-<?") && !strings.Contains(word, `\`)
		if word != pin && word != "image:" && !plainAlias {
			return false
		}
	}
}
