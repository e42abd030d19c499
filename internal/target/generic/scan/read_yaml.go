package scan

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"gopkg.in/yaml.v3"

	"github.com/nightbump/nightbump/internal/files/input"
	"github.com/nightbump/nightbump/internal/files/yamledit"
)

var (
	// The actions of Go, Jinja and Terraform templates.
	templateAction = regexp.MustCompile(`\{\{-?\s*/\*(?s:.*?)\*/\s*-?\}\}|\{\{.*?\}\}|\{%.*?%\}|\{#.*?#\}|%\{.*?\}`)
	controlLine    = regexp.MustCompile(`(?m)^\s*(\{\{|\{%|%\{|\$\{)`)
	commentLine    = regexp.MustCompile(`(?m)^\s*(//|/\*)`)
	startsAsYAML   = regexp.MustCompile(`^(\s*(#.*|---|\{\{.*|%\{.*)\n)*\s*(- )?(\{\s*"|["\w./-]+:(\s|$))`)
	listVariable   = regexp.MustCompile(`^([A-Za-z_]\w*)=`)
	nodeProperties = regexp.MustCompile(`^([&!]\S*\s+(#.*\s+)*)+`)
)

// readYAML returns the documents in a span of YAML, JSON or a template of them.
func (r *reader) readYAML(span Span) ([]*node, *parseProblem) {
	source := r.data[span.Start:span.End]
	masked := maskForYAML(source)
	roots, err := decodeYAML(masked)
	if err != nil && startsAsJSON(source) {
		// What looked like an action was braces in JSON's strings.
		masked = source
		roots, err = decodeYAML(source)
	}
	if err != nil {
		problem := &parseProblem{line: 1, cause: err.Error()}
		if located, ok := errors.AsType[*input.Error](input.YAMLError(r.path, err)); ok {
			problem.line, problem.cause = max(located.Line, 1), located.Message
		}
		return nil, problem
	}
	y := yamlReader{
		reader: r, masked: masked, base: span.Start,
		offsets: yamledit.NewOffsets(masked), scalars: map[*yaml.Node]*node{},
	}
	var documents []*node
	for i, root := range roots {
		document := &node{file: r.file}
		if !y.fill(document, root, 0) {
			return nil, &parseProblem{root.Line, fmt.Sprintf("it is over the limit of %d values or %d levels", maxNodes, maxDepth)}
		}
		document.label = documentLabel(document, i)
		documents = append(documents, document)
	}
	return documents, nil
}

func startsAsJSON(source []byte) bool {
	source = bytes.TrimSpace(source)
	return len(source) > 0 && (source[0] == '{' || source[0] == '[')
}

func decodeYAML(data []byte) ([]*yaml.Node, error) {
	var roots []*yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return roots, nil
		}
		if err != nil {
			return nil, err
		}
		if len(document.Content) > 0 && document.Content[0].Tag != "!!null" {
			roots = append(roots, document.Content[0])
		}
	}
}

// maskForYAML makes a template parse and keeps every offset. An action beside
// other text becomes a word, and a line of nothing but actions becomes blank.
func maskForYAML(source []byte) []byte {
	masked := bytes.Clone(source)
	if !utf8.Valid(source) {
		for i, b := range masked {
			if b >= utf8.RuneSelf {
				masked[i] = '?'
			}
		}
	}
	if !bytes.Contains(masked, []byte("{{")) && !bytes.Contains(masked, []byte("%")) {
		return masked
	}
	for _, at := range templateAction.FindAllIndex(masked, -1) {
		for i := at[0]; i < at[1]; i++ {
			if masked[i] != '\n' && masked[i] != '\r' {
				masked[i] = 0
			}
		}
	}
	for line := range bytes.Lines(masked) {
		filler := byte('x')
		if len(bytes.Trim(line, "\x00 \t\r\n")) == 0 {
			filler = ' '
		}
		copy(line, bytes.ReplaceAll(line, []byte{0}, []byte{filler}))
	}
	return masked
}

// documentLabel names a Kubernetes object by its kind and name, and any other
// document after the first by its position.
func documentLabel(document *node, index int) string {
	kind, name := document.textOf("kind").String(), document.textOf("metadata", "name").String()
	switch {
	case kind != "" && name != "" && !strings.ContainsAny(name, "{$"):
		return kind + "/" + name
	case kind != "" && document.get("metadata") != nil:
		return kind
	case index > 0:
		return strconv.Itoa(index)
	}
	return ""
}

type yamlReader struct {
	*reader
	masked  []byte
	base    int // of masked in the file
	offsets *yamledit.Offsets
	scalars map[*yaml.Node]*node
}

