package inferencex

import (
	"cmp"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strconv"

	"gopkg.in/yaml.v3"

	"github.com/nightbump/nightbump/internal/files/yamledit"
	"github.com/nightbump/nightbump/internal/lists"
	"github.com/nightbump/nightbump/internal/measure"
)

const (
	maxPointsPerKey = 10_000 // the largest real key has about 50

	// The generator's constants.
	contextMargin  = 256
	agenticSeconds = 3600
	maxOffloadMiB  = 2_861_022
)

// item is one element of a search space.
type item struct {
	node    *yaml.Node
	block   *yaml.Node // the scenario that holds it
	agentic bool
}

// items returns an entry's search spaces in matrix order.
func (e *entry) items(read *reader) []item {
	var items []item
	for _, scenario := range []string{fixedScenario, agenticScenario} {
		for _, block := range read.list(yamledit.Get(e.node, "scenarios"), scenario) {
			read.require(block, "search-space")
			for _, node := range read.list(block, "search-space") {
				items = append(items, item{node, block, scenario == agenticScenario})
			}
		}
	}
	return items
}

// expansion turns the items of one entry into rows.
type expansion struct {
	*reader
	repo  *Repo
	entry *entry
}

// expand returns the throughput rows of an entry that pass a filter.
func (r *Repo) expand(e *entry, f Filter) ([]Row, error) {
	x := expansion{e.reader(), r, e}
	var rows []Row
	points := 0
	for _, it := range e.items(x.reader) {
		row, concs := x.template(it), x.concs(it.node)
		if points += len(concs); points > maxPointsPerKey {
			x.fail(it.node, "expands to more than the limit of %d points", maxPointsPerKey)
		}
		if x.err != nil {
			break
		}
		row.configConcs = slices.Clone(concs)
		rows = append(rows, spread(row, f.keep(row.base.Identity, concs))...)
	}
	return rows, x.err
}

// spread gives each concurrency its own job, except on several nodes at a
// fixed length, where one deployment serves them all.
func spread(template Row, concs []int) []Row {
	id := template.base.Identity
	if id.Multinode && !id.Agentic && len(concs) > 0 {
		return []Row{template.at(concs...).named()}
	}
	return lists.Map(concs, func(conc int) Row { return template.at(conc).named() })
}

func (x expansion) concs(node *yaml.Node) []int {
	var concs []int
	for _, conc := range x.list(node, "conc-list") {
		concs = append(concs, x.count(conc, "each value of conc-list", 1))
	}
	if concs != nil {
		return concs
	}
	if yamledit.Get(node, "conc-start") == nil || yamledit.Get(node, "conc-end") == nil {
		x.fail(node, "give either conc-list, or conc-start with conc-end")
	}
	start, end := x.size(node, "conc-start"), x.size(node, "conc-end")
	if start > end {
		x.fail(node, "conc-start is above conc-end")
	}
	for conc := start; conc < end; conc *= 2 {
		concs = append(concs, conc)
	}
	return append(concs, end)
}

// template returns an item's row without its concurrency and name.
func (x expansion) template(it item) Row {
	e, spec := x.entry, x.text(it.node, "spec-decoding", "none")
	row := Row{
		e2e: x.repo.layout.e2e,
		base: measure.Point{Key: e.Key, Model: e.model, Runner: e.Runner, Image: e.Image, Identity: measure.Identity{
			ModelPrefix: e.ModelPrefix, Hardware: e.Hardware, Framework: e.Framework, Precision: e.precision,
			SpecDecoding: spec, Multinode: e.multinode, Disagg: e.disagg, Agentic: it.agentic,
		}},
		fields: map[string]any{
			"image": e.Image, "model": e.model, "model-prefix": e.ModelPrefix, "precision": e.precision,
			"framework": e.Framework, "runner": e.Runner, "spec-decoding": spec,
		},
	}
	x.addComponents(&row, it)
	if e.multinode {
		x.addWorkers(&row, it)
	} else {
		x.addSingleNode(&row, it)
	}
	if it.agentic {
		x.addAgentic(&row, it)
	} else {
		x.addFixed(&row, it)
	}
	if e.multinode {
		x.addClient(&row, it)
	}
	row.base.NodeCount = x.nodesOf(row)
	return row
}

