package preflight

import (
	"slices"
	"strings"

	"github.com/nightbump/nightbump/internal/lists"
)

type tokenKind int

const (
	identifier tokenKind = iota // or a number
	literal                     // adjacent strings, joined and without quotes
	symbol
)

type token struct {
	kind    tokenKind
	text    string
	comment string // on the lines right above
}

func (t token) is(text string) bool { return t.kind != literal && t.text == text }

// statement is a logical line of Python.
type statement struct {
	indent int
	tokens tokens
}

type tokens []token

// at returns a zero token out of range, so that patterns need no bounds checks.
func (ts tokens) at(i int) token {
	if i < 0 || i >= len(ts) {
		return token{kind: symbol}
	}
	return ts[i]
}

func opens(t token) bool  { return t.is("(") || t.is("[") || t.is("{") }
func closes(t token) bool { return t.is(")") || t.is("]") || t.is("}") }

// items splits what the bracket at open holds, at its own commas.
func (ts tokens) items(open int) (items []tokens) {
	start, depth := open+1, 0
	for i := start; i < len(ts); i++ {
		switch t := ts[i]; {
		case depth == 0 && (t.is(",") || closes(t)):
			if i > start {
				items = append(items, ts[start:i])
			}
			if start = i + 1; closes(t) {
				return items
			}
		case opens(t):
			depth++
		case closes(t):
			depth--
		}
	}
	return items
}

func (ts tokens) has(text string) bool {
	return slices.ContainsFunc(ts, func(t token) bool { return t.is(text) })
}

func (ts tokens) literals() (texts []string) {
	for _, t := range ts {
		if t.kind == literal {
			texts = append(texts, t.text)
		}
	}
	return texts
}

func (ts tokens) String() string {
	return strings.Join(lists.Map(ts, func(t token) string { return t.text }), "")
}

// lexPython splits source into statements. It is not whole if it ends inside a
// string or a bracket, as a file that was cut short does.
func lexPython(source string) (statements []statement, whole bool) {
	var (
		all                 = make(tokens, 0, len(source)/8)
		comment             string
		first, depth        int
		lineStart, indent   int
		lineIsBlank, closed = true, true
	)
	emit := func(at int, kind tokenKind, text string) {
		if len(all) == first {
			indent = at - lineStart
		} else if last := &all[len(all)-1]; kind == literal && last.kind == literal && len(last.text) < maxMessage {
			last.text, lineIsBlank = last.text+text, false
			return
		}
		all, comment, lineIsBlank = append(all, token{kind, text, comment}), "", false
	}
	source = strings.TrimPrefix(source, "\uFEFF") + "\n"
	for i := 0; i < len(source); {
		start := i
		switch c := source[i]; {
		case c == '\n':
			if depth == 0 && len(all) > first {
				statements, first = append(statements, statement{indent, all[first:len(all):len(all)]}), len(all)
			}
			i, lineStart, lineIsBlank = i+1, i+1, true
		case c <= ' ':
			i++
		case c == '\\':
			i += 1 + strings.IndexByte(source[i:], '\n')
		case c == '#':
			i += strings.IndexByte(source[i:], '\n')
			if lineIsBlank && len(comment) < maxMessage {
				comment += strings.TrimRight(source[start+1:i], " \r")
			}
		case c == '"' || c == '\'':
			text, length, ends := pythonString(source[i:])
			emit(start, literal, text)
			i, closed = i+length, closed && ends
		case isWordByte(c):
			for isWordByte(source[i]) {
				i++
			}
			isPrefix := (source[i] == '"' || source[i] == '\'') && i-start <= 2 && strings.Trim(source[start:i], "rbfutRBFUT") == ""
			if !isPrefix {
				emit(start, identifier, source[start:i])
			}
		default:
			i++
			emit(start, symbol, source[start:i])
			if t := all[len(all)-1]; opens(t) {
				depth++
			} else if closes(t) {
				depth = max(depth-1, 0)
			}
		}
	}
	return statements, closed && depth == 0
}

// maxMessage bounds the text kept of a string or comment that goes on for lines.
const maxMessage = 4 << 10

func isWordByte(c byte) bool {
	return c == '_' || c >= '0' && c <= '9' || c|0x20 >= 'a' && c|0x20 <= 'z' || c >= 0x80
}

// pythonString reads the string that source starts with. Escapes stay as written.
func pythonString(source string) (text string, length int, ends bool) {
	quote := source[:1]
	if triple := strings.Repeat(quote, 3); strings.HasPrefix(source, triple) {
		quote = triple
	}
	for i := len(quote); i < len(source); i++ {
		switch {
		case strings.HasPrefix(source[i:], "\\\r\n"):
			i += 2
		case source[i] == '\\':
			i++
		case source[i] == quote[0] && strings.HasPrefix(source[i:], quote):
			return source[len(quote):i], i + len(quote), true
		case source[i] == '\n' && len(quote) == 1:
			return source[1:i], i, false
		}
	}
	return source[len(quote):], len(source), false
}

// body returns the statements indented under statements[i].
func body(statements []statement, i int) []statement {
	end := i + 1
	for end < len(statements) && statements[end].indent > statements[i].indent {
		end++
	}
	return statements[i+1 : end]
}
