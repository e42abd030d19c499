package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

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
	var document yaml.Node
	if err := yaml.Unmarshal(data, &document); err != nil {
		return fmt.Errorf("%s: %w", name.path, err)
	}
	if len(document.Content) == 0 {
		return fmt.Errorf("%s is empty", name.path)
	}
	for _, field := range []string{"model.container", "identity.container.image"} {
		image := name.lookUp(document.Content[0], field)
		isAlias := !strings.Contains(image, ":") // the launcher maps it to the master's image
		if !isAlias && normal(image) != normal(row.Image) {
			return fmt.Errorf("%s: %s is %s, but the master config's image is %s", name.path, field, image, row.Image)
		}
	}
	return nil
}

// lookUp returns a field of the selected variant, merged over the base.
func (n recipeName) lookUp(recipe *yaml.Node, field string) string {
	for _, value := range []*yaml.Node{child(recipe, n.variant), child(recipe, "base"), recipe} {
		for key := range strings.SplitSeq(field, ".") {
			value = child(value, key)
		}
		if value != nil && value.Kind == yaml.SequenceNode && len(value.Content) > 0 {
			value = value.Content[min(n.index, len(value.Content)-1)]
		}
		if value != nil {
			return cmp.Or(value.Alias, value).Value
		}
	}
	return ""
}

// child returns a mapping's value, or nil. Real recipes repeat keys, and as in
// Python the last one counts.
func child(mapping *yaml.Node, key string) *yaml.Node {
	seen := map[*yaml.Node]bool{}
	for sources := []*yaml.Node{mapping}; len(sources) > 0; sources = sources[1:] {
		if sources[0] == nil || seen[sources[0]] {
			continue
		}
		source := cmp.Or(sources[0].Alias, sources[0])
		if seen[sources[0]] = true; source.Kind == yaml.SequenceNode {
			sources = append(sources, source.Content...)
			continue
		}
		for i := len(source.Content) - 2; i >= 0; i -= 2 {
			switch value := source.Content[i+1]; source.Content[i].Value {
			case key:
				return cmp.Or(value.Alias, value)
			case "<<":
				sources = append(sources, value)
			}
		}
	}
	return nil
}

func normal(image string) string {
	return strings.TrimPrefix(strings.Replace(image, "#", "/", 1), "docker.io/")
}