func (x expansion) addComponents(row *Row, it item) {
	inherited := func(name string) *yaml.Node {
		node := cmp.Or(yamledit.Get(it.node, name), yamledit.Get(x.entry.node, name))
		if node != nil {
			row.fields[name] = plainValue(node)
		}
		return node
	}
	row.base.Router = yamledit.Text(inherited("router"), "name")
	row.base.KVTransfer = yamledit.Text(inherited("kv-p2p-transfer"))
	for _, name := range recipeFields {
		if recipe := x.text(it.node, name, ""); recipe != "" {
			row.fields[name] = x.entry.recipePath(recipe)
		}
	}
	for _, name := range []string{"power", "cpu-power"} {
		if x.flag(it.node, name) {
			row.fields[name] = true
		}
	}
}

func (x expansion) role(node *yaml.Node) measure.Role {
	x.require(node, "tp")
	return measure.Role{
		TP: x.size(node, "tp"), PP: x.size(node, "pp"), DCP: x.size(node, "dcp-size"), PCP: x.size(node, "pcp-size"),
		EP: x.size(node, "ep"), DPAttention: x.flag(node, "dp-attn"),
	}
}

func (x expansion) addSingleNode(row *Row, it item) {
	role := x.role(it.node)
	row.base.Prefill = role
	maps.Copy(row.fields, map[string]any{
		"tp": role.TP, "pp": role.PP, "dcp-size": role.DCP, "pcp-size": role.PCP, "ep": role.EP, "dp-attn": role.DPAttention,
	})
}

// worker returns a worker block as written, with the generator's defaults.
func (x expansion) worker(node *yaml.Node) (measure.Role, map[string]any) {
	role := x.role(node)
	role.Workers = 1
	if workers := yamledit.Get(node, "num-worker"); workers != nil {
		role.Workers = x.count(workers, "num-worker", 0)
	}
	if dwdp := x.size(node, "dwdp-size"); dwdp > 1 {
		role.DWDP = dwdp
	}
	fields := map[string]any{}
	written, _ := plainValue(node).(map[string]any)
	maps.Copy(fields, written)
	maps.Copy(fields, map[string]any{"num-worker": role.Workers, "pp": role.PP, "dcp-size": role.DCP, "pcp-size": role.PCP})
	return role, fields
}

func (x expansion) addWorkers(row *Row, it item) {
	if only := yamledit.Get(it.node, "worker"); only != nil {
		role, prefill := x.worker(only)
		decode := maps.Clone(prefill)
		decode["num-worker"] = 0
		delete(decode, "additional-settings")
		row.base.Prefill, row.fields["prefill"], row.fields["decode"] = role, prefill, decode
	} else if x.require(it.node, "prefill", "decode"); x.err == nil {
		row.base.Prefill, row.fields["prefill"] = x.worker(yamledit.Get(it.node, "prefill"))
		row.base.Decode, row.fields["decode"] = x.worker(yamledit.Get(it.node, "decode"))
		if row.base.Decode.Workers == 0 {
			row.base.Decode = measure.Role{}
		}
	}
	row.fields["disagg"] = x.entry.disagg
	if row.e2e && x.err == nil {
		row.fields["node-count"] = x.nodeCount(*row, it)
	}
}

func (x expansion) addFixed(row *Row, it item) {
	x.require(it.block, "isl", "osl")
	isl, osl := x.size(it.block, "isl"), x.size(it.block, "osl")
	row.base.ISL, row.base.OSL = isl, osl
	maps.Copy(row.fields, map[string]any{
		"isl": isl, "osl": osl, "max-model-len": isl + osl + contextMargin, "disagg": x.entry.disagg, "run-eval": false,
	})
	if x.flag(it.block, "require-power") || x.flag(it.block, "require_power") {
		row.fields["require-power"] = true
	}
}

