package inferencex

import (
	"cmp"
	"slices"

	"github.com/nightbump/nightbump/internal/lists"
	"github.com/nightbump/nightbump/internal/measure"
)

// minEvalConc is the lowest concurrency at which the generator likes to evaluate.
const minEvalConc = 16

// suite is an eval harness and its task. The zero task means gsm8k.
type suite struct{ framework, name string }

var (
	gsm8k = suite{framework: "lm-eval"}

	// vendorSuites run on every agentic row of these models, by model prefix.
	vendorSuites = map[string]suite{
		"kimik3":    {"kimi-vendor", "kimi_tool_call_schema_full"},
		"minimaxm3": {"minimax-vendor", "minimax_m3_full"},
	}
)

// deployment groups the rows that one eval stands for. Fields that a rule does
// not tell apart stay zero.
type deployment struct {
	model, runner, framework, precision string
	spec, image                         string
	dpAttention                         bool
}

func (r Row) deployment() deployment {
	return deployment{model: r.base.Model, runner: r.base.Runner, framework: r.base.Framework, precision: r.base.Precision}
}

func (r Row) serving() deployment {
	d := r.deployment()
	d.spec, d.dpAttention = r.base.SpecDecoding, r.base.Prefill.DPAttention
	return d
}

// defaultEvals returns the eval jobs that a sweep of the rows runs.
func defaultEvals(rows []Row, e2e bool) []Row {
	agentic := agenticPicks(rows, e2e)
	picked := map[int]bool{}
	for _, i := range slices.Concat(fixedPicks(rows), agentic) {
		picked[i] = true
	}
	vendorOf := func(row Row) (suite, bool) {
		s, found := vendorSuites[row.base.ModelPrefix]
		return s, found && e2e && row.base.Agentic
	}
	evals := []Row{}
	for i, row := range rows {
		if vendor, found := vendorOf(row); found {
			evals = append(evals, row.asEval(vendor))
		} else if picked[i] {
			evals = append(evals, row.asEval(gsm8k))
		}
	}
	for _, i := range agentic {
		if _, found := vendorOf(rows[i]); found {
			evals = append(evals, rows[i].asEval(gsm8k))
		}
	}
	if e2e {
		return dropColliding(evals)
	}
	return evals
}

// fixedPicks evaluates 8k1k only: a single node at its median and highest
// concurrency, and each multi-node shape at its highest.
func fixedPicks(rows []Row) []int {
	eligible := func(row Row) bool { return seqLen(row.base.Identity) == "8k1k" && row.highestConc() >= minEvalConc }
	picks := highestOfEachShape(rows, eligible)
	for _, group := range groupRows(rows, func(row Row) (deployment, bool) {
		return row.serving(), eligible(row) && !row.base.Multinode
	}) {
		concs := lists.SortedSet(lists.Map(group, func(i int) int { return rows[i].highestConc() }))
		for _, i := range group {
			if conc := rows[i].highestConc(); conc == concs[len(concs)/2] || conc == concs[len(concs)-1] {
				picks = append(picks, i)
			}
		}
	}
	return picks
}

// agenticPicks evaluates each single-node deployment and each multi-node shape
// at its highest concurrency.
func agenticPicks(rows []Row, e2e bool) []int {
	var picks []int
	for _, group := range groupRows(rows, func(row Row) (deployment, bool) {
		d := row.deployment()
		if e2e {
			d = row.serving()
			d.image = row.base.Image
		}
		return d, row.base.Agentic && !row.base.Multinode
	}) {
		picks = append(picks, slices.MaxFunc(group, byHighestConc(rows)))
	}
	picks = append(picks, highestOfEachShape(rows, func(row Row) bool {
		return row.base.Agentic && row.highestConc() >= minEvalConc
	})...)
	// The later generator leaves no deployment without an eval.
	for _, group := range groupRows(rows, func(row Row) (deployment, bool) {
		return row.deployment(), e2e && row.base.Agentic && row.base.Multinode
	}) {
		if top := slices.MaxFunc(group, byHighestConc(rows)); rows[top].highestConc() < minEvalConc {
			picks = append(picks, top)
		}
	}
	return picks
}

func highestOfEachShape(rows []Row, eligible func(Row) bool) []int {
	var picks []int
	for _, group := range groupRows(rows, func(row Row) (string, bool) {
		if !row.base.Multinode || !eligible(row) {
			return "", false
		}
		return row.shape(), true
	}) {
		picks = append(picks, slices.MaxFunc(group, byHighestConc(rows)))
	}
	return picks
}

func (r Row) asEval(s suite) Row {
	r = r.with(map[string]any{"run-eval": true, "eval-only": true})
	delete(r.fields, "require-power")
	if r.base.Multinode {
		r.fields["eval-conc"] = r.highestConc()
	}
	if r.e2e {
		r.fields["eval-framework"], r.fields["eval-suite"] = s.framework, s.name
	}
	return r
}

// dropColliding keeps one of the evals that the dashboard would store as one
// result, preferring one without KV offloading.
func dropColliding(evals []Row) []Row {
	type stored struct {
		measure.Identity
		model, runner, suite string
	}
	offloads := func(i int) bool { return evals[i].base.KVOffloading == "dram" }
	var kept []int
	for _, group := range groupRows(evals, func(row Row) (stored, bool) {
		e := row.Eval()
		e.KVOffloading, e.KVBackend, e.Router, e.KVTransfer = "", "", "", ""
		for _, role := range []*measure.Role{&e.Prefill, &e.Decode} {
			role.PP, role.DCP, role.PCP, role.DWDP = 0, 0, 0, 0
		}
		return stored{e.Identity, row.base.Model, e.Runner, e.Suite}, true
	}) {
		plain := slices.IndexFunc(group, func(i int) bool { return !offloads(i) })
		kept = append(kept, group[max(plain, 0)])
	}
	return rowsAt(evals, kept)
}

// rowsAt returns the rows with some indexes, in row order.
func rowsAt(rows []Row, indexes []int) []Row {
	return lists.Map(lists.SortedSet(indexes), func(i int) Row { return rows[i] })
}

// groupRows returns the indexes of the rows that keyOf accepts, by their key.
// Groups and their members are in row order.
func groupRows[K comparable](rows []Row, keyOf func(Row) (K, bool)) [][]int {
	var accepted []int
	keys := make([]K, len(rows))
	for i, row := range rows {
		if key, accepts := keyOf(row); accepts {
			keys[i] = key
			accepted = append(accepted, i)
		}
	}
	return lists.GroupBy(accepted, func(i int) K { return keys[i] })
}

func byHighestConc(rows []Row) func(a, b int) int {
	return func(a, b int) int { return cmp.Compare(rows[a].highestConc(), rows[b].highestConc()) }
}
