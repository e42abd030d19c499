package inferencex

import (
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/nightbump/nightbump/internal/files/input"
	"github.com/nightbump/nightbump/internal/files/yamledit"
	"github.com/nightbump/nightbump/internal/measure"
)

const workflowFolder = ".github/workflows/"

var (
	skipsDrafts = regexp.MustCompile(`!\s*github\.event\.pull_request\.draft|pull_request\.draft\s*(==\s*false|!=\s*true)`)
	mentionsUse = regexp.MustCompile(`(^|[\s'"` + "`" + `])/use\b`)
)

// LeastContract is what holds at every revision, which is enough to find and cancel runs.
func LeastContract() measure.Contract {
	//nolint:gosec // G101 takes the "pW" of SweepWorkflow for a password.
	return measure.Contract{SmokeWorkflow: "e2e-tests.yml", SweepWorkflow: "run-sweep.yml", ReuseCommand: "/reuse-sweep-run"}
}

// Contract reads the workflow files and the eval floors. A repository in which
// no bump can be validated gives an *input.Error.
func (r *Repo) Contract() (measure.Contract, error) {
	if err := r.RequireChangelogFile(); err != nil {
		return measure.Contract{}, err
	}
	c := LeastContract()
	smoke, err := r.workflow(c.SmokeWorkflow)
	if err != nil {
		return measure.Contract{}, err
	}
	for name := range yamledit.Pairs(yamledit.Get(smoke, "on", "workflow_dispatch", "inputs")) {
		c.SmokeInputs = append(c.SmokeInputs, name.Value)
	}
	if !containsAll(c.SmokeInputs, []string{"generate-cli-command", "ref", "test-name"}) {
		return measure.Contract{}, input.At(workflowFolder+c.SmokeWorkflow, 0,
			"workflow_dispatch must declare the inputs generate-cli-command, ref and test-name, which a smoke run needs")
	}
	sweep, err := r.workflow(c.SweepWorkflow)
	if err != nil {
		return measure.Contract{}, err
	}
	c.DraftsSweep = !anyValueMatches(sweep, skipsDrafts)
	// inferencex-e2e/ parses the comment outside its workflows.
	if r.layout.e2e || anyValueMatches(sweep, mentionsUse) {
		c.ReuseCommand = "/use"
	}
	c.EvalFloors, err = r.evalFloors()
	return c, err
}

// Conventions returns what the repository asks of a pull request's texts.
func (r *Repo) Conventions() measure.Conventions {
	return measure.Conventions{ReuseRequired: r.layout.e2e, DiscloseModels: r.layout.e2e}
}

func (r *Repo) workflow(name string) (*yaml.Node, error) {
	root, err := r.files.yaml(workflowFolder + name)
	if absent(err) || err == nil && root == nil {
		return nil, input.At(workflowFolder+name, 0, "is missing or empty, so no bump can be validated in this repository")
	}
	return root, err
}

// anyValueMatches searches a document's values, and so ignores its comments.
func anyValueMatches(node *yaml.Node, pattern *regexp.Regexp) bool {
	for _, child := range node.Content {
		if anyValueMatches(child, pattern) {
			return true
		}
	}
	return pattern.MatchString(node.Value)
}

// evalFloors returns the scores under which the repository's eval jobs fail, by
// TASK or MODEL/TASK. It is nil where the repository states none.
func (r *Repo) evalFloors() (map[string]float64, error) {
	path := "utils/evals/thresholds.yaml"
	if r.layout.e2e {
		path = r.layout.project + "infx/evals/thresholds.yaml"
	}
	root, err := r.files.yaml(path)
	if absent(err) {
		return nil, nil
	}
	if yamledit.Get(root, "default") == nil {
		return nil, err
	}
	floors := map[string]float64{}
	read := reader{file: path, key: "thresholds"}
	add := func(prefix string, tasks *yaml.Node) {
		for task, node := range yamledit.Pairs(tasks) {
			var floor float64
			err := node.Decode(&floor)
			if isShare := floor >= 0 && floor <= 1; err != nil || !isShare {
				read.fail(node, "%s must be a number from 0 to 1, without quotes", task.Value)
			}
			floors[strings.ToLower(prefix+task.Value)] = floor
		}
	}
	add("", yamledit.Get(root, "default"))
	for model, tasks := range yamledit.Pairs(yamledit.Get(root, "models")) {
		add(model.Value+"/", tasks)
	}
	return floors, read.err
}

// CheckTriggers says why a dispatch with these inputs, or a label, would start no run.
func (r *Repo) CheckTriggers(c measure.Contract, inputs []string) error {
	smoke, err := r.workflow(c.SmokeWorkflow)
	if err != nil {
		return err
	}
	for name, declared := range yamledit.Pairs(yamledit.Get(smoke, "on", "workflow_dispatch", "inputs")) {
		if yamledit.Text(declared, "required") == "true" && yamledit.Get(declared, "default") == nil && !slices.Contains(inputs, name.Value) {
			return input.At(workflowFolder+c.SmokeWorkflow, name.Line, "requires the input %q, which a smoke run does not send; give it a default", name.Value)
		}
	}
	sweep, err := r.workflow(c.SweepWorkflow)
	if err != nil {
		return err
	}
	isLabeled := func(node *yaml.Node) bool { return node != nil && node.Value == "labeled" }
	types := yamledit.Get(sweep, "on", "pull_request", "types")
	if !isLabeled(types) && !slices.ContainsFunc(yamledit.Items(types), isLabeled) {
		return input.At(workflowFolder+c.SweepWorkflow, 0, "does not run when a label is added, so no sweep can be started; add labeled to on.pull_request.types")
	}
	return nil
}
