package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/nightbump/nightbump/internal/sandbox/hub"
)

// dispatched is e2e-tests.yml. Its run's head_sha is that of the ref it was
// dispatched on; the commit that it measures is only an input.
type dispatched struct{ *Cluster }

const (
	checkoutStep = "Checkout code"
	generateStep = "Generate the matrix"
)

var errEvalsUnset = errors.New("error when evaluating 'strategy' for job 'test-sweep-evals': fromJson: empty input")

func (dispatched) Name(e hub.Event) (title, group string) {
	return "e2e Test - " + cmp.Or(e.Inputs["test-name"], e.Inputs["generate-cli-command"]), ""
}

func (d dispatched) Run(a *hub.Attempt) error {
	x := &execution{Cluster: d.Cluster, attempt: a, failFast: a.Inputs["fail-fast"] == "true", klaud: a.Inputs["klaud-run"] == "true"}
	planned := x.planCommand()
	var jobs []gpuJob
	ready := d.control(a, "get-jobs", false, []string{checkoutStep, generateStep}, func() hub.Result { return planned }) == hub.Success
	if ready {
		jobs = x.jobs
	}

	groups := []string{"multi-node", "multi-node eval", "agentic", "agentic eval", "multi-node agentic", "multi-node agentic eval", "single-node"}
	// The configs/ layout's workflow never sets the list of single-node
	// fixed-length evals. Their matrix cannot be evaluated, so every run is red.
	var defect error
	if ready && !x.tree.E2E() {
		defect = errEvalsUnset
	} else {
		groups = append(groups, "eval")
	}
	started := x.runGroups(groups, jobs, false)
	x.collect("collect-results", slices.ContainsFunc(started, isThroughput), x.aggregateResults)
	x.collect("collect-evals", defect != nil || slices.ContainsFunc(started, isEval), x.aggregateEvals)
	d.control(a, "calc-success-rate", true, nil, func() hub.Result { return hub.Result{} })
	return defect
}

// planCommand plans the jobs, and returns the result of the job that does so.
func (x *execution) planCommand() hub.Result {
	a := x.attempt
	ref := cmp.Or(a.Inputs["ref"], a.SHA)
	sha, err := a.Checkout(ref)
	if err != nil {
		return failed(checkoutStep, fmt.Errorf("a branch or tag with the name '%s' could not be found", ref))
	}
	if x.tree, err = x.Cluster.tree(sha); err != nil {
		return failed(checkoutStep, err)
	}
	command, err := parseCommand(a.Inputs["generate-cli-command"], x.tree.E2E())
	if err != nil {
		return failed(generateStep, err)
	}
	rows, err := x.tree.run(command)
	if err != nil {
		return failed(generateStep, err)
	}
	x.plan(rows)
	return hub.Result{Log: []string{"HEAD is now at " + sha, fmt.Sprintf("Planned %d jobs", len(rows))}}
}
