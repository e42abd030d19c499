package launch

import (
	"bytes"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// argument is a setting written as shell words.
type argument struct {
	src         source
	kind        Kind
	layout      layout
	whole, name span
	joined      bool // by =
}

func quote(value string) (string, bool) {
	if inert.MatchString(value) {
		return value, true
	}
	quoted, err := syntax.Quote(value, syntax.LangBash)
	return quoted, err == nil
}

// valueText returns what follows a name to give it a value.
func (a argument) valueText(value string) (text string, fits bool) {
	if value == "" && a.kind == Flag {
		return "", true
	}
	// A string may be split or evaluated, so no quoting is right in it.
	if (a.layout == inString || a.layout == alone) && !inert.MatchString(value) {
		return "", false
	}
	text, fits = quote(value)
	if a.joined || a.layout == alone || strings.HasPrefix(value, "-") {
		return "=" + text, fits
	}
	return " " + text, fits
}

func (a argument) rename(name string) *patch { return &patch{a.name, name} }

func (a argument) setValue(value string) *patch {
	text, fits := a.valueText(value)
	if !fits {
		return nil
	}
	return &patch{a.whole, a.src.text(a.name) + text}
}

func (a argument) remove() *patch {
	src, at := a.src, a.whole
	if _, startsLine := src.indent(at.start); !startsLine {
		if before := src.backOverBlanks(at.start); before < at.start {
			return &patch{span{before, at.end}, ""}
		}
		if a.layout == alone {
			return &patch{at, `""`}
		}
		return &patch{span{at.start, src.skipBlanks(at.end)}, ""}
	}
	previous := bytes.TrimSuffix(bytes.TrimSuffix(src[:src.lineStart(at.start)], []byte("\n")), []byte("\r"))
	switch continued := bytes.HasSuffix(previous, []byte(`\`)); {
	case src.rest(at.end) == `\` || src.endsLine(at.end) && !continued:
		return &patch{src.lines(at), ""}
	case src.endsLine(at.end):
		return &patch{span{src.backOverBlanks(len(previous) - 1), src.lineEnd(at.end)}, ""}
	default:
		return &patch{span{at.start, src.skipBlanks(at.end)}, ""}
	}
}

func (a argument) renamed(name string) string {
	return a.src.text(span{a.whole.start, a.name.start}) + name + a.src.text(span{a.name.end, a.whole.end})
}

func (a argument) copyAs(name string) *patch {
	rest := a.src.rest(a.whole.end)
	return a.append(a.renamed(name), rest == `\` || a.src.endsLine(a.whole.end))
}

// append adds words after these, on a line of their own if these start one and ownLine is set.
func (a argument) append(text string, ownLine bool) *patch {
	indent, startsLine := a.src.indent(a.whole.start)
	switch {
	case a.layout == alone:
		return nil
	case startsLine && ownLine && a.layout == inArray && a.src.endsLine(a.whole.end):
		return insert(a.src.lineEnd(a.whole.end), a.src.newline()+indent+text)
	case startsLine && ownLine && a.layout == inCommand:
		return insert(a.whole.end, ` \`+a.src.newline()+indent+text)
	default:
		return insert(a.whole.end, " "+text)
	}
}

// exported is one variable of an export statement.
type exported struct {
	argument
	stmt, clause span
	only         bool // of its statement
	naked        bool // export NAME, which is assigned elsewhere
	siblings     int  // statements in its block, itself included
}

func (x exported) renamed(name string) string {
	if x.naked {
		return name + `="${` + x.src.text(x.name) + `-}"`
	}
	return x.argument.renamed(name)
}

func (x exported) rename(name string) *patch { return &patch{x.whole, x.renamed(name)} }

func (x exported) hasOwnLine() (indent string, has bool) {
	indent, starts := x.src.indent(x.stmt.start)
	return indent, starts && x.only && x.siblings > 0 && x.src.endsLine(x.stmt.end)
}

func (x exported) remove() *patch {
	_, ownLine := x.hasOwnLine()
	switch {
	case !x.only:
		return x.argument.remove()
	case ownLine && x.siblings > 1:
		return &patch{x.src.lines(x.stmt), ""}
	default:
		return &patch{x.clause, ":"} // a block may not be empty
	}
}

func (x exported) copyAs(name string) *patch {
	if indent, ownLine := x.hasOwnLine(); ownLine {
		return insert(x.src.lineEnd(x.stmt.end), x.src.newline()+indent+"export "+x.renamed(name))
	}
	return insert(x.whole.end, " "+x.renamed(name))
}

// exportBefore adds an export before the statement at an offset, and before the comment on it.
func exportBefore(src source, offset int, name, value string) *patch {
	text, fits := quote(value)
	if !fits {
		return nil
	}
	text = "export " + name + "=" + text
	indent, startsLine := src.indent(offset)
	if !startsLine {
		return insert(offset, text+"; ")
	}
	line := src.lineStart(offset)
	for line > len(byteOrderMark) {
		above := src.lineStart(line - 1)
		if rest := src.rest(above); !strings.HasPrefix(rest, "# ") {
			break
		}
		line = above
	}
	return insert(line, indent+text+src.newline())
}
