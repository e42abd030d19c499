package inferencex

import (
	"cmp"
	"maps"
	"strconv"
	"strings"

	"github.com/nightbump/nightbump/internal/files/yamledit"
	"github.com/nightbump/nightbump/internal/measure"
)

// nodeCount is how many nodes a multi-node row asks the scheduler for: as the
// item says, else as its recipe says, else as its topology needs.
func (x expansion) nodeCount(row Row, it item) int {
	if yamledit.Get(it.node, "num-nodes") != nil {
		return x.size(it.node, "num-nodes")
	}
	if recipes := x.repo.recipesOf(x.entry, it); len(recipes) > 0 {
		root, err := x.repo.files.yaml(recipes[0].path)
		if err != nil && !absent(err) {
			x.err = cmp.Or(x.err, err)
		}
		document, _ := plainValue(root).(object)
		if nodes := recipeNodes(variantOf(document, recipes[0].selector)); nodes > 0 {
			return nodes
		}
	}
	return x.roleNodes(row, "prefill", row.base.Prefill) + x.roleNodes(row, "decode", row.base.Decode)
}

func (x expansion) roleNodes(row Row, name string, role measure.Role) int {
	worker := row.worker(name)
	settings, _ := worker["additional-settings"].([]any)
	for _, setting := range settings {
		text, _ := setting.(string)
		if value, found := strings.CutPrefix(text, strings.ToUpper(name)+"_NODES="); found {
			if nodes, err := strconv.Atoi(value); err == nil {
				return nodes
			}
		}
	}
	hardware, _ := worker["hardware"].(string)
	perNode := x.repo.runners.gpusPerNode(cmp.Or(hardware, x.entry.Runner))
	return (role.Workers*role.GPUsPerWorker()*row.dwdp(name) + perNode - 1) / perNode
}

type object = map[string]any

// variantOf returns the one deployment that a selector picks from a recipe
// file, or nil where it picks a group of them.
func variantOf(document object, selector string) object {
	base, layered := document["base"].(object)
	switch {
	case !layered:
		return document
	case selector == "base":
		return base
	case strings.HasPrefix(selector, "override_"):
		override, _ := document[selector].(object)
		return overlay(base, override)
	default:
		return nil
	}
}

// overlay merges maps at every depth. A null deletes.
func overlay(base, over object) object {
	merged := maps.Clone(base)
	for name, value := range over {
		under, wasMap := base[name].(object)
		if above, isMap := value.(object); isMap && wasMap {
			merged[name] = overlay(under, above)
		} else if value == nil {
			delete(merged, name)
		} else {
			merged[name] = value
		}
	}
	return merged
}

func dig(value any, path ...string) any {
	for _, name := range path {
		fields, _ := value.(object)
		value = fields[name]
	}
	return value
}

// recipeNodes adds up a recipe's roles, services and dedicated nodes. It is 0
// where the recipe gives its roles no nodes.
func recipeNodes(recipe object) int {
	total := 0
	roles, _ := recipe["roles"].(object)
	for _, role := range roles {
		nodes, _ := dig(role, "nodes").(int) // a colocated role has none
		total += nodes
	}
	if total == 0 {
		return 0
	}
	placedAlone := func(section any) bool { return dig(section, "placement", "node") == "dedicated" }
	discoveryAlone := dig(recipe, "infra", "etcd_nats_dedicated_node") == true
	services, _ := recipe["services"].([]any)
	for _, service := range services {
		if dig(service, "enabled") == false {
			continue
		}
		nodes, _ := dig(service, "nodes").(int)
		total += nodes
		if kind := dig(service, "type"); kind == "etcd" || kind == "nats" {
			discoveryAlone = placedAlone(service)
		}
	}
	dedicated := 0
	for _, alone := range []bool{
		discoveryAlone,
		placedAlone(recipe["frontend"]) || dig(recipe, "frontend", "dedicated_node") == true,
		placedAlone(recipe["benchmark"]) || dig(recipe, "benchmark", "client_dedicated_node") == true,
	} {
		if alone {
			dedicated++
		}
	}
	if dig(recipe, "benchmark", "colocate_with_frontend") != false {
		dedicated = min(dedicated, 1)
	}
	return total + dedicated
}
