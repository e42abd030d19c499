package scan

import (
	"slices"
	"strconv"
	"strings"
)

// node is a value, mapping, list, block or command of any format.
type node struct {
	file     *file
	parent   *node
	children []*node
	name     string // the key or the variable; "" for an item of a list
	label    string // the step in a key's path, where that is not the name
	value    text
	span     Span // of the value
	start    int  // of the key
	isList   bool
	kind     LaunchKind // for a Dockerfile's stages and a script's commands

	bareYAML    bool  // a YAML scalar without quotes
	conditional bool  // a shell assignment that may not run
	stage       *node // the stage that a FROM starts
}

func (n *node) add(name string, span Span) *node {
	child := &node{file: n.file, parent: n, name: name, span: span, start: span.Start}
	n.children = append(n.children, child)
	return child
}

// addValue adds a child whose value is the bytes of a span.
func (n *node) addValue(name string, span Span) *node {
	child := n.add(name, span)
	child.value = child.textAt(span)
	return child
}

func (n *node) textAt(span Span) text {
	if span.Start >= span.End {
		return nil
	}
	return text{{value: n.file.slice(span), owner: n, start: span.Start}}
}

// get follows names, and returns nil where one is absent. The last of a repeated name wins.
func (n *node) get(names ...string) *node {
	if n == nil || len(names) == 0 {
		return n
	}
	for _, child := range slices.Backward(n.children) {
		if child.name == names[0] {
			return child.get(names[1:]...)
		}
	}
	return nil
}

func (n *node) textOf(names ...string) text {
	if found := n.get(names...); found != nil {
		return found.value
	}
	return nil
}

func (n *node) items() []*node {
	if n == nil {
		return nil
	}
	return n.children
}

func (n *node) root() *node {
	for n.parent != nil {
		n = n.parent
	}
	return n
}

// isIn reports whether a node's parent has one of some names.
func (n *node) isIn(names ...string) bool {
	return n.parent != nil && slices.Contains(names, n.parent.name)
}

// walk visits a node and all below it.
func (n *node) walk(visit func(*node)) {
	visit(n)
	for _, child := range n.children {
		child.walk(visit)
	}
}

// path names a node by what it is in, so that it stays when lines move.
func (n *node) path() string {
	var steps []string
	for at := n; at != nil; at = at.parent {
		if step := at.step(); step != "" {
			steps = append(steps, step)
		}
	}
	slices.Reverse(steps)
	return strings.Join(steps, ".")
}

func (n *node) step() string {
	switch {
	case n.label != "":
		return n.label
	case n.name != "" || n.parent == nil || !n.parent.isList:
		return n.name
	}
	for _, field := range []string{"name", "id", "label"} {
		// A name with a colon may be an image, which an edit would change.
		name := n.textOf(field).String()
		if name != "" && !strings.ContainsAny(name, ":@{$\n") {
			return name
		}
	}
	return strconv.Itoa(slices.Index(n.parent.children, n))
}

// plainName lets imageTag, image_tag and IMAGE-TAG be compared.
func plainName(name string) string { return strings.ToLower(nameSeparators.Replace(name)) }

var nameSeparators = strings.NewReplacer("_", "", "-", "", ".", "")
