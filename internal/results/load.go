package results

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nightbump/nightbump/internal/files/input"
	"github.com/nightbump/nightbump/internal/lists"
)

// Limits on one side of a comparison.
const (
	maxLoadBytes = 256 << 20 // zips count as they are, and again unpacked
	maxLoadRows  = 100_000
	maxZipDepth  = 2
	maxAlike     = 200 // rows of one point in one run, since matching them is quadratic
)

// Load reads the rows in a JSON file, a zip, or a folder of either. Whatever
// goes wrong is an *input.Error.
func Load(name string) (Rows, error) {
	rows, err := load(name)
	if err != nil && !input.IsError(err) {
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			return Rows{}, input.At(pathErr.Path, 0, "%v", pathErr.Err)
		}
		return Rows{}, input.Errorf("%v", err)
	}
	return rows, err
}

func load(name string) (Rows, error) {
	budget := newAllowance(maxLoadBytes)
	info, err := os.Stat(name)
	if err != nil {
		return Rows{}, err
	}
	var rows Rows
	if info.IsDir() {
		var files []file
		if files, err = walk(name); err == nil {
			rows, err = loadFiles(filepath.ToSlash(filepath.Clean(name)), files, budget)
		}
	} else {
		rows, err = loadFile(diskFile(name), budget)
	}
	if err != nil {
		return Rows{}, err
	}
	if rows.Len() == 0 {
		return Rows{}, input.At(name, 0, "holds no results; give rows from a run's bmk_* or eval artifacts, or from the dashboard's API")
	}
	return rows, checkAlike(name, rows)
}

func diskFile(name string) file {
	return file{filepath.ToSlash(name), func() (io.ReadCloser, error) { return os.Open(name) }}
}

// loadFile goes by content, so that a pipe or a download with no extension works.
func loadFile(f file, budget *allowance) (Rows, error) {
	data, err := budget.read(f)
	if err != nil {
		return Rows{}, err
	}
	if isZip(data) {
		files, err := unzip(f.name, data)
		if err != nil {
			return Rows{}, err
		}
		return loadFiles(f.name, files, budget)
	}
	var rows Rows
	err = Parse(f.name, data, func(more Rows) {
		if rows.Len() <= maxLoadRows {
			rows.add(more)
		}
	})
	if rows.Len() > maxLoadRows {
		return Rows{}, fmt.Errorf("%s: %w: the limit is %d rows", f.name, errTooLarge, maxLoadRows)
	}
	return rows, err
}

func loadFiles(root string, files []file, budget *allowance) (Rows, error) {
	files = withoutBystanders(root, files)
	for range maxZipDepth {
		var opened []file
		for _, f := range files {
			if !f.is(".zip") {
				opened = append(opened, f)
				continue
			}
			data, err := budget.read(f)
			if err != nil {
				return Rows{}, err
			}
			members, err := unzip(f.name, data)
			if err != nil {
				return Rows{}, err
			}
			if opened = append(opened, members...); len(opened) > maxFiles {
				return Rows{}, fmt.Errorf("%s: %w: the limit is %d files", root, errTooLarge, maxFiles)
			}
		}
		files = opened
	}
	if i := slices.IndexFunc(files, func(f file) bool { return f.is(".zip") }); i >= 0 {
		return Rows{}, input.At(files[i].name, 0, "lies too deep in other zips; unpack them first")
	}
	isRaw := func(f file) bool { return kindOf(artifactOf(root, f)) == oneEval }
	rows, err := parseFiles(lists.Filter(files, func(f file) bool { return holdsRows(f) && !isRaw(f) }), budget, maxLoadRows)
	if err != nil {
		return Rows{}, err
	}
	raw, err := parseFiles(lists.Filter(files, func(f file) bool { return holdsRows(f) && isRaw(f) }), budget, maxLoadRows-rows.Len())
	raw.Scores = uncollected(raw.Scores, rows.Scores)
	rows.add(raw)
	return rows, err
}

// holdsRows leaves out lm-eval's record of each answer, which is large.
func holdsRows(f file) bool {
	return f.is(".json") || (f.is(".jsonl") || f.is(".ndjson")) && !strings.HasPrefix(path.Base(f.name), "samples_")
}

// uncollected returns the jobs' own scores that the collected ones have no row for.
func uncollected(raw, collected []Score) []Score {
	collectedAt := lists.IndexBy(collected, func(s Score) identity { return evalCore(s.Identity) })
	return lists.Filter(raw, func(s Score) bool {
		return !slices.ContainsFunc(collectedAt[evalCore(s.Identity)], func(c Score) bool { return c.Origin == s.Origin && sameEval(s, c) })
	})
}

// artifactOf names the artifact of a downloaded run that a file is, or is in.
func artifactOf(root string, f file) string {
	name, _, inFolder := strings.Cut(strings.TrimPrefix(f.name, root+"/"), "/")
	if inFolder || f.is(".zip") {
		return name
	}
	return ""
}

// bystanders start the names of a run's artifacts that hold large JSON files and no rows.
var bystanders = []string{"agentic_", "server_logs_", "multinode_server_logs_", "eval_server_logs_", "gpu_metrics_", "eval_gpu_metrics_", "power_audit_"}

// withoutBystanders lets a whole downloaded run be given as it is, by leaving
// out the logs and traces.
func withoutBystanders(root string, files []file) []file {
	present := lists.IndexBy(files, func(f file) artifactKind { return kindOf(artifactOf(root, f)) })
	isRun := len(present[onePoint])+len(present[allPoints]) > 0
	return lists.Filter(files, func(f file) bool {
		return !isRun || !slices.ContainsFunc(bystanders, func(prefix string) bool { return strings.HasPrefix(artifactOf(root, f), prefix) })
	})
}

func checkAlike(name string, rows Rows) error {
	type subject struct {
		identity identity
		run      string
	}
	counts, most := map[subject]int{}, 0
	note := func(id identity, origin Origin) {
		counts[subject{id, origin.run()}]++
		most = max(most, counts[subject{id, origin.run()}])
	}
	for _, s := range rows.Samples {
		note(core(s.Identity), s.Origin)
	}
	for _, s := range rows.Scores {
		note(evalCore(s.Identity), s.Origin)
	}
	if most > maxAlike {
		return input.At(name, 0, "holds one point %d times in one run, and the limit is %d; check that its rows state conc, isl, osl and the topology", most, maxAlike)
	}
	return nil
}
