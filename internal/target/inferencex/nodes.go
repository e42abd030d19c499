package inferencex

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/nightbump/nightbump/internal/files/yamledit"
	"github.com/nightbump/nightbump/internal/measure"
)

// nodesOf returns how many nodes a row's job takes: as the row tells the
// scheduler, else the fewest of its runner's that hold its GPUs.
func (x expansion) nodesOf(row Row) int {
	if count, stated := row.fields["node-count"].(int); stated {
		return count
	}
	perNode := x.repo.runners.gpusPerNode(row.base.Runner)
	return (row.base.GPUs() + perNode - 1) / perNode
}

// nodeCount is how many nodes a multi-node row asks the scheduler for: as the
// item says, else as its recipe says, else as its topology needs.
func (x expansion) nodeCount(row Row, it item) int {
	if yamledit.Get(it.node, "num-nodes") != nil {
		return x.size(it.node, "num-nodes")
	}
	// The generator takes no count from a zip group, even where one member is selected.
	recipes := x.repo.recipesOf(x.entry, it)
	if len(recipes) > 0 {
		recipe, err := x.repo.selectedVariant(recipes[0])
		x.err = cmp.Or(x.err, err)
		if nodes := recipeNodes(recipe); nodes > 0 && !strings.HasPrefix(recipes[0].selector, "zip_") {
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
	return (role.Workers*role.GPUsPerWorker() + perNode - 1) / perNode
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
