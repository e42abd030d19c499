package inferencex

import (
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/nightbump/nightbump/internal/files/yamledit"
)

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
