package yamledit

import (
	"bytes"
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"gopkg.in/yaml.v3"

	"github.com/nightbump/nightbump/internal/files/input"
)

const byteOrderMark = "\uFEFF"

var (
	// oneWord is text that needs no escape inside quotes or a block.
	oneWord = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._/#:@+=-]*$`)

	// properties are the anchor, tag and comments that may precede a value.
	properties = regexp.MustCompile(`^(?:[&!]\S*\s+(?:#[^\r\n]*\s*)*)*`)

	doubleQuoted = regexp.MustCompile(`(?s)^"(?:[^"\\]|\\.)*"`)
	singleQuoted = regexp.MustCompile(`^'(?:[^']|'')*'`)
	blockHeader  = regexp.MustCompile(`^[|>][^\r\n]*\s+`)
)

// Replace returns data with new text for some of its scalars or aliases, which
// must have been parsed from data. Each text is one word, such as an image
// reference. A scalar keeps its anchor and its quotes; an alias becomes a scalar.
func Replace(file string, data []byte, texts map[*yaml.Node]string) ([]byte, error) {
	nodes := slices.SortedFunc(maps.Keys(texts), func(a, b *yaml.Node) int {
		return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column))
	})
	var out []byte
	position, copied := newCursor(data), 0
	for _, node := range nodes {
		text := texts[node]
		if !oneWord.MatchString(text) {
			return nil, input.At(file, node.Line, "cannot write %q here: it is not one word", text)
		}
		start := position.seek(node.Line, node.Column)
		start += len(properties.Find(data[start:]))
		skip, length, found := locate(data[start:], node)
		if !found || start < copied {
			return nil, input.At(file, node.Line, "cannot replace this value in place; write it on one line")
		}
		if node.Style&^yaml.TaggedStyle == 0 {
			text = Scalar(text)
		}
		out = append(append(out, data[copied:start+skip]...), text...)
		copied = start + skip + length
	}
	return append(out, data[copied:]...), nil
}

// locate finds a value's own bytes, inside any quotes, in the text that starts with it.
func locate(text []byte, node *yaml.Node) (skip, length int, found bool) {
	written := strings.TrimSpace(node.Value)
	switch {
	case node.Kind == yaml.AliasNode:
		written = "*" + written
	case node.Kind != yaml.ScalarNode:
		return 0, 0, false
	case node.Style&yaml.DoubleQuotedStyle != 0:
		quoted := doubleQuoted.Find(text)
		return 1, len(quoted) - 2, quoted != nil
	case node.Style&yaml.SingleQuotedStyle != 0:
		quoted := singleQuoted.Find(text)
		return 1, len(quoted) - 2, quoted != nil
	case node.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0:
		skip = len(blockHeader.Find(text))
	}
	return skip, len(written), written != "" && bytes.HasPrefix(text[skip:], []byte(written))
}

// Scalar returns text as a YAML string, in quotes only where it needs them.
func Scalar(text string) string {
	var value any
	if oneWord.MatchString(text) && !strings.HasSuffix(text, ":") && yaml.Unmarshal([]byte(text), &value) == nil && value == text {
		return text
	}
	return strconv.QuoteToASCII(text) // YAML's escapes include Go's
}

// cursor turns the parser's lines and columns into offsets, moving forward only.
type cursor struct {
	data                 []byte
	offset, line, column int
}

func newCursor(data []byte) *cursor {
	return &cursor{data, len(data) - len(bytes.TrimPrefix(data, []byte(byteOrderMark))), 1, 1}
}

func (c *cursor) seek(line, column int) int {
	for c.offset < len(c.data) && (c.line < line || c.column < column) {
		r, size := utf8.DecodeRune(c.data[c.offset:])
		c.offset += size
		c.column++
		// The parser also ends a line at a lone CR and at Unicode's separators.
		if r == '\n' || r == '\u0085' || r == '\u2028' || r == '\u2029' ||
			r == '\r' && !bytes.HasPrefix(c.data[c.offset:], []byte("\n")) {
			c.line, c.column = c.line+1, 1
		}
	}
	return c.offset
}

// LineOffset returns where a line starts, counting lines as the parser does.
func LineOffset(data []byte, line int) int { return newCursor(data).seek(line, 1) }

// Offsets finds where nodes start in the text that they were parsed from.
type Offsets struct {
	data  []byte
	lines []int
}

// NewOffsets indexes the lines of data, counting them as the parser does.
func NewOffsets(data []byte) *Offsets {
	c := newCursor(data)
	o := &Offsets{data, []int{c.offset}}
	for c.offset < len(data) {
		o.lines = append(o.lines, c.seek(len(o.lines)+1, 1))
	}
	return o
}

// Of returns the offset of a node's first byte, which may be its anchor's.
func (o *Offsets) Of(node *yaml.Node) int {
	line := min(max(node.Line, 1), len(o.lines))
	c := cursor{o.data, o.lines[line-1], line, 1}
	return c.seek(line, node.Column)
}
