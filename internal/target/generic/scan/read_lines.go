package scan

import (
	"iter"
	"regexp"
	"strings"
)

var (
	// NAME=value, NAME ?= value, "name": value and their like.
	assignment = regexp.MustCompile(
		`^(?:(?:export|override|readonly|local|set|const|var|let)\s+|Environment="?)?["'$]?([A-Za-z_][\w./-]*)["']?` +
			`(?:\s*(?:[?:+]|::)?=\s*|:\s+|:$)`)
	trailingComment = regexp.MustCompile(`(^|\s)(#|//|<!--|\{\{-?\s*/\*|/\*\s)`)
	lineHeading     = regexp.MustCompile(`^\[+([\w.-]+)\]+$`)
)

// lines yields the lines of a span, without their indentation, comment and ending.
func (f *file) lines(span Span) iter.Seq2[int, Span] {
	return func(yield func(indent int, content Span) bool) {
		start := span.Start
		for line := range strings.Lines(f.slice(span)) {
			next := start + len(line)
			if strings.ContainsAny(line, "#/<") {
				if at := trailingComment.FindStringIndex(line); at != nil {
					line = line[:at[0]]
				}
			}
			line = strings.TrimRight(line, " \t\r\n")
			indent := len(line) - len(strings.TrimLeft(line, " \t"))
			if indent < len(line) && !yield(indent, Span{start + indent, start + len(line)}) {
				return
			}
			start = next
		}
	}
}

// readLines reads what has no parser: each line is an assignment or free text,
// and is nested by its indentation, as YAML would be, or by a [section].
func (r *reader) readLines(root *node, span Span) {
	type level struct {
		*node
		indent int
	}
	open := []level{{root, -2}}
	nest := func(n *node, indent int) {
		if len(open) < maxDepth {
			open = append(open, level{n, indent})
		}
	}
	for indent, content := range r.lines(span) {
		line := r.slice(content)
		if strings.HasPrefix(line, ";") || strings.HasPrefix(line, "{{") && strings.HasSuffix(line, "}}") {
			continue
		}
		if heading := lineHeading.FindStringSubmatch(line); heading != nil {
			open = open[:1]
			nest(root.add(heading[1], content), -1)
			continue
		}
		// Depths are doubled, to leave room for an item between its list and its fields.
		depth := 2 * indent
		isItem := strings.HasPrefix(line, "- ")
		if isItem {
			depth++
		}
		for open[len(open)-1].indent >= depth {
			open = open[:len(open)-1]
		}
		if isItem {
			list := open[len(open)-1]
			list.isList = true
			nest(list.add("", content), depth)
			line = strings.TrimLeft(line[1:], " ")
			depth += 2*(content.End-content.Start-len(line)) - 1
			content.Start = content.End - len(line)
		}
		added := addLine(open[len(open)-1].node, line, content)
		if added.name != "" && added.value == nil {
			nest(added, depth)
		}
		for _, ancestor := range open {
			ancestor.span.End = max(ancestor.span.End, content.End)
		}
	}
}

func addLine(parent *node, line string, content Span) *node {
	assigned := assignment.FindStringSubmatch(line)
	if assigned == nil {
		return parent.addValue("", content)
	}
	start := content.Start
	content.Start += len(assigned[0])
	content.End -= len(line) - len(strings.TrimRight(line, ",;"))
	added := parent.addValue(assigned[1], Span{min(content.Start, content.End), content.End})
	added.start, added.value = start, added.value.unquoted()
	added.bareYAML = formatOf(parent.file.path) == yamlFormat && added.value.length() == content.End-content.Start
	if value := added.value.String(); value == "{" || value == "|" || value == "|-" {
		added.value = nil
	}
	return added
}