func (x expansion) addAgentic(row *Row, it item) {
	row.base.KVOffloading = x.text(it.node, "kv-offloading", "none")
	maps.Copy(row.fields, map[string]any{
		"scenario-type": agenticScenario, "duration": agenticSeconds,
		"kv-offloading": row.base.KVOffloading, "total-cpu-dram-gb": 0,
	})
	if backend := yamledit.Get(it.node, "kv-offload-backend"); backend != nil {
		row.fields["kv-offload-backend"] = plainValue(backend)
		row.base.KVBackend = yamledit.Text(backend, "name")
	}
	if row.base.KVOffloading == "dram" {
		x.require(it.node, "kv-offload-backend")
		row.fields["total-cpu-dram-gb"] = x.offloadGB(*row, it)
	}
}

// offloadGB is the share of a node's memory that one server may offload to. The
// arithmetic is exact, because the result is part of the point key.
func (x expansion) offloadGB(row Row, it item) int {
	runners, runner := x.repo.runners, x.entry.Runner
	mib, known := plainValue(yamledit.Get(runners.facts[runner], "available-cpu-dram-mib")).(int)
	if !known {
		x.fail(it.node, "offloading to dram needs available-cpu-dram-mib for %s in %s", runner, runners.file)
		return 0
	}
	var fraction float64
	if node := yamledit.Get(it.block, "dram-utilization"); node == nil || node.Decode(&fraction) != nil || !(fraction > 0 && fraction <= 1) {
		x.fail(cmp.Or(node, it.block), "offloading to dram needs a dram-utilization above 0 and at most 1")
		return 0
	}
	perNode := runners.gpusPerNode(runner)
	gpus := min(row.base.Prefill.GPUsPerWorker(), perNode)
	gb, _ := new(big.Rat).SetString(strconv.FormatFloat(fraction, 'f', -1, 64))
	gb.Mul(gb, big.NewRat(int64(min(mib, maxOffloadMiB))<<20, 1e9))
	gb.Mul(gb, big.NewRat(int64(gpus), int64(perNode)))
	return int(new(big.Int).Quo(gb.Num(), gb.Denom()).Int64())
}

// worker returns the row's prefill or decode block; nil on a single node.
func (r Row) worker(role string) map[string]any {
	fields, _ := r.fields[role].(map[string]any)
	return fields
}

func (r Row) dwdp(role string) int {
	size, _ := r.worker(role)["dwdp-size"].(int)
	return max(size, 1)
}

// named returns the row with its exp-name.
func (r Row) named() Row {
	id, offload := r.base.Identity, ""
	if id.KVOffloading != "none" {
		offload = fmt.Sprintf("_kv%s-%s", id.KVOffloading, id.KVBackend)
	}
	var name string
	switch {
	case !id.Agentic:
		name = cmp.Or(seqLen(id), fmt.Sprintf("%d_%d", id.ISL, id.OSL))
	case id.Multinode:
		name = fmt.Sprintf("p%s_d%s_conc%d%s", r.workerTag("prefill"), r.workerTag("decode"), r.concs[0], offload)
	default:
		name = fmt.Sprintf("tp%d_conc%d%s", id.Prefill.TP, r.concs[0], cmp.Or(offload, "_kvnone"))
		if id.SpecDecoding != "none" {
			name += "_spec-" + id.SpecDecoding
		}
	}
	return r.with(map[string]any{"exp-name": id.ModelPrefix + "_" + name})
}

func (r Row) workerTag(role string) string {
	worker := r.worker(role)
	tag := fmt.Sprintf("%vx%v", worker["num-worker"], worker["tp"])
	if ep, _ := worker["ep"].(int); ep > 1 {
		tag += fmt.Sprintf("ep%d", ep)
	}
	if worker["dp-attn"] == true {
		tag += "dpa"
	}
	if dwdp := r.dwdp(role); dwdp > 1 {
		tag += fmt.Sprintf("dwdp%d", dwdp)
	}
	return tag
}
