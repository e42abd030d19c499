package inferencex

import (
	"io/fs"
	"path"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/nightbump/nightbump/internal/files/yamledit"
	"github.com/nightbump/nightbump/internal/lists"
	"github.com/nightbump/nightbump/registry"
)

const (
	singleNodeRecipes = "benchmarks/single_node/srt-slurm-recipes"
	multiNodeRecipes  = "benchmarks/multi_node/srt-slurm-recipes"
)

// recipeFields are the fields of an item that name a recipe.
var recipeFields = []string{"srt-recipe", "eval-srt-recipe"}

// recipeRef is an item's use of a recipe file.
type recipeRef struct {
	path     string // from the repository's root; not a valid path if it leads out of it
	selector string // the variant, such as override_tp8 or zip_override_low[2]
}

// recipePath returns what a row says for an item's srt-recipe.
func (e *entry) recipePath(recipe string) string {
	folder := yamledit.Text(e.node, "srt-recipe-dir")
	switch {
	case folder == "":
		return recipe // a full path, from before entries had a folder
	case e.multinode:
		return multiNodeRecipes + "/" + folder + "/" + recipe
	default:
		return singleNodeRecipes + "/" + folder + "/" + recipe
	}
}

// recipesOf returns the srt-slurm recipes of one item, the throughput one first.
func (r *Repo) recipesOf(e *entry, it item) []recipeRef {
	var named []string
	for _, field := range recipeFields {
		if recipe := yamledit.Text(it.node, field); recipe != "" {
			named = append(named, e.recipePath(recipe))
		}
	}
	for _, prefix := range []string{"CONFIG_FILE=", "EVAL_CONFIG_FILE="} {
		for _, role := range []string{"worker", "prefill", "decode"} {
			for _, setting := range yamledit.Items(yamledit.Get(it.node, role, "additional-settings")) {
				// A bare file name belongs to another launcher, which takes the key's image.
				if recipe, found := strings.CutPrefix(yamledit.Text(setting), prefix); found && strings.Contains(recipe, "/") {
					named = append(named, recipe)
				}
			}
		}
	}
	refs := make([]recipeRef, len(named))
	for i, recipe := range named {
		file, selector, _ := strings.Cut(recipe, ":")
		if rest, found := strings.CutPrefix(file, "recipes/"); found {
			file = multiNodeRecipes + "/" + rest
		}
		if file = path.Clean(file); fs.ValidPath(file) {
			file = r.layout.project + file
		}
		refs[i] = recipeRef{file, selector}
	}
	return refs
}

// recipes returns every recipe that an entry uses, once each.
func (r *Repo) recipes(e *entry) []recipeRef {
	return lists.Distinct(lists.FlatMap(e.items(e.reader()), func(it item) []recipeRef { return r.recipesOf(e, it) }))
}

// readRecipe returns nil for a recipe that this repository does not hold.
func (r *Repo) readRecipe(file string) (*file, error) {
	if !fs.ValidPath(file) {
		return nil, nil
	}
	f, err := r.files.read(file)
	if absent(err) {
		return nil, nil
	}
	return f, err
}

// The fields of a recipe that may name the key's image. The first is what runs.
const (
	containerField = "model.container"
	identityField  = "identity.container.image"
)

// RecipeImage is an image field of a recipe, as one key's runs see it. Its value
// may also be an alias such as dynamo-sglang, which the launcher resolves.
type RecipeImage struct {
	File  string
	Line  int
	Field string
	Image string
	node  *yaml.Node // as written: a scalar or a YAML alias
}

// IsOtherThan reports whether the field holds an image, and another than a pin.
func (i RecipeImage) IsOtherThan(pin string) bool {
	_, err := registry.ParseRef(i.Image)
	return err == nil && !isLauncherAlias(i.Image) && !registry.SameImage(i.Image, pin)
}

// RecipeFiles returns the paths of the recipes that a key runs. It reads none of them.
func (r *Repo) RecipeFiles(key string) []string {
	var paths []string
	if e, err := r.usable(key); err == nil {
		for _, ref := range r.recipes(e) {
			paths = append(paths, ref.path)
		}
	}
	return lists.Distinct(paths)
}

// RecipeImages returns the image fields of the recipes that a key runs.
func (r *Repo) RecipeImages(key string) ([]RecipeImage, error) {
	e, err := r.usable(key)
	if err != nil {
		return nil, err
	}
	var images []RecipeImage
	for _, ref := range r.recipes(e) {
		found, err := r.imagesOf(ref)
		if err != nil {
			return nil, err
		}
		images = append(images, found...)
	}
	return lists.Distinct(images), nil
}

// imagesOf returns the image fields in effect for the variants that ref selects.
func (r *Repo) imagesOf(ref recipeRef) ([]RecipeImage, error) {
	f, err := r.readRecipe(ref.path)
	if f == nil {
		return nil, err
	}
	root, err := f.parse()
	var images []RecipeImage
	for _, field := range []string{containerField, identityField} {
		for _, node := range selectValues(root, ref.selector, field) {
			if image := strings.TrimSpace(yamledit.Text(node)); image != "" {
				images = append(images, RecipeImage{ref.path, node.Line, field, image, node})
			}
		}
	}
	return images, err
}

// selectValues returns a dotted field's value in each selected variant of a
// recipe. No selector means all of them; a zip group holds a list of values.
func selectValues(root *yaml.Node, selector, field string) []*yaml.Node {
	valueIn := func(section *yaml.Node) *yaml.Node {
		for name := range strings.SplitSeq(field, ".") {
			section = yamledit.Field(section, name)
		}
		return section
	}
	base := yamledit.Get(root, "base")
	if base == nil {
		return []*yaml.Node{valueIn(root)}
	}
	pattern, subscript, _ := strings.Cut(strings.TrimSuffix(selector, "]"), "[")
	var values []*yaml.Node
	for name, variant := range yamledit.Pairs(root) {
		if selected, _ := path.Match(pattern, name.Value); !selected && pattern != "" || yamledit.Get(variant) == nil {
			continue
		}
		if name.Value != "base" && !strings.Contains(name.Value, "override_") {
			continue
		}
		value := valueIn(variant)
		zipped := yamledit.Items(value)
		switch index, err := strconv.Atoi(subscript); {
		case value == nil:
			values = append(values, valueIn(base))
		case err == nil && index >= 0 && index < len(zipped):
			values = append(values, zipped[index])
		case zipped != nil:
			values = append(values, zipped...)
		default:
			values = append(values, value)
		}
	}
	if values == nil {
		return []*yaml.Node{valueIn(base)}
	}
	return lists.Distinct(values)
}
