package inferencex

import (
	"io/fs"
	"path"
	"strings"

	"github.com/nightbump/nightbump/internal/yamledit"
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
