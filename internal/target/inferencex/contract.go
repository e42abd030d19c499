package inferencex

import (
	"regexp"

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
