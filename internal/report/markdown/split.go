package markdown

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

var (
	fenceLine = regexp.MustCompile("^`{3,}")
	tableRule = regexp.MustCompile(`^\|( *:?-+:? *\|)+$`)
)

// context is what is open at a line, and so must be closed before a cut and
// opened again after it.
type context struct {
	folds []string // the <details> lines
	table []string // the header and its rule
	fence string   // the line that opened a code block
}

func (c *context) advance(previous, line string) {
	switch {
	case c.fence != "":
		if line == fenceLine.FindString(c.fence) {
			c.fence = ""
		}
	case fenceLine.MatchString(line):
		c.fence = line
	case strings.HasPrefix(line, "<details"):
		c.folds = append(slices.Clip(c.folds), line)
	case line == "</details>" && len(c.folds) > 0:
		c.folds = c.folds[:len(c.folds)-1]
	case tableRule.MatchString(line):
		c.table = []string{previous, line}
	case !strings.HasPrefix(line, "|"):
		c.table = nil
	}
}

func (c context) closing() []string {
	var lines []string
	if c.fence != "" {
		lines = append(lines, fenceLine.FindString(c.fence))
	}
	for range c.folds {
		lines = append(lines, "", "</details>")
	}
	return lines
}

// opening returns the lines that must come before next.
func (c context) opening(next string) []string {
	var lines []string
	for _, fold := range c.folds {
		lines = append(lines, fold, "")
	}
	if c.fence != "" {
		return append(lines, c.fence)
	}
	if strings.HasPrefix(next, "|") {
		lines = append(lines, c.table...)
	}
	return lines
}

func length(lines ...string) int {
	total := 0
	for _, line := range lines {
		total += utf8.RuneCountInString(line) + 1
	}
	return total
}

// Split cuts text between lines into parts of at most limit characters, each
// of which renders alone: a table gets its header again, and folds and code
// blocks are closed and reopened. A line of over a quarter of limit is wrapped.
func Split(text string, limit int) []string {
	if utf8.RuneCountInString(text) <= limit {
		return []string{text}
	}
	var (
		parts, part []string
		open        context
		used        int
		previous    string
	)
	lines := wrap(strings.Split(text, "\n"), limit/4)
	for i, line := range lines {
		after := open
		after.advance(previous, line)
		need := length(line) + length(after.closing()...)
		if i+1 < len(lines) && tableRule.MatchString(lines[i+1]) {
			need += length(lines[i+1 : min(i+3, len(lines))]...) // a header stays with its first row
		}
		if used+need > limit && used > 0 {
			parts = append(parts, strings.TrimSpace(strings.Join(append(part, open.closing()...), "\n")))
			part = open.opening(line)
			used = length(part...)
		}
		part, used = append(part, line), used+length(line)
		open, previous = after, line
	}
	return append(parts, strings.TrimSpace(strings.Join(part, "\n")))
}

// wrap breaks long lines after a comma outside any code span, or else anywhere.
func wrap(lines []string, width int) []string {
	var wrapped []string
	for _, line := range lines {
		rest := []rune(line)
		for len(rest) > width {
			cut, inCode := width, false
			for i, r := range rest[:width] {
				inCode = inCode != (r == '`')
				if !inCode && (r == '、' || r == ' ' && i > 0 && rest[i-1] == ',') {
					cut = i + 1
				}
			}
			wrapped, rest = append(wrapped, string(rest[:cut])), rest[cut:]
		}
		wrapped = append(wrapped, string(rest))
	}
	return wrapped
}
