package yamledit

import "gopkg.in/yaml.v3"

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
