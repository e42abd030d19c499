package cluster

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/nightbump/nightbump/internal/sandbox/bench"
	"github.com/nightbump/nightbump/internal/sandbox/hub"
)

// execution is one attempt of either workflow, once it has planned its jobs.
type execution struct {
	*Cluster
	attempt   *hub.Attempt
	tree      *Tree
	jobs      []gpuJob
	failFast  bool
	klaud     bool // it queues behind people's jobs
	fate      Fate
	disrupted bool // guarded by conditions.mu
}

func (x *execution) plan(rows []bench.Row) {
	x.fate = x.fateOf(rows)
	for i, row := range rows {
		runner := fmt.Sprintf("%s_%02d", strings.TrimPrefix(row.Runner, "cluster:"), i)
		x.jobs = append(x.jobs, gpuJob{execution: x, row: row, runner: runner})
	}
}

func (x *execution) priority() string {
	if x.klaud {
		return "klaud | p0.000"
	}
	return "p1.000"
}

func (x *execution) runMatrix(name string, jobs []gpuJob) hub.Conclusion {
	m := hub.Matrix{Name: name + " /", Takes: x.GPUJob, Held: x.heldUntil(), FailFast: x.failFast}
	for _, j := range jobs {
		m.Jobs = append(m.Jobs, j.in(m.Name))
	}
	return x.attempt.Run(m)
}

// runGroups runs the named matrices side by side, and returns the jobs of those
// that were not skipped. A failure in one leaves the others running.
func (x *execution) runGroups(names []string, jobs []gpuJob, byLength bool) []gpuJob {
	var matrices sync.WaitGroup
	started := make([][]gpuJob, len(names))
	for i, name := range names {
		members := slices.DeleteFunc(slices.Clone(jobs), func(j gpuJob) bool { return group(j.row, byLength) != name })
		matrices.Go(func() {
			if x.runMatrix(name, members) != hub.Skipped {
				started[i] = members
			}
		})
	}
	matrices.Wait()
	return slices.Concat(started...)
}

func isEval(j gpuJob) bool       { return j.row.EvalOnly }
func isThroughput(j gpuJob) bool { return !j.row.EvalOnly }

// collect runs a collector if it is wanted. It aggregates whatever was uploaded,
// even after a failure or a cancel.
func (x *execution) collect(name string, wanted bool, aggregate func() hub.Upload) {
	if !wanted {
		x.attempt.Skip(name)
		return
	}
	x.control(x.attempt, name+" / "+name, true, []string{"Download artifacts", "Aggregate", "Upload"}, func() hub.Result {
		return hub.Result{Uploads: []hub.Upload{aggregate()}}
	})
}

func (x *execution) aggregateResults() hub.Upload {
	rows := []json.RawMessage{}
	for _, artifact := range x.attempt.Download("bmk_") {
		for _, file := range slices.Sorted(maps.Keys(artifact.Files)) {
			rows = append(rows, artifact.Files[file])
		}
	}
	return upload("results_bmk", "agg_bmk.json", encode(rows))
}

func (x *execution) aggregateEvals() hub.Upload {
	rows := []bench.Record{}
	for _, artifact := range x.attempt.Download("eval_") {
		at := slices.IndexFunc(x.jobs, func(j gpuJob) bool { return isEval(j) && j.evalArtifact() == artifact.Name })
		if score, ok := bench.ParseEvalOutput(artifact.Files[evalOutput]); ok && at >= 0 {
			rows = append(rows, x.jobs[at].row.EvalResult(score, "eval_results/"+artifact.Name+"/"+evalOutput, x.tree.E2E()))
		}
	}
	return upload("eval_results_all", "agg_eval_all.json", encode(rows))
}

func tarball(name string, data []byte) []byte {
	var out bytes.Buffer // takes every write
	zipped := gzip.NewWriter(&out)
	archive := tar.NewWriter(zipped)
	_ = archive.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(data))})
	_, _ = archive.Write(data)
	_ = archive.Close()
	_ = zipped.Close()
	return out.Bytes()
}
