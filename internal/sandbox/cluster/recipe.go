package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/nightbump/nightbump/internal/sandbox/bench"
	"github.com/nightbump/nightbump/internal/sandbox/engine"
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

// readRecipe returns the server's flags. It refuses a recipe that names another image than the master config.
func (t *Tree) readRecipe(row bench.Row) (engine.Args, error) {
	text, local := recipeOf(row)
	if text == "" {
		return nil, nil
	}
	name := parseRecipeName(text)
	data, err := fs.ReadFile(t.files, t.root+name.path)
	if errors.Is(err, fs.ErrNotExist) && !local {
		return nil, nil // it comes with srt-slurm
	} else if err != nil {
		return nil, err
	}
	var document yaml.Node
	if err := yaml.Unmarshal(data, &document); err != nil {
		return nil, fmt.Errorf("%s: %w", name.path, err)
	}
	if len(document.Content) == 0 {
		return nil, fmt.Errorf("%s is empty", name.path)
	}
	for _, field := range []string{"model.container", "identity.container.image"} {
		image := name.lookUp(document.Content[0], field)
		isAlias := !strings.Contains(image, ":") // the launcher maps it to the master's image
		if !isAlias && normal(image) != normal(row.Image) {
			return nil, fmt.Errorf("%s: %s is %s, but the master config's image is %s", name.path, field, image, row.Image)
		}
	}
	return name.args(document.Content[0]), nil
}

// args returns the flags of all roles in the selected variant, merged over the base.
func (n recipeName) args(recipe *yaml.Node) engine.Args {
	args := engine.Args{}
	for _, layer := range []*yaml.Node{recipe, child(recipe, "base"), child(recipe, n.variant)} {
		roles := children(child(layer, "roles"))
		for _, role := range slices.Sorted(maps.Keys(roles)) {
			for key, node := range children(child(roles[role], "args")) {
				switch name, value := strings.ReplaceAll(key, "_", "-"), n.pick(node); {
				case value.Tag == "!!null", value.Tag == "!!bool" && strings.EqualFold(value.Value, "false"):
					delete(args, name)
				case value.Tag == "!!bool":
					args[name] = ""
				default:
					args[name] = value.Value
				}
			}
		}
	}
	return args
}

// pick returns the selected element of a zipped list, and any other value as it is.
func (n recipeName) pick(value *yaml.Node) *yaml.Node {
	if value.Kind == yaml.SequenceNode && len(value.Content) > 0 {
		value = value.Content[min(n.index, len(value.Content)-1)]
	}
	return cmp.Or(value.Alias, value)
}

// lookUp returns a field of the selected variant, merged over the base.
func (n recipeName) lookUp(recipe *yaml.Node, field string) string {
	for _, value := range []*yaml.Node{child(recipe, n.variant), child(recipe, "base"), recipe} {
		for key := range strings.SplitSeq(field, ".") {
			value = child(value, key)
		}
		if value != nil {
			return n.pick(value).Value
		}
	}
	return ""
}

func child(mapping *yaml.Node, key string) *yaml.Node { return children(mapping)[key] }

// children returns a mapping's values by key. Real recipes repeat keys, and as
// in Python the last one counts.
func children(mapping *yaml.Node) map[string]*yaml.Node {
	values, seen := map[string]*yaml.Node{}, map[*yaml.Node]bool{}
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
			if key, value := source.Content[i].Value, source.Content[i+1]; key == "<<" {
				sources = append(sources, value)
			} else if values[key] == nil {
				values[key] = cmp.Or(value.Alias, value)
			}
		}
	}
	return values
}

func normal(image string) string {
	return strings.TrimPrefix(strings.Replace(image, "#", "/", 1), "docker.io/")
}
