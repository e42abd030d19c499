package input

import (
	"bytes"
	"errors"
	"io"
	"unicode/utf8"

	"gopkg.in/yaml.v3"
)

// Limits on a YAML file. InferenceX's largest is 0.4 MB, 8 levels deep and
// about 30,000 nodes.
const (
	MaxYAMLBytes = 16 << 20
	maxYAMLDepth = 64
	maxYAMLNodes = 2_000_000 // with every alias expanded
	// maxYAMLMarks bounds a parse, which takes about 250 bytes a value, before it starts.
	maxYAMLMarks = 400_000
)

// CheckYAMLSize refuses a file that would be costly to parse. Each value needs
// a mark such as a comma or a colon, so their count bounds the values.
func CheckYAMLSize(file string, data []byte) error {
	if len(data) > MaxYAMLBytes {
		return At(file, 0, "is larger than the limit of %d MiB", MaxYAMLBytes>>20)
	}
	marks, line := 0, 1
	for i, char := range data {
		switch char {
		case '\n':
			line++
		case ',', ':', '?', '[', '{', '#':
			marks++
		case '-':
			// Before printable ASCII it is part of a word, and starts no item.
			if i+1 == len(data) || data[i+1] <= ' ' || data[i+1] > '~' {
				marks++
			}
		}
		if marks > maxYAMLMarks {
			return At(file, line, "passes the limit of %d keys, list items, commas and comments here; split the file", maxYAMLMarks)
		}
	}
	return nil
}

// ParseYAML returns the root node of a file that holds one YAML document, or
// nil when it holds none. It refuses duplicate keys and anything past the
// limits, so a caller may follow aliases freely.
func ParseYAML(file string, data []byte) (*yaml.Node, error) {
	if err := CheckYAMLSize(file, data); err != nil {
		return nil, err
	}
	if err := checkEncoding(file, data); err != nil {
		return nil, err
	}
	documents, err := decodeDocuments(data)
	switch {
	case err != nil:
		return nil, syntaxError(file, data, err)
	case len(documents) == 0:
		return nil, nil
	case len(documents) > 1:
		return nil, At(file, documents[1].Line, "a second YAML document starts here; remove the --- before it")
	}
	root := documents[0].Content[0]
	walk := limitChecker{file: file, anchors: map[*yaml.Node]extent{}}
	if _, err := walk.measure(root); err != nil {
		return nil, err
	}
	return root, nil
}

// decodeDocuments reads up to the second document that is not empty.
func decodeDocuments(data []byte) (documents []*yaml.Node, err error) {
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); len(documents) < 2; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		if len(document.Content) > 0 && document.Content[0].Tag != "!!null" {
			documents = append(documents, &document)
		}
	}
	return documents, nil
}

func checkEncoding(file string, data []byte) error {
	if bytes.HasPrefix(data, []byte{0xFF, 0xFE}) || bytes.HasPrefix(data, []byte{0xFE, 0xFF}) {
		return At(file, 1, "is saved as UTF-16; save it as UTF-8")
	}
	if utf8.Valid(data) {
		return nil
	}
	number := 1
	for line := range bytes.Lines(data) {
		if !utf8.Valid(line) {
			break
		}
		number++
	}
	return At(file, number, "is not valid UTF-8; save the file as UTF-8")
}

// extent is the size of a node with its aliases expanded.
type extent struct{ nodes, depth int }

type limitChecker struct {
	file    string
	anchors map[*yaml.Node]extent
}

func (in limitChecker) measure(node *yaml.Node) (extent, error) {
	if node.Kind == yaml.AliasNode {
		size, finished := in.anchors[node.Alias]
		if !finished {
			return size, At(in.file, node.Line, "alias *%s is inside its own anchor", node.Value)
		}
		return size, nil
	}
	if err := in.refuseDuplicates(node); err != nil {
		return extent{}, err
	}
	size := extent{nodes: 1, depth: 1}
	for _, child := range node.Content {
		inner, err := in.measure(child)
		if err != nil {
			return size, err
		}
		size = extent{nodes: size.nodes + inner.nodes, depth: max(size.depth, inner.depth+1)}
		if size.nodes > maxYAMLNodes {
			return size, At(in.file, child.Line, "expands to more than the limit of %d values; use fewer aliases", maxYAMLNodes)
		}
		if size.depth > maxYAMLDepth {
			return size, At(in.file, child.Line, "is nested deeper than the limit of %d levels", maxYAMLDepth)
		}
	}
	if node.Anchor != "" {
		in.anchors[node] = size
	}
	return size, nil
}

func (in limitChecker) refuseDuplicates(node *yaml.Node) error {
	if node.Kind != yaml.MappingNode {
		return nil
	}
	lines := make(map[string]int, len(node.Content)/2)
	for i := 0; i < len(node.Content); i += 2 {
		key := node.Content[i]
		if key.Kind != yaml.ScalarNode {
			continue
		}
		if first, seen := lines[key.Value]; seen {
			return At(in.file, key.Line, "duplicate key %q, first at line %d; keep one", key.Value, first)
		}
		lines[key.Value] = key.Line
	}
	return nil
}