// fill copies a YAML node into n. It returns false past a limit.
func (y *yamlReader) fill(n *node, from *yaml.Node, depth int) bool {
	y.nodes++
	if y.nodes > maxNodes || depth > maxDepth {
		return false
	}
	if from.Kind == yaml.AliasNode {
		from = from.Alias
	}
	// A scalar that an alias or a merge repeats belongs to where it is written.
	if first := y.scalars[from]; first != nil {
		n.span, n.value = first.span, first.value
		return true
	}
	start := y.base + y.offsets.Of(from)
	n.span = Span{start, start}
	switch from.Kind {
	case yaml.ScalarNode:
		y.scalars[from] = n
		y.fillScalar(n, from)
		return true
	case yaml.SequenceNode:
		n.isList = true
		for _, item := range from.Content {
			if !y.fill(n.add("", n.span), item, depth+1) {
				return false
			}
		}
	default:
		pairs, ok := y.pairs(from, depth)
		for i := 0; ok && i < len(pairs); i += 2 {
			child := n.add(pairs[i].Value, n.span)
			child.start = y.base + y.offsets.Of(pairs[i])
			ok = y.fill(child, pairs[i+1], depth+1)
		}
		if !ok {
			return false
		}
	}
	for _, child := range n.children {
		n.span.End = max(n.span.End, child.span.End)
	}
	if from.Style&yaml.FlowStyle != 0 {
		n.span.End += 1 + bytes.IndexAny(y.data[n.span.End:], "]}")
	}
	return true
}

// pairs returns a mapping's keys and values in turn, then those that it merges.
// It keeps a repeated key, which is how the branches of a template look.
func (y *yamlReader) pairs(mapping *yaml.Node, depth int) (pairs []*yaml.Node, ok bool) {
	y.nodes += 1 + len(mapping.Content)/2
	if y.nodes > maxNodes || depth > maxDepth {
		return nil, false
	}
	var merged []*yaml.Node
	seen := map[string]bool{}
	for pair := range slices.Chunk(mapping.Content, 2) {
		switch {
		case pair[0].Tag != "!!merge":
			pairs, seen[pair[0].Value] = append(pairs, pair...), true
		case yamledit.Items(pair[1]) != nil:
			merged = append(merged, yamledit.Items(pair[1])...)
		default:
			merged = append(merged, pair[1])
		}
	}
	for _, source := range merged {
		source = yamledit.Resolve(source)
		if source == nil || source.Kind != yaml.MappingNode {
			continue
		}
		inherited, ok := y.pairs(source, depth+1)
		if !ok {
			return nil, false
		}
		for pair := range slices.Chunk(inherited, 2) {
			if !seen[pair[0].Value] {
				pairs, seen[pair[0].Value] = append(pairs, pair...), true
			}
		}
	}
	return pairs, true
}

func (y *yamlReader) fillScalar(n *node, from *yaml.Node) {
	if from.Tag == "!!null" {
		return
	}
	inner := y.scalarExtent(from, n.span.Start-y.base)
	span := Span{y.base + inner.Start, y.base + inner.End}
	n.span.End = span.End
	if from.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0 {
		n.span.End = min(span.End+1, len(y.data))
	}
	content := y.data[span.Start:span.End]
	isBlock := from.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0
	if isBlock && bytes.ContainsAny(bytes.TrimSpace(content), " \n") {
		if y.engines.mentionedIn(content) || n.name == "patch" || n.name == "run" && bytes.Contains(content, []byte("$")) {
			y.readEmbedded(n, span)
		}
		return
	}
	assigned := listVariable.FindSubmatch(content)
	if assigned != nil && n.name == "" && !bytes.Contains(content, []byte(" ")) {
		n.name = string(assigned[1])
		n.value = n.textAt(Span{span.Start + len(assigned[0]), span.End})
		return
	}
	n.value, n.bareYAML = n.textAt(span), from.Style == 0
	if isBlock {
		n.value = n.value.unquoted()
	}
}

// scalarExtent returns where a scalar's content is written, without its anchor
// and quotes. The parser gives only its start.
func (y *yamlReader) scalarExtent(scalar *yaml.Node, start int) Span {
	data := y.masked
	if start < len(data) && (data[start] == '&' || data[start] == '!') {
		start += len(nodeProperties.Find(data[start:]))
	}
	if scalar.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0 && start < len(data) {
		return Span{start + 1, closingQuote(data, start)}
	}
	if scalar.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 {
		start += 1 + bytes.IndexByte(data[start:], '\n')
	}
	// Folding changes only the spaces between words.
	end := start
	for word := range strings.FieldsSeq(scalar.Value) {
		if at := bytes.Index(data[end:], []byte(word)); at >= 0 {
			end += at + len(word)
		}
	}
	return Span{start, end}
}

func closingQuote(data []byte, opening int) int {
	quote := data[opening]
	for i := opening + 1; i < len(data); i++ {
		switch {
		case quote == '"' && data[i] == '\\', quote == '\'' && bytes.HasPrefix(data[i:], []byte("''")):
			i++
		case data[i] == quote:
			return i
		}
	}
	return len(data)
}
