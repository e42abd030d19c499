package launch

import (
	"bytes"
	"regexp"
	"strings"
)

const (
	byteOrderMark = "\uFEFF"
	blanks        = " \t\r"
)

var (
	flagName     = regexp.MustCompile(`^--?[A-Za-z][\w-]*(\.[\w+-]+)*$`)
	variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	number       = regexp.MustCompile(`^\d*\.?\d+$`)
	// inert text means the same to a shell however often it is expanded.
	inert = regexp.MustCompile(`^[\w.,:/=+@%-]+$`)
)

// source is a file's bytes.
type source []byte

func (s source) text(at span) string { return string(s[at.start:at.end]) }

func (s source) lineStart(offset int) int {
	start := bytes.LastIndexByte(s[:offset], '\n') + 1
	if start == 0 && offset >= len(byteOrderMark) && bytes.HasPrefix(s, []byte(byteOrderMark)) {
		return len(byteOrderMark)
	}
	return start
}

// line returns the bytes of a line, counted from 1, with its line break.
func (s source) line(number int) span {
	start := 0
	for ; number > 1 && start < len(s); number-- {
		start = s.nextLine(start)
	}
	return span{start, s.nextLine(start)}
}

// nextLine returns the offset after the line that holds offset.
func (s source) nextLine(offset int) int {
	if i := bytes.IndexByte(s[offset:], '\n'); i >= 0 {
		return offset + i + 1
	}
	return len(s)
}

// lineEnd returns where the line that holds offset ends, before its line break.
func (s source) lineEnd(offset int) int {
	return offset + len(bytes.TrimRight(s[offset:s.nextLine(offset)], "\r\n"))
}

// indent returns the blanks before offset, if it starts its line.
func (s source) indent(offset int) (indent string, starts bool) {
	before := s.text(span{s.lineStart(offset), offset})
	return before, strings.Trim(before, blanks) == ""
}

// rest returns what follows offset on its line, without blanks.
func (s source) rest(offset int) string {
	return strings.Trim(s.text(span{offset, s.lineEnd(offset)}), blanks)
}

// endsLine reports whether at most a comment follows offset.
func (s source) endsLine(offset int) bool {
	rest := s.rest(offset)
	return rest == "" || rest[0] == '#'
}

func (s source) lines(at span) span { return span{s.lineStart(at.start), s.nextLine(at.end)} }

func (s source) skipBlanks(offset int) int {
	return len(s) - len(bytes.TrimLeft(s[offset:], " \t"))
}

func (s source) backOverBlanks(offset int) int { return len(bytes.TrimRight(s[:offset], " \t")) }

func (s source) newline() string {
	if bytes.HasSuffix(s[:s.nextLine(0)], []byte("\r\n")) {
		return "\r\n"
	}
	return "\n"
}

// numberIn returns the number that a span holds, inside any quotes.
func (s source) numberIn(at span) []span {
	text := s.text(at)
	if n := len(text); n > 2 && text[0] == text[n-1] && (text[0] == '"' || text[0] == '\'') {
		at = span{at.start + 1, at.end - 1}
	}
	if number.MatchString(s.text(at)) {
		return []span{at}
	}
	return nil
}

func insert(offset int, text string) *patch { return &patch{span{offset, offset}, text} }
