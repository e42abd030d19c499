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

	"github.com/nightbump/nightbump/internal/files/yamledit"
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
	recipe, err := t.parseRecipe(name.path)
	if errors.Is(err, fs.ErrNotExist) && !local {
		return nil, nil // it comes with srt-slurm
	} else if err != nil {
		return nil, err
	}
	for _, field := range []string{"model.container", "identity.container.image"} {
		image := name.lookUp(recipe, field)
		isAlias := !strings.Contains(image, ":") // the launcher maps it to the master's image
		if !isAlias && normal(image) != normal(row.Image) {
			return nil, fmt.Errorf("%s: %s is %s, but the master config's image is %s", name.path, field, image, row.Image)
		}
	}
	return name.args(recipe), nil
}

// parseRecipe lets the last of a repeated key count, as Python does. Real recipes repeat keys.
func (t *Tree) parseRecipe(path string) (*yaml.Node, error) {
	data, err := fs.ReadFile(t.files, t.root+path)
	if err != nil {
		return nil, err
	}
	recipe, err := yamledit.ParseLastWins(path, data)
	if recipe == nil && err == nil {
		return nil, fmt.Errorf("%s is empty", path)
	}
	return recipe, err
}

// layers returns the parts of a recipe that make the selected variant, each overriding those before it.
func (n recipeName) layers(recipe *yaml.Node) []*yaml.Node {
	return []*yaml.Node{recipe, yamledit.Get(recipe, "base"), yamledit.Get(recipe, n.variant)}
}

// args returns the flags of all roles in the selected variant, merged over the base.
func (n recipeName) args(recipe *yaml.Node) engine.Args {
	args := engine.Args{}
	for _, layer := range n.layers(recipe) {
		roles := map[string]*yaml.Node{}
		for name, role := range yamledit.Pairs(yamledit.Get(layer, "roles")) {
			roles[name.Value] = role
		}
		for _, role := range slices.Sorted(maps.Keys(roles)) {
			for key, node := range yamledit.Pairs(yamledit.Get(roles[role], "args")) {
				switch name, value := strings.ReplaceAll(key.Value, "_", "-"), n.pick(node); {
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
	if items := yamledit.Items(value); len(items) > 0 {
		value = items[min(n.index, len(items)-1)]
	}
	return cmp.Or(value.Alias, value)
}

// lookUp returns a field of the selected variant, merged over the base.
func (n recipeName) lookUp(recipe *yaml.Node, field string) string {
	for _, value := range slices.Backward(n.layers(recipe)) {
		for key := range strings.SplitSeq(field, ".") {
			value = yamledit.Field(value, key)
		}
		if value != nil {
			return n.pick(value).Value
		}
	}
	return ""
}

func normal(image string) string {
	return strings.TrimPrefix(strings.Replace(image, "#", "/", 1), "docker.io/")
}

// attachClients gives each multi-node row what its recipe tells the benchmark
// client. A recipe that cannot be read is left for the launch to report.
func (t *Tree) attachClients(rows []bench.Row) {
	recipes := map[string]*yaml.Node{}
	for i, row := range rows {
		text, _ := recipeOf(row)
		if !row.Multinode || text == "" {
			continue
		}
		name := parseRecipeName(text)
		if _, read := recipes[name.path]; !read {
			recipes[name.path], _ = t.parseRecipe(name.path)
		}
		rows[i].Client.Env = name.clientEnv(recipes[name.path])
		// Only the launcher of inferencex-e2e/ writes the row's list into the recipe.
		if !t.E2E() && !row.Agentic() {
			rows[i].Client.Concs = name.concurrencies(recipes[name.path])
		}
	}
}

// clientEnv returns benchmark.env of the selected variant, merged over the base.
func (n recipeName) clientEnv(recipe *yaml.Node) map[string]string {
	env := map[string]string{}
	for _, layer := range n.layers(recipe) {
		for name, node := range yamledit.Pairs(yamledit.Get(layer, "benchmark", "env")) {
			if value := n.pick(node); value.Tag == "!!null" {
				delete(env, name.Value)
			} else {
				env[name.Value] = value.Value
			}
		}
	}
	return env
}

// concurrencies returns benchmark.concurrencies, which is a list or a text such as 8x32.
func (n recipeName) concurrencies(recipe *yaml.Node) (concs []int) {
	var stated *yaml.Node
	for _, layer := range n.layers(recipe) {
		stated = cmp.Or(yamledit.Field(yamledit.Get(layer, "benchmark"), "concurrencies"), stated)
	}
	zipped := yamledit.Get(recipe, n.variant, "benchmark", "concurrencies")
	if zipped != nil && strings.HasPrefix(n.variant, "zip_") {
		stated = n.pick(zipped)
	}
	words := append(strings.Split(yamledit.Text(stated), "x"), yamledit.Texts(stated)...)
	for _, word := range words {
		if conc, err := strconv.Atoi(strings.TrimSpace(word)); err == nil && conc > 0 {
			concs = append(concs, conc)
		}
	}
	return concs
}
