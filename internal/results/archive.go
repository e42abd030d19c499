package results

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/nightbump/nightbump/internal/files/input"
	"github.com/nightbump/nightbump/internal/lists"
)

// maxFiles bounds the files of one archive or folder.
const maxFiles = 20_000

// errTooLarge is behind every refusal for size.
var errTooLarge = errors.New("is too large")

// file is a member of an archive or a folder.
type file struct {
	name string // with slashes
	open func() (io.ReadCloser, error)
}

func (f file) is(extension string) bool { return strings.EqualFold(path.Ext(f.name), extension) }

// allowance is how many more bytes may be read. Counting what is really
// unpacked, not what a header claims, is what stops a zip bomb.
type allowance struct{ left, total int64 }

func newAllowance(total int64) *allowance { return &allowance{total, total} }

func (a *allowance) read(f file) ([]byte, error) {
	reader, err := f.open()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.name, err)
	}
	defer func() { _ = reader.Close() }()
	data, err := io.ReadAll(io.LimitReader(reader, a.left+1))
	if a.left -= int64(len(data)); a.left < 0 {
		return nil, fmt.Errorf("%s: %w: the limit is %d MiB in all", f.name, errTooLarge, a.total>>20)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.name, err)
	}
	return data, nil
}

func isZip(data []byte) bool { return bytes.HasPrefix(data, []byte("PK")) }

// unzip lists an archive's files, in name order, under the archive's own name.
func unzip(name string, data []byte) ([]file, error) {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, input.At(name, 0, "is a damaged or truncated zip; fetch it again")
	}
	if len(archive.File) > maxFiles {
		return nil, fmt.Errorf("%s: %w: the limit is %d files", name, errTooLarge, maxFiles)
	}
	var files []file
	for _, member := range archive.File {
		inner := strings.ReplaceAll(member.Name, `\`, "/")
		if !member.FileInfo().IsDir() && !isHidden(path.Base(inner)) {
			files = append(files, file{name + "/" + inner, member.Open})
		}
	}
	slices.SortStableFunc(files, func(a, b file) int { return strings.Compare(a.name, b.name) })
	return files, nil
}

// isHidden covers the "._name.json" companions that macOS adds.
func isHidden(name string) bool { return strings.HasPrefix(name, ".") }

// parseFiles reads the rows of JSON files, up to maxRows.
func parseFiles(files []file, budget *allowance, maxRows int) (Rows, error) {
	var all Rows
	keep := func(rows Rows) {
		if all.Len() <= maxRows {
			all.add(rows)
		}
	}
	for _, folder := range lists.GroupBy(files, func(f file) string { return path.Dir(f.name) }) {
		raw := rawEval{outputs: map[string]object{}}
		for _, f := range folder {
			data, err := budget.read(f)
			if err != nil {
				return Rows{}, err
			}
			err = eachObject(f.name, data, func(o object) {
				if !raw.take(path.Base(f.name), o) {
					keep(o.rows())
				}
			})
			if err != nil {
				return Rows{}, err
			}
			if all.Len() > maxRows {
				return Rows{}, fmt.Errorf("%s: %w: the limit is %d rows in all", f.name, errTooLarge, maxRows)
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

func (r *rawEval) rows() Rows {
	var rows Rows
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

func rawScores(meta, output object) []Score {
	const maxTasks = 100
	tasks := slices.Sorted(maps.Keys(output.child("results")))
	if len(tasks) > maxTasks {
		return nil
	}
	var found []Score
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
