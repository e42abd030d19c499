// Package yamledit finds values in a parsed YAML file and replaces their bytes
// in place, so comments, quotes and line endings stay as they were.
//
// Its nodes come from input.ParseYAML, which bounds what aliases expand to.
package yamledit

import (
	"iter"

	"gopkg.in/yaml.v3"
)

// Resolve returns the node that an alias stands for, and nil for a null.
func Resolve(node *yaml.Node) *yaml.Node {
	if node != nil && node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if node == nil || node.Tag == "!!null" {
		return nil
	}
	return node
}

// Pairs yields the keys and unresolved values of a mapping: its own in file
// order, then those that merge keys add. Any other node yields nothing.
func Pairs(mapping *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		seen := map[string]bool{}
		visit(mapping, func(key, value *yaml.Node) bool {
			if seen[key.Value] {
				return true
			}
			seen[key.Value] = true
			return yield(key, value)
		})
	}
}

// visit walks pairs in falling precedence, overridden ones included.
func visit(mapping *yaml.Node, yield func(key, value *yaml.Node) bool) bool {
	mapping = Resolve(mapping)
	if mapping == nil || mapping.Kind != yaml.MappingNode {
		return true
	}
	var merged []*yaml.Node
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		key, value := mapping.Content[i], mapping.Content[i+1]
		switch {
		case key.Tag != "!!merge":
			key = Resolve(key)
			if key != nil && !yield(key, value) {
				return false
			}
		case Items(value) != nil:
			merged = Items(value)
		default:
			merged = []*yaml.Node{value}
		}
	}
	for _, source := range merged {
		if !visit(source, yield) {
			return false
		}
	}
	return true
}

// Field returns the value of a key as written, which may be an alias or a
// null. It is nil when the key is absent.
func Field(mapping *yaml.Node, name string) (found *yaml.Node) {
	visit(mapping, func(key, value *yaml.Node) bool {
		if key.Value == name {
			found = value
		}
		return found == nil
	})
	return found
}

// Get follows a path of keys. It returns nil where the value is absent or null.
func Get(node *yaml.Node, path ...string) *yaml.Node {
	for _, name := range path {
		node = Field(node, name)
	}
	return Resolve(node)
}

// Text returns the scalar at a path of keys, or "".
func Text(node *yaml.Node, path ...string) string {
	node = Get(node, path...)
	if node != nil && node.Kind == yaml.ScalarNode {
		return node.Value
	}
	return ""
}

// Items returns the unresolved items of a sequence, and nil for any other node.
func Items(sequence *yaml.Node) []*yaml.Node {
	sequence = Resolve(sequence)
	if sequence != nil && sequence.Kind == yaml.SequenceNode {
		return sequence.Content
	}
	return nil
}

// Texts returns the scalars of the sequence at a path of keys, or nil.
func Texts(node *yaml.Node, path ...string) (texts []string) {
	for _, item := range Items(Get(node, path...)) {
		texts = append(texts, Text(item))
	}
	return texts
}
