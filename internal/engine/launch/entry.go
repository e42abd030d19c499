package launch

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/nightbump/nightbump/internal/files/yamledit"
)

var (
	entryKey  = regexp.MustCompile(`^(["']?)([\w.+-]+)["']?[ \t]*:`)
	quotedAt  = regexp.MustCompile(`(?s)^(?:"(?:[^"\\]|\\.)*"|'(?:[^']|'')*')`)
	commentAt = regexp.MustCompile(`[ \t]+#`)
)

// entry is "key: value" in a recipe, or in a config file that a script writes.
type entry struct {
	src        source
	kind       Kind
	start      int
	key, value span // the value starts right after the colon
	flow       bool // between braces
	only       bool // of its mapping
	heredoc    bool
}

// readEntry reads the entry at an offset, which ends by limit.
func readEntry(src source, kind Kind, start, limit int, flow bool) (e entry, found bool) {
	m := entryKey.FindSubmatchIndex(src[start:limit])
	if m == nil {
		return e, false
	}
	e = entry{src: src, kind: kind, start: start, key: span{start + m[4], start + m[5]}, flow: flow}
	e.value.start = start + m[1]
	if flow {
		e.value.end = flowValueEnd(src[:limit], e.value.start)
	} else {
		e.value.end = blockValueEnd(src[:limit], e.value.start, start-src.lineStart(start))
	}
	return e, true
}

// blockValueEnd returns where a value ends whose key is at a column: before the
// comment on its own line, or with the last line that is indented under it.
func blockValueEnd(src source, start, column int) int {
	end := src.lineEnd(start)
	from := src.skipBlanks(start)
	from = max(start, from+len(quotedAt.Find(src[from:end]))-1)
	if comment := commentAt.FindIndex(src[from:end]); comment != nil {
		end = from + comment[0]
	}
	for line := src.nextLine(start); line < len(src); line = src.nextLine(line) {
		depth := src.skipBlanks(line) - line
		switch rest := src.rest(line); {
		case src.endsLine(line):
		case depth > column || depth == column && (strings.HasPrefix(rest, "- ") || rest[0] == ']' || rest[0] == '}'):
			end = src.lineEnd(line)
		default:
			return max(start, src.backOverBlanks(end))
		}
	}
	return max(start, src.backOverBlanks(end))
}

func flowValueEnd(src source, start int) int {
	end, depth := start, 0
	for i := start; i < len(src); i++ {
		switch c := src[i]; {
		case c == '"' || c == '\'':
			i += max(len(quotedAt.Find(src[i:]))-1, 0)
		case c == '[' || c == '{':
			depth++
		case depth == 0 && (c == ',' || c == '}'):
			return end
		case c == ']' || c == '}':
			depth--
		case c == '#' && src[i-1] <= ' ':
			i = src.nextLine(i) - 1
			continue
		case c <= ' ':
			continue
		}
		end = i + 1
	}
	return end
}

// name returns the setting that the key stands for.
func (e entry) name() string {
	key := e.src.text(e.key)
	if e.kind == Flag && !strings.HasPrefix(key, "-") {
		return "--" + key
	}
	return key
}

func keyFor(name string) string { return strings.TrimPrefix(name, "--") }

// scalarFor writes a flag's number or switch plainly, and all else as a string.
func scalarFor(kind Kind, value string) string {
	plainNumber := number.MatchString(value) && (value[0] != '0' || value == "0" || value[1] == '.')
	if kind == Flag && (value == "" || value == "true" || plainNumber) {
		return cmp.Or(value, "true")
	}
	return yamledit.Scalar(value)
}

func (e entry) rename(name string) *patch { return &patch{e.key, keyFor(name)} }

func (e entry) setValue(value string) *patch {
	text := scalarFor(e.kind, value)
	if e.heredoc && strings.ContainsAny(text, "$`\\") {
		return nil
	}
	return &patch{e.value, " " + text}
}

func (e entry) remove() *patch {
	whole := span{e.start, e.value.end}
	switch after := e.src.skipBlanks(whole.end); {
	case e.flow && after < len(e.src) && e.src[after] == ',':
		whole.end = e.src.skipBlanks(after + 1)
	case e.flow:
		if before := e.src.backOverBlanks(whole.start); e.src[before-1] == ',' {
			whole.start = before - 1
		}
	case e.only:
		return &patch{whole, "{}"} // a null would unset what a variant inherits
	default:
		whole = e.src.lines(whole)
	}
	return &patch{whole, ""}
}

func (e entry) copyAs(name string) *patch {
	return e.append(keyFor(name) + ":" + e.src.text(e.value))
}

// append adds an entry after this one.
func (e entry) append(text string) *patch {
	if e.flow {
		return insert(e.value.end, ", "+text)
	}
	indent, _ := e.src.indent(e.start)
	return insert(e.src.lineEnd(e.value.end), e.src.newline()+indent+text)
}
