package cluster

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nightbump/nightbump/internal/sandbox/bench"
	"github.com/nightbump/nightbump/internal/sandbox/hub"
)

// sweep is run-sweep.yml.
type sweep struct{ *Cluster }

const (
	labelsStep   = "Reject conflicting sweep labels"
	validateStep = "Validate perf-changelog matrix"
)

var sweepGroups = []string{
	"multi-node 1k1k", "multi-node 8k1k", "single-node 1k1k", "single-node 8k1k", "agentic", "multi-node agentic",
	"eval", "agentic eval", "multi-node eval", "multi-node agentic eval",
}

func (sweep) Name(e hub.Event) (title, group string) {
	if e.Pull == nil {
		return "Run Sweep - ", ""
	}
	if newRequest(e).concernsSweep() {
		group = fmt.Sprintf("sweep-%d-active", e.Pull.Number)
	}
	return "Run Sweep - " + e.Pull.Title, group
}

func (s sweep) Run(a *hub.Attempt) error {
	if a.Pull == nil {
		return errors.New("a sweep needs a pull request")
	}
	x := &sweeping{execution: &execution{Cluster: s.Cluster, attempt: a}, request: newRequest(a.Event)}
	var canary, rest []gpuJob
	planned := x.setUp()
	if planned {
		canary, rest = x.splitCanary()
		if err := x.moveMain(); err != nil {
			return err
		}
	}
	canaryEnded := x.runMatrix("canary", canary)
	if canaryEnded != hub.Success && canaryEnded != hub.Skipped {
		rest = nil
	}
	x.preempt(rest)
	started := x.runGroups(sweepGroups, rest, true)

	fixedLength := func(j gpuJob) bool { return isThroughput(j) && !j.row.Agentic() }
	x.collect("collect-results", canaryEnded == hub.Success || slices.ContainsFunc(started, fixedLength), x.aggregateResults)
	x.collect("collect-evals", slices.ContainsFunc(started, isEval), x.aggregateEvals)
	if !planned {
		a.Skip("upload-changelog-metadata")
		return nil
	}
	s.control(a, "upload-changelog-metadata", true, nil, func() hub.Result {
		return hub.Result{Uploads: []hub.Upload{upload("changelog-metadata", "changelog_metadata.json", encode(x.metadata()))}}
	})
	return nil
}

// sweeping is one attempt of a sweep.
type sweeping struct {
	*execution
	request request
	mode    mode
	entries []entry
}

// setUp runs the control jobs and reports whether there is anything to sweep.
// Where there is not, the run is green or skipped all the same.
func (x *sweeping) setUp() bool {
	a, r := x.attempt, x.request
	if !r.concernsSweep() || r.skipsDraft() {
		a.Skip("check-changelog", "reuse-sweep-gate", "setup")
		return false
	}
	rows, checked := x.check()
	steps := []string{labelsStep, checkoutStep, validateStep}
	if x.control(a, "check-changelog", false, steps, func() hub.Result { return checked }) != hub.Success || len(r.primaries()) == 0 {
		a.Skip("reuse-sweep-gate", "setup")
		return false
	}
	x.mode = primaryLabels[r.primaries()[0]]
	reused := false
	if r.mayReuse(x.mode) {
		x.control(a, "reuse-sweep-gate", false, nil, func() hub.Result { return hub.Result{} })
		reused = r.reuseRequested()
	} else {
		a.Skip("reuse-sweep-gate")
	}
	if head, err := x.Git.Commit(a.SHA); err != nil || reused || strings.Contains(head.Message, "[skip-sweep]") {
		a.Skip("setup")
		return false
	}

	x.failFast, x.klaud = x.mode.failFast, r.byIncumbent()
	x.plan(x.narrow(rows))
	if x.fate.LosesPoint {
		x.losePoint()
	}
	return x.control(a, "setup", false, []string{checkoutStep, generateStep}, func() hub.Result {
		if !x.klaud {
			return hub.Result{}
		}
		return hub.Result{Uploads: []hub.Upload{upload("klaud-sweep-manifest", "sweep_manifest.json", encode(x.manifest()))}}
	}) == hub.Success
}

