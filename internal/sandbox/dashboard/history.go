// Package dashboard stands in for the InferenceX dashboard's public API. It has
// published every pinned image several times.
package dashboard

import (
	"fmt"
	"strconv"
	"time"

	"github.com/nightbump/nightbump/internal/sandbox/bench"
)

const (
	repeats    = 5
	firstRunID = 39_000_000_001
)

// curve is what one sweep publishes.
type curve struct {
	model, hardware, framework, precision string
	agentic                               bool
}

// point is a benchmark point or an eval. Its records are simulated on demand.
type point struct {
	row   *bench.Row
	conc  int
	curve int
}

// History is all that the dashboard has published.
type History struct {
	// Noisy makes its runs scatter as those of real GPUs do. Set it before serving.
	Noisy bool

	repoURL, commit string
	dates           [repeats]string // oldest first
	curves          []*bench.Row    // the first row of each
	points, evals   []point
}

// NewHistory publishes rows on five days of the fortnight before now, as
// measured at a commit of the repository at repoURL.
func NewHistory(rows []bench.Row, repoURL, commit string, now time.Time) *History {
	h := &History{repoURL: repoURL, commit: commit}
	for i := range h.dates {
		h.dates[i] = now.UTC().AddDate(0, 0, 2*i-11).Format(time.DateOnly)
	}
	curves := map[curve]int{}
	for i := range rows {
		row := &rows[i]
		key := curve{row.Prefix, row.Hardware(), row.Framework, row.Precision, row.Agentic()}
		if _, known := curves[key]; !known {
			curves[key], h.curves = len(h.curves), append(h.curves, row)
		}
		if row.EvalOnly {
			h.evals = append(h.evals, point{row, row.EvalConc, curves[key]})
			continue
		}
		for _, conc := range row.MeasuredConcs() {
			h.points = append(h.points, point{row, conc, curves[key]})
		}
	}
	return h
}

func runID(curve, repeat int) int64 { return firstRunID + int64(curve*repeats+repeat) }

func rowID(index, repeat int) int { return index*repeats + repeat + 1 }

func (h *History) runURL(curve, repeat int) string {
	return fmt.Sprintf("%s/actions/runs/%d", h.repoURL, runID(curve, repeat))
}

// workload returns the fields that a benchmark row shares with latest-images.
func workload(row *bench.Row) bench.Record {
	if row.Agentic() {
		return bench.Record{"image": row.Image, "benchmark_type": "agentic_traces", "isl": nil, "osl": nil}
	}
	return bench.Record{"image": row.Image, "benchmark_type": "single_turn", "isl": row.ISL, "osl": row.OSL}
}

// benchmark gives its ID as a string, as the database driver does a bigint.
func (h *History) benchmark(index, repeat int) bench.Record {
	p, offload := h.points[index], "off"
	if p.row.AsReported().Offloading == "dram" {
		offload = "on"
	}
	id := strconv.Itoa(rowID(index, repeat))
	sample := bench.Measure(*p.row, p.conc, bench.Traits{}, id)
	if h.Noisy {
		sample = bench.MeasureNoisily(*p.row, p.conc, bench.Traits{}, fmt.Sprint("published ", repeat))
	}
	return p.row.Published().With(workload(p.row)).With(bench.Record{
		"id": id, "conc": p.conc, "offload_mode": offload, "recipe_fingerprint": p.row.Fingerprint,
		"date": h.dates[repeat], "run_url": h.runURL(p.curve, repeat) + "/attempts/1",
		"metrics": p.row.AsReported().Metrics(sample),
	})
}

func (h *History) evaluation(index, repeat int) bench.Record {
	p := h.evals[index]
	score := bench.Evaluate(*p.row, bench.Traits{}, h.dates[repeat])
	return p.row.Published().With(bench.Record{
		"id": rowID(index, repeat), "task": score.Task, "conc": p.conc, "date": h.dates[repeat], "run_url": h.runURL(p.curve, repeat),
		"metrics": bench.Record{"em_strict": score.Value, "em_strict_se": score.StandardError(), "n_eff": score.Samples},
	})
}
