package cluster

import (
	"io/fs"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/nightbump/nightbump/internal/sandbox/bench"
)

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
			recipes[name.path] = t.parsedOrNil(name.path)
		}
		rows[i].Client.Env = name.clientEnv(recipes[name.path])
		// Only the launcher of inferencex-e2e/ writes the row's list into the recipe.
		if !t.E2E() && !row.Agentic() {
			rows[i].Client.Concs = name.concurrencies(recipes[name.path])
		}
	}
}

func (t *Tree) parsedOrNil(path string) *yaml.Node {
	var document yaml.Node
	data, err := fs.ReadFile(t.files, t.root+path)
	if err != nil || yaml.Unmarshal(data, &document) != nil || len(document.Content) == 0 {
		return nil
	}
	return document.Content[0]
}

// clientEnv returns benchmark.env of the selected variant, merged over the base.
func (n recipeName) clientEnv(recipe *yaml.Node) map[string]string {
	env := map[string]string{}
	for _, layer := range []*yaml.Node{recipe, child(recipe, "base"), child(recipe, n.variant)} {
		for name, node := range children(child(child(layer, "benchmark"), "env")) {
			if value := n.pick(node); value.Tag == "!!null" {
				delete(env, name)
			} else {
				env[name] = value.Value
			}
		}
	}
	return env
}

// concurrencies returns benchmark.concurrencies, which is a list or a text such as 8x32.
func (n recipeName) concurrencies(recipe *yaml.Node) (concs []int) {
	var stated *yaml.Node
	for _, layer := range []*yaml.Node{recipe, child(recipe, "base")} {
		if node := child(child(layer, "benchmark"), "concurrencies"); node != nil {
			stated = node
		}
	}
	if node := child(child(child(recipe, n.variant), "benchmark"), "concurrencies"); node != nil {
		stated = node
		if strings.HasPrefix(n.variant, "zip_") {
			stated = n.pick(node)
		}
	}
	if stated == nil {
		return nil
	}
	words := strings.Split(stated.Value, "x")
	for _, item := range stated.Content {
		words = append(words, item.Value)
	}
	for _, word := range words {
		if conc, err := strconv.Atoi(strings.TrimSpace(word)); err == nil && conc > 0 {
			concs = append(concs, conc)
		}
	}
	return concs
}