// check returns the rows that the changelog asks for, and the result of the job that checks it.
func (x *sweeping) check() ([]bench.Row, hub.Result) {
	pull := x.request.Pull
	if len(x.request.primaries()) > 1 {
		return nil, failed(labelsStep, errors.New("the pull request has more than one sweep label"))
	}
	var err error
	if x.tree, err = x.Cluster.tree(pull.Merged); err != nil {
		return nil, failed(checkoutStep, err)
	}
	if x.entries, err = x.addedEntries(x.tree.changelogPath(), pull.Base, x.request.SHA); err != nil {
		return nil, failed(validateStep, err)
	}
	rows, err := x.tree.planEntries(x.entries)
	if err != nil {
		return nil, failed(validateStep, err)
	}
	return rows, hub.Result{Log: []string{"Validated " + x.tree.changelogPath()}}
}

// narrow drops the throughput rows that the labels leave out.
func (x *sweeping) narrow(rows []bench.Row) []bench.Row {
	lowest := map[string]int{}
	for _, row := range rows {
		if conc, seen := lowest[row.Fingerprint]; !seen || slices.Min(row.Concs) < conc {
			lowest[row.Fingerprint] = slices.Min(row.Concs)
		}
	}
	var kept []bench.Row
	for _, row := range rows {
		switch conc := lowest[row.Fingerprint]; {
		case row.EvalOnly:
		case x.request.has("evals-only"), x.mode.lowestOnly && !slices.Contains(row.Concs, conc):
			continue
		case x.mode.lowestOnly:
			row.Concs = []int{conc}
		}
		kept = append(kept, row)
	}
	return kept
}

// losePoint picks a point from the middle of the curve, where no smoke run looks.
func (x *sweeping) losePoint() {
	var points [][2]int
	for i, j := range x.jobs {
		for _, conc := range j.row.MeasuredConcs() {
			if isThroughput(j) {
				points = append(points, [2]int{i, conc})
			}
		}
	}
	if len(points) > 0 {
		lost := points[len(points)/2]
		x.jobs[lost[0]].loses = lost[1]
	}
}

// splitCanary takes out the job that must pass before the others start.
func (x *sweeping) splitCanary() (canary, rest []gpuJob) {
	kinds := []func(bench.Row) bool{func(r bench.Row) bool { return !r.Multinode && (x.tree.E2E() || !r.Agentic()) }}
	if x.tree.E2E() {
		kinds = append(kinds, bench.Row.Agentic)
	}
	for _, eligible := range kinds {
		best := -1
		for i, j := range x.jobs {
			if isThroughput(j) && eligible(j.row) && (best < 0 || j.row.Concs[0] < x.jobs[best].row.Concs[0]) {
				best = i
			}
		}
		if best >= 0 && x.mode.canary {
			return x.jobs[best : best+1], slices.Concat(x.jobs[:best], x.jobs[best+1:])
		}
	}
	return nil, x.jobs
}

func (x *sweeping) metadata() bench.Record {
	return bench.Record{"base_ref": "origin/" + hub.DefaultBranch, "head_ref": x.request.SHA, "entries": x.entries}
}

func (x *sweeping) manifest() bench.Record {
	single, multi := map[string][]bench.Record{}, map[string][]bench.Record{}
	evals := map[string][]bench.Record{"evals": {}, "agentic_evals": {}, "multinode_evals": {}, "multinode_agentic_evals": {}}
	for i, j := range x.jobs {
		row := bench.Record(maps.Clone(j.row.Fields)).With(bench.Record{
			"eval-only": j.row.EvalOnly, "priority": "0.000", "queue-token": fmt.Sprintf("%d-%d-%d", x.attempt.RunID, x.attempt.Number, i),
		})
		if isEval(j) {
			name := strings.NewReplacer("-", "", " ", "_").Replace(group(j.row, false)) + "s"
			evals[name] = append(evals[name], row)
			continue
		}
		row["recipe-fingerprint"] = j.row.Fingerprint
		buckets := single
		if j.row.Multinode {
			buckets = multi
		}
		buckets[bucket(j.row)] = append(buckets[bucket(j.row)], row)
	}
	matrix := bench.Record{"single_node": single, "multi_node": multi, "changelog_metadata": x.metadata()}
	for name, rows := range evals {
		matrix[name] = rows
	}
	return bench.Record{
		"head": x.request.SHA, "run-id": x.attempt.RunID, "run-attempt": x.attempt.Number, "matrix": matrix,
		"full-sweep": x.request.has("full-sweep-fail-fast") && !slices.ContainsFunc(modifierLabels, x.request.has),
	}
}
