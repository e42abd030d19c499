package scan

import (
	"regexp"
	"slices"
	"strings"
)

var settingField = regexp.MustCompile(
	`(args|arguments|flags|command|commands|cmd|entrypoint|env|envs|envvars|environment|environmentvariables)$|` +
		`^(vllm|sglang|engine)config$`)

// launchNodes returns the nodes that run an image, each once.
func (s *scanner) launchNodes(uses []use) []*node {
	var nodes []*node
	for _, u := range uses {
		found := []*node{launchNode(u.at)}
		switch {
		case u.at.stage != nil:
			found = stagesFrom(u.at)
		case isKustomizeImage(u.at):
			found = s.kustomizedContainers(u.at.parent)
		}
		for _, n := range found {
			if n != nil && !slices.Contains(nodes, n) {
				nodes = append(nodes, n)
			}
		}
	}
	return nodes
}

// launchNode returns the nearest mapping around an image that has launch
// settings, or the one that holds the image. A variable launches nothing.
func launchNode(image *node) *node {
	holder := image.parent
	if holder == nil || holder.kind == Command {
		return holder
	}
	kind := formatOf(image.file.path)
	if kind != yamlFormat && kind != hclFormat || strings.HasPrefix(holder.name, "variable.") {
		return nil
	}
	if holder.parent != nil && plainName(holder.name) == "image" {
		holder = holder.parent
	}
	for n := holder; n != nil; n = n.parent {
		if slices.ContainsFunc(n.children, isSetting) {
			return n
		}
		if n.isIn("services") || n.parent != nil && n.parent.isList {
			break
		}
	}
	return holder
}

func isSetting(n *node) bool { return settingField.MatchString(plainName(n.name)) }

// stagesFrom returns the stage that a FROM starts, and those built on it.
func stagesFrom(from *node) []*node {
	stages := []*node{from.stage}
	for _, later := range from.parent.children {
		isBase := func(stage *node) bool { return strings.EqualFold(stage.label, later.value.String()) }
		if later.stage != nil && later.start > from.start && slices.ContainsFunc(stages, isBase) {
			stages = append(stages, later.stage)
		}
	}
	return stages
}

func isContainer(n *node) bool { return n.isIn("containers", "initContainers") }

func launchAt(n *node, uses []use) Launch {
	launch := Launch{Kind: n.kind, File: n.file.path, Path: printable(n.path()), Line: n.file.line(n.span.Start), Span: n.span}
	switch {
	case n.kind != "":
	case isContainer(n):
		launch.Kind = Container
		launch.Name, launch.Index = n.textOf("name").String(), slices.Index(n.parent.children, n)
	case n.isIn("services"):
		launch.Kind = Service
	default:
		launch.Kind = Values
	}
	if i := slices.IndexFunc(uses, func(u use) bool { return u.at.parent == n || u.at.stage == n }); i >= 0 {
		launch.ImageLine = n.file.line(uses[i].at.span.Start)
	}
	if n.kind == "" && !n.isList && formatOf(n.file.path) == yamlFormat {
		launch.KeyLine = n.file.line(n.span.Start + len(nodeProperties.Find(n.file.data[n.span.Start:])))
	}
	for _, child := range n.children {
		// A stage's other children are its ARGs.
		if isSetting(child) && (n.kind != Stage || child.value == nil) && child.span.End > child.span.Start {
			launch.Settings = append(launch.Settings, Setting{child.name, n.file.line(child.span.Start), child.span})
		}
	}
	return launch
}
