package scan

import (
	"path"
	"slices"
	"strings"
)

// The mappings in which formats define variables for their surroundings.
var variableHolders = []string{"env", "envs", "ENV", "vars", "variables", "substitutions"}

// lookUp returns the values that a variable can have at a node, the likeliest first.
func (s *scanner) lookUp(name string, at *node) []option {
	name = strings.TrimPrefix(strings.TrimPrefix(name, "$"), "github.event.")
	scope, rest, _ := strings.Cut(strings.TrimPrefix(name, "."), ".")
	document, folder := at.root(), path.Dir(at.file.path)
	switch scope {
	case "Values":
		return optionsOf(s.firstOf(chartOf(at.file), "values.yaml").get(strings.Split(rest, ".")...))
	case "Chart":
		if rest != "AppVersion" {
			return nil
		}
		return optionsOf(s.firstOf(chartOf(at.file), "Chart.yaml").get("appVersion"))
	case "inputs":
		return optionsOf(
			document.get("on", "workflow_dispatch", "inputs", rest, "default"),
			document.get("on", "workflow_call", "inputs", rest, "default"), document.get("inputs", rest, "default"))
	case "matrix":
		return matrixOptions(rest, at)
	case "var":
		return optionsOf(
			s.firstOf(folder, "terraform.tfvars").get(rest),
			document.get("variable."+rest, "default"), s.firstOf(folder, "variables.tf").get("variable."+rest, "default"))
	case "local":
		return optionsOf(local(document, rest), local(s.firstOf(folder, "locals.tf"), rest))
	case "env":
		name = rest
	}
	if isCompose(document) && !inDockerfile(at) {
		// Compose fills in variables from this file, and never from a service's environment.
		return optionsOf(s.firstOf(folder, ".env", ".env.example", ".env.sample", ".env.template").get(name))
	}
	for inner := at; inner.parent != nil; inner = inner.parent {
		if found := definitions(name, inner); found != nil {
			return optionsOf(found...)
		}
	}
	return optionsOf(document.get("variable."+name, "default"), s.sourced(document, name))
}

func isCompose(document *node) bool {
	return formatOf(document.file.path) == yamlFormat && document.get("services") != nil && !document.get("services").isList
}

func inDockerfile(n *node) bool {
	return n != nil && (n.name == "dockerfile_inline" || inDockerfile(n.parent))
}

func optionsOf(nodes ...*node) []option {
	var options []option
	for _, n := range nodes {
		if n != nil && n.value != nil {
			options = append(options, option{n.value, n})
		}
	}
	return options
}

// definitions returns the siblings of a node that can give a variable its value there.
func definitions(name string, user *node) []*node {
	siblings := user.parent.children
	position := slices.Index(siblings, user)
	var found []*node
	for _, n := range slices.Backward(siblings[:position]) {
		if n.name == name && n.value != nil {
			found = append(found, n)
			if !n.conditional {
				break
			}
		}
	}
	if found != nil {
		return found
	}
	for _, holder := range variableHolders {
		if n := user.parent.get(holder, name); n != nil && n.parent != user {
			return []*node{n}
		}
	}
	// Make, YAML and shell functions can use what is defined further down.
	if n := user.parent.get(name); n != nil && n != user && user.name != name && user.stage == nil {
		return []*node{n}
	}
	return nil
}

func local(document *node, name string) *node {
	for _, block := range document.items() {
		if block.name == "locals" && block.get(name) != nil {
			return block.get(name)
		}
	}
	return nil
}

// matrixOptions returns the values of a dimension of a workflow job's matrix.
func matrixOptions(name string, at *node) []option {
	for at != nil && at.get("strategy", "matrix") == nil {
		at = at.parent
	}
	matrix := at.get("strategy", "matrix")
	options := optionsOf(matrix.get(name).items()...)
	for _, included := range matrix.get("include").items() {
		options = append(options, optionsOf(included.get(name))...)
	}
	return options
}

// sourced returns a variable of a file that a script sources from its own folder.
func (s *scanner) sourced(script *node, name string) *node {
	for _, command := range script.children {
		if (command.label == "source" || command.label == ".") && len(command.children) > 1 {
			sibling := path.Base(command.children[1].value.String())
			if found := s.firstOf(path.Dir(script.file.path), sibling).get(name); found != nil {
				return found
			}
		}
	}
	return nil
}

// chartOf returns the folder of the chart whose template a file is, or else the file's own.
func chartOf(f *file) string {
	if at := strings.LastIndex("/"+f.path, "/templates/"); at >= 0 {
		return path.Clean(f.path[:at])
	}
	return path.Dir(f.path)
}

// dependants returns the files that name no engine, but may run one that was
// found: a chart's templates and other values, and the Compose files beside an env file.
func (s *scanner) dependants() []string {
	var names []string
	done := map[*file]bool{}
	for _, u := range s.uses {
		f := u.at.file
		if done[f] {
			continue
		}
		done[f] = true
		folder, base := path.Split(f.path)
		switch {
		case base == "values.yaml" && s.open(folder+"Chart.yaml") != nil:
			names = append(names, s.otherValues(folder)...)
			for _, name := range s.listedUnder(folder + "templates/") {
				if formatOf(name) == yamlFormat && path.Ext(name) != ".tpl" {
					names = append(names, name)
				}
			}
		case strings.HasPrefix(base, ".env"):
			names = slices.Concat(names, s.listedUnder(folder+"compose."), s.listedUnder(folder+"docker-compose."))
		}
	}
	return names
}

func (s *scanner) listedUnder(prefix string) []string {
	start, _ := slices.BinarySearch(s.listed, prefix)
	end := start
	for end < len(s.listed) && strings.HasPrefix(s.listed[end], prefix) {
		end++
	}
	return s.listed[start:end]
}
