package scan

import (
	"regexp"
	"strconv"
	"strings"
)

var (
	dockerfileWord = regexp.MustCompile(`(?:"[^"]*"|'[^']*'|\$\{[^}]*\}|\S)+`)
	heredocStart   = regexp.MustCompile(`<<-?["']?([A-Za-z_]\w*)`)
)

// readDockerfile adds the global ARGs, and for each stage its FROM and a node
// that holds its other instructions. A FROM is outside its stage because it
// sees only the global ARGs.
func (r *reader) readDockerfile(root *node, span Span) {
	current, stages := root, 0
	for _, words := range r.instructions(span) {
		whole := Span{words[0].Start, words[len(words)-1].End}
		keyword, words := strings.ToUpper(r.slice(words[0])), words[1:]
		if len(words) == 0 {
			continue
		}
		switch keyword {
		case "FROM":
			current = r.addStage(root, whole, words, stages)
			stages++
		case "ARG", "ENV":
			r.addVariables(current, keyword, words)
		case "CMD", "ENTRYPOINT":
			current.add(keyword, Span{words[0].Start, whole.End})
		case "COPY", "RUN":
			for _, word := range words {
				if flag := r.slice(word); strings.HasPrefix(flag, "--from=") || strings.HasPrefix(flag, "--mount=") {
					current.addValue(keyword, word)
				}
			}
		}
		current.span.End = max(current.span.End, whole.End)
	}
}

func (r *reader) addStage(root *node, whole Span, words []Span, index int) *node {
	var platform Span
	for len(words) > 1 && strings.HasPrefix(r.slice(words[0]), "--") {
		platform, words = words[0], words[1:]
	}
	name := strconv.Itoa(index)
	if len(words) >= 3 {
		name = r.slice(words[2])
	}
	from := root.addValue("FROM", words[0])
	from.label, from.value = "FROM."+name, from.value.unquoted()
	from.stage = root.add("", whole)
	from.stage.label, from.stage.kind = name, Stage
	from.stage.addValue("--platform", platform)
	return from.stage
}

func (r *reader) addVariables(parent *node, keyword string, words []Span) {
	if keyword == "ENV" {
		parent = parent.add(keyword, Span{words[0].Start, words[len(words)-1].End})
	}
	for i, word := range words {
		name, _, assigned := strings.Cut(r.slice(word), "=")
		value := Span{word.Start + len(name) + 1, word.End}
		if !assigned && keyword == "ENV" && i == 0 && len(words) > 1 {
			value, assigned = words[1], true
		}
		if assigned {
			variable := parent.addValue(name, value)
			variable.value = variable.value.unquoted()
		}
	}
}

// instructions returns the words of each instruction, with continued lines
// joined and heredocs passed over.
func (r *reader) instructions(span Span) [][]Span {
	var all [][]Span
	continued, heredocEnd := false, ""
	for _, content := range r.lines(span) {
		line := r.slice(content)
		if heredocEnd != "" && !continued {
			if line == heredocEnd {
				heredocEnd = ""
			}
			continue
		}
		var words []Span
		for _, at := range dockerfileWord.FindAllStringIndex(strings.TrimSuffix(line, `\`), -1) {
			words = append(words, Span{content.Start + at[0], content.Start + at[1]})
		}
		switch {
		case continued && all != nil:
			all[len(all)-1] = append(all[len(all)-1], words...)
		case words != nil:
			all = append(all, words)
		}
		continued = strings.HasSuffix(line, `\`)
		if heredoc := heredocStart.FindStringSubmatch(line); heredoc != nil && !strings.Contains(line, "<<<") {
			heredocEnd = heredoc[1]
		}
	}
	return all
}
