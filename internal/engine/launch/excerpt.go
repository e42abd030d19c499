package launch

import (
	"bytes"
	"strings"
)

// excerpt is text that was decoded from other text, such as a script from its
// YAML scalar. It knows where each byte came from, so that a setting found in
// the excerpt can be edited in the parent.
type excerpt struct {
	text   source
	parent source
	origin []int // in parent, of each byte of text; shorter than text if decoding lost track
	start  int   // in parent, which stands for the bytes that have no origin
}

// keep appends a span of the parent.
func (x *excerpt) keep(at span) {
	x.text = append(x.text, x.parent[at.start:at.end]...)
	for offset := at.start; offset < at.end; offset++ {
		x.origin = append(x.origin, offset)
	}
}

func excerptOf(parent source, at span) excerpt {
	x := excerpt{parent: parent, start: at.start}
	x.keep(at)
	return x
}

// align returns the excerpt of a value that is written from an offset on, with
// quotes, escapes and indentation that the value lacks.
func align(parent source, start int, value string) excerpt {
	x := excerpt{text: source(value), parent: parent, start: start}
	at := start
	for i := range len(value) {
		found, length := findWritten(parent, at, value[i])
		if found < 0 {
			break
		}
		x.origin = append(x.origin, found)
		at = found + length
	}
	return x
}

// findWritten returns where a value's next byte is written, or -1.
func findWritten(src source, from int, wanted byte) (offset, length int) {
	escape := map[byte]string{'\n': `\n`, '\t': `\t`, '\r': `\r`}[wanted]
	for at := from; at < len(src); at++ {
		switch c := src[at]; {
		case escape != "" && bytes.HasPrefix(src[at:], []byte(escape)):
			return at, len(escape)
		case c == wanted, wanted == ' ' && c == '\n': // a folded line break reads as a blank
			return at, 1
		case c == '\r' && (wanted == ' ' || wanted == '\n'):
			return at, src.nextLine(at) - at
		case strings.IndexByte(" \t\r\n\"'\\", c) < 0:
			return -1, 0
		}
	}
	return -1, 0
}

// inParent returns the span of the parent that a span of the text came from.
func (x excerpt) inParent(at span) (_ span, known bool) {
	switch {
	case at.end > len(x.origin) || len(x.origin) == 0:
		return span{x.start, x.start}, false
	case at.end == 0:
		return span{x.origin[0], x.origin[0]}, true
	case at.end < len(x.origin) && x.text[at.end-1] == '\n' &&
		x.parent.lineStart(x.origin[at.end]) == x.parent.nextLine(x.origin[at.end-1]):
		// A whole line takes the next line's indentation in place of its own.
		return span{x.origin[at.start], x.origin[at.end]}, true
	case at.start == at.end:
		return span{x.origin[at.end-1] + 1, x.origin[at.end-1] + 1}, true
	default:
		return span{x.origin[at.start], x.origin[at.end-1] + 1}, true
	}
}

// lift turns the sites of the text into sites of the parent.
func (x excerpt) lift(sites []site) []site {
	for i, s := range sites {
		lifted := &sites[i]
		lifted.form, lifted.numbers = nested{s.form, x}, nil
		lifted.at, _ = x.inParent(s.at)
		if x.parent.text(lifted.at) != x.text.text(s.at) {
			lifted.form = readOnly{}
		}
		for _, digits := range s.numbers {
			at, _ := x.inParent(digits)
			if x.parent.text(at) == x.text.text(digits) {
				lifted.numbers = append(lifted.numbers, at)
			}
		}
	}
	return sites
}

// liftPatch turns a patch of the text into one of the parent, or nil.
func (x excerpt) liftPatch(p *patch) *patch {
	if p == nil {
		return nil
	}
	at, known := x.inParent(p.span)
	if !known || templateAction.MatchString(x.parent.text(at)) {
		return nil
	}
	if !strings.Contains(p.text, "\n") {
		return &patch{at, p.text}
	}
	// A new line can be added only where the text's lines are the parent's, indented.
	line := x.text.text(span{x.text.lineStart(p.start), x.text.lineEnd(p.start)})
	written := x.parent.text(span{x.parent.lineStart(at.start), x.parent.lineEnd(at.start)})
	indent, sameLine := strings.CutSuffix(written, line)
	if !sameLine || strings.Trim(indent, blanks) != "" {
		return nil
	}
	return &patch{at, strings.ReplaceAll(p.text, x.text.newline(), x.parent.newline()+indent)}
}

// nested is the form of a site that was found in an excerpt.
type nested struct {
	inner form
	in    excerpt
}

func (n nested) rename(name string) *patch    { return n.in.liftPatch(n.inner.rename(name)) }
func (n nested) setValue(value string) *patch { return n.in.liftPatch(n.inner.setValue(value)) }
func (n nested) remove() *patch               { return n.in.liftPatch(n.inner.remove()) }
func (n nested) copyAs(name string) *patch    { return n.in.liftPatch(n.inner.copyAs(name)) }

// readOnly is the form of a site that no edit may touch.
type readOnly struct{}

func (readOnly) rename(string) *patch   { return nil }
func (readOnly) setValue(string) *patch { return nil }
func (readOnly) remove() *patch         { return nil }
func (readOnly) copyAs(string) *patch   { return nil }
