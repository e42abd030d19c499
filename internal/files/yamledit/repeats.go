package yamledit

import (
	"slices"

	"gopkg.in/yaml.v3"

	"github.com/nightbump/nightbump/internal/files/input"
)

// ParseLastWins is input.ParseYAML for files whose own readers let the last of
// a repeated key win. A repeat of one of the unique keys is still refused.
func ParseLastWins(file string, data []byte, unique ...string) (*yaml.Node, error) {
	root, refusal := input.ParseYAML(file, data)
	var document yaml.Node
	if refusal == nil || input.CheckYAMLSize(file, data) != nil || yaml.Unmarshal(data, &document) != nil || !dropRepeats(&document, unique) {
		return root, refusal
	}
	// What remains must pass every other check, the limits above all.
	remaining, err := yaml.Marshal(&document)
	if err != nil {
		return nil, refusal
	}
	if _, err := input.ParseYAML(file, remaining); err != nil {
		return nil, refusal
	}
	return document.Content[0], nil
}

// dropRepeats removes all but the last of each repeated key, and reports whether
// there were any.
func dropRepeats(node *yaml.Node, unique []string) (dropped bool) {
	if node.Kind == yaml.MappingNode {
		last := map[string]*yaml.Node{}
		for pair := range slices.Chunk(node.Content, 2) {
			last[pair[0].Value] = pair[0]
		}
		var kept []*yaml.Node
		for pair := range slices.Chunk(node.Content, 2) {
			if key := pair[0]; last[key.Value] == key || slices.Contains(unique, key.Value) {
				kept = append(kept, pair...)
			}
		}
		node.Content, dropped = kept, len(kept) < len(node.Content)
	}
	for _, child := range node.Content {
		dropped = dropRepeats(child, unique) || dropped
	}
	return dropped
}
