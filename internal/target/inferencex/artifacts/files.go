package artifacts

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/nightbump/nightbump/internal/lists"
	"github.com/nightbump/nightbump/internal/results"
	"github.com/nightbump/nightbump/internal/results/source"
)

// Parse calls visit for each artifact or dashboard row in a JSON text.
func Parse(name string, data []byte, visit func(results.Rows)) error {
	return source.EachObject(name, data, func(o object) {
		if rows := o.rows(); rows.Len() > 0 {
			visit(rows)
		}
	})
}

// parseFiles reads the rows of JSON files, up to maxRows.
func parseFiles(files []source.File, budget *source.Allowance, maxRows int) (results.Rows, error) {
	var all results.Rows
	keep := func(rows results.Rows) {
		if all.Len() <= maxRows {
			all.Add(rows)
		}
	}
	for _, folder := range lists.GroupBy(files, func(f source.File) string { return path.Dir(f.Name) }) {
		raw := rawEval{outputs: map[string]object{}}
		for _, f := range folder {
			data, err := budget.Read(f)
			if err != nil {
				return results.Rows{}, err
			}
			err = source.EachObject(f.Name, data, func(o object) {
				if !raw.take(path.Base(f.Name), o) {
					keep(o.rows())
				}
			})
			if err != nil {
				return results.Rows{}, err
			}
			if all.Len() > maxRows {
				return results.Rows{}, fmt.Errorf("%s: %w: the limit is %d rows in all", f.Name, source.ErrTooLarge, maxRows)
			}
		}
		keep(raw.rows())
	}
	return all, nil
}

// rawEval is what one eval job uploads: its identity, and lm-eval's own output.
type rawEval struct {
	meta    object
	outputs map[string]object // by concurrency where the job ran several, else under ""
}

var concInName = regexp.MustCompile(`_conc(\d+)(?:_\d+)?\.json$`)

// take keeps the last output of each concurrency, whose name holds the latest time.
func (r *rawEval) take(name string, o object) bool {
	switch {
	case name == "meta_env.json":
		r.meta = o
	case o.has("lm_eval_version"):
		conc := ""
		if match := concInName.FindStringSubmatch(name); match != nil {
			conc = match[1]
		}
		r.outputs[conc] = object{"results": o["results"], "n-samples": o["n-samples"]}
	default:
		return false
	}
	return true
}

func (r *rawEval) rows() results.Rows {
	var rows results.Rows
	if r.meta == nil {
		return rows
	}
	for _, conc := range slices.Sorted(maps.Keys(r.outputs)) {
		meta := maps.Clone(r.meta)
		if conc != "" {
			meta["conc"] = conc
		}
		rows.Scores = append(rows.Scores, rawScores(meta, r.outputs[conc])...)
	}
	return rows
}

func rawScores(meta, output object) []results.Score {
	const maxTasks = 100
	tasks := slices.Sorted(maps.Keys(output.child("results")))
	if len(tasks) > maxTasks {
		return nil
	}
	var found []results.Score
	for _, task := range tasks {
		row, scores := maps.Clone(meta), output.child("results", task)
		row["task"], row["n_eff"] = task, output.child("n-samples", task)["effective"]
		row["accuracy"] = scores["acc"]
		for _, name := range slices.Sorted(maps.Keys(scores)) {
			statistic, filter, _ := strings.Cut(name, ",")
			if !strings.HasSuffix(statistic, "_stderr") && (strings.Contains(filter, "strict") || strings.Contains(filter, "resolved")) {
				row["em_strict"] = scores[name]
			}
		}
		found = append(found, row.score())
	}
	return found
}
