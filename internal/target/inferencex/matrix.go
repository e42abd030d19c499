package inferencex

import (
	"slices"

	"github.com/nightbump/nightbump/internal/files/input"
	"github.com/nightbump/nightbump/internal/lists"
	"github.com/nightbump/nightbump/internal/measure"
)

// Filter is the generator's --conc, --seq-lens, --scenario-type and --smoke. An
// empty list keeps everything. The lists act before evals are chosen.
type Filter struct {
	Concs     []int
	SeqLens   []string // 1k1k or 8k1k; agentic rows have no length and stay
	Scenarios []string // fixed-seq-len or agentic-coding
	Smoke     bool
}

func (f Filter) validate() error {
	for _, length := range f.SeqLens {
		if length != "1k1k" && length != "8k1k" {
			return input.Errorf("unknown sequence length %q: use 1k1k or 8k1k", length)
		}
	}
	for _, scenario := range f.Scenarios {
		if scenario != fixedScenario && scenario != agenticScenario {
			return input.Errorf("unknown scenario type %q: use %s or %s", scenario, fixedScenario, agenticScenario)
		}
	}
	return nil
}

// admits reports whether a point passes the filter's lists.
func (f Filter) admits(id measure.Identity) bool {
	scenario := fixedScenario
	if id.Agentic {
		scenario = agenticScenario
	}
	return allows(f.Concs, id.Conc) && allows(f.Scenarios, scenario) && (id.Agentic || allows(f.SeqLens, seqLen(id)))
}

// keep returns the concurrencies at which a deployment passes the filter.
func (f Filter) keep(id measure.Identity, concs []int) []int {
	return slices.DeleteFunc(concs, func(conc int) bool {
		id.Conc = conc
		return !f.admits(id)
	})
}

func allows[T comparable](list []T, value T) bool {
	return len(list) == 0 || slices.Contains(list, value)
}

// Matrix is the jobs of a run.
type Matrix struct {
	Throughput []Row `json:"throughput"`
	Evals      []Row `json:"evals"`
}

// Matrix expands keys, in the order given, as the repository's generator does.
// Evals are chosen over all of them together.
func (r *Repo) Matrix(keys []string, f Filter) (Matrix, error) {
	if err := f.validate(); err != nil {
		return Matrix{}, err
	}
	throughput := []Row{}
	for _, key := range lists.Distinct(keys) {
		e, err := r.usable(key)
		if err != nil {
			return Matrix{}, err
		}
		rows, err := r.expand(e, f)
		if err != nil {
			return Matrix{}, err
		}
		throughput = append(throughput, rows...)
	}
	m := Matrix{throughput, defaultEvals(throughput, r.layout.e2e)}
	if f.Smoke {
		m = m.smoke()
	}
	return m, nil
}

// smoke keeps the lowest concurrency of each shape, and of each shape's evals
// the lowest of each suite.
func (m Matrix) smoke() Matrix {
	throughput := lists.Map(m.Throughput, func(row Row) Row { return row.at(slices.Min(row.concs)) })
	evals := lists.Map(m.Evals, func(row Row) Row {
		if !row.base.Multinode {
			return row
		}
		return row.at(row.highestConc()).with(map[string]any{"eval-all-concs": false})
	})
	return Matrix{lowestOfEachShape(throughput), lowestOfEachShape(evals)}
}

func lowestOfEachShape(rows []Row) []Row {
	var kept []int
	for _, group := range groupRows(rows, func(row Row) (string, bool) { return row.shape(), true }) {
		kept = append(kept, slices.MinFunc(group, byHighestConc(rows)))
	}
	return rowsAt(rows, kept)
}

// Selection returns what the matrix measures.
func (m Matrix) Selection() measure.Selection {
	s := measure.Selection{Points: lists.FlatMap(m.Throughput, Row.Points)}
	for _, row := range m.Evals {
		s.Evals = append(s.Evals, row.Eval())
	}
	return s
}
