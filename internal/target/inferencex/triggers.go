package inferencex

import (
	"slices"

	"gopkg.in/yaml.v3"

	"github.com/nightbump/nightbump/internal/files/input"
	"github.com/nightbump/nightbump/internal/files/yamledit"
	"github.com/nightbump/nightbump/internal/measure"
)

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
