package cluster

import (
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"strconv"
	"strings"

	"github.com/nightbump/nightbump/internal/input"
	"github.com/nightbump/nightbump/internal/sandbox/bench"
)

// recipeName is a recipe file and the variant of it that a job runs.
type recipeName struct {
	path, variant string
	index         int // into the lists of a zipped variant
}

var indexedVariant = regexp.MustCompile(`^(.*)\[(\d+)\]$`)

func parseRecipeName(text string) recipeName {
	var name recipeName
	name.path, name.variant, _ = strings.Cut(text, ":")
	if inner, ok := strings.CutPrefix(name.path, "recipes/"); ok {
		name.path = "benchmarks/multi_node/srt-slurm-recipes/" + inner
	}
	if m := indexedVariant.FindStringSubmatch(name.variant); m != nil {
		name.variant = m[1]
		name.index, _ = strconv.Atoi(m[2]) // out of range selects nothing
	}
	return name
}

// recipeOf returns the recipe that a row names, if any, and whether it has to be in the repository.
func recipeOf(row bench.Row) (name string, local bool) {
	settings := map[string]string{}
	for _, worker := range []bench.Worker{row.Decode, row.Prefill} {
		for _, setting := range worker.Settings {
			name, value, _ := strings.Cut(setting, "=")
			settings[name] = value
		}
	}
	switch {
	case row.EvalOnly && row.EvalRecipe != "":
		return row.EvalRecipe, true
	case row.Recipe != "":
		return row.Recipe, true
	case row.EvalOnly && settings["EVAL_CONFIG_FILE"] != "":
		return settings["EVAL_CONFIG_FILE"], false
	default:
		return settings["CONFIG_FILE"], false
	}
}

// checkRecipe refuses a recipe that names another image than the master config.
func (t *Tree) checkRecipe(row bench.Row) error {
	text, local := recipeOf(row)
	if text == "" {
		return nil
	}
	name := parseRecipeName(text)
	data, err := fs.ReadFile(t.files, t.root+name.path)
	if errors.Is(err, fs.ErrNotExist) && !local {
		return nil // it comes with srt-slurm
	} else if err != nil {
		return err
	}
	root, err := input.ParseYAML(name.path, data)
	if err != nil || root == nil {
		return errors.Join(fmt.Errorf("%s is not a recipe", name.path), err)
	}
	var recipe map[string]any
	if err := root.Decode(&recipe); err != nil {
		return fmt.Errorf("%s: %w", name.path, err)
	}
	for _, field := range []string{"model.container", "identity.container.image"} {
		image := name.lookUp(recipe, field)
		isAlias := !strings.Contains(image, ":") // the launcher maps it to the master's image
		if !isAlias && normal(image) != normal(row.Image) {
			return fmt.Errorf("%s: %s is %s, but the master config's image is %s", name.path, field, image, row.Image)
		}
	}
	return nil
}

// lookUp returns a field of the selected variant, merged over the base.
func (n recipeName) lookUp(recipe map[string]any, field string) string {
	for _, value := range []any{recipe[n.variant], recipe["base"], recipe} {
		for key := range strings.SplitSeq(field, ".") {
			mapping, _ := value.(map[string]any)
			value = mapping[key]
		}
		if zipped, ok := value.([]any); ok && len(zipped) > 0 {
			value = zipped[min(n.index, len(zipped)-1)]
		}
		if text, ok := value.(string); ok {
			return text
		}
	}
	return ""
}

func normal(image string) string {
	return strings.TrimPrefix(strings.Replace(image, "#", "/", 1), "docker.io/")
}
