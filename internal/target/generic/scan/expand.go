package scan

import (
	"regexp"
	"slices"
	"strings"
)

const (
	maxExpansionDepth = 8
	maxExpansions     = 200 // of variables in one value
	maxAlternatives   = 8
)

var (
	variableStart  = regexp.MustCompile(`\$?\{\{|\$\$?[{(]|\$[A-Za-z_]\w*`)
	variableBody   = regexp.MustCompile(`^\s*([A-Za-z_][\w.]*|\d+)(?:(:?[-=])|:?\?|\s*$)`)
	expressionWord = regexp.MustCompile(`"[^"]*"|'[^']*'|[\w.$-]*[\w.]|[^\s|()-]`)
)

// expansion replaces the variables of one value. A variable may have several
// values, such as one in .env and a default, and each of them is a pin. So a
// value is expanded once for each choice.
type expansion struct {
	*scanner
	choice  int
	choices int    // the most that any variable has
	quoted  []text // the strings of expressions that could not be evaluated
	steps   int
}

// expand returns each text that a value can stand for at a node.
func (s *scanner) expand(value text, at *node) []text {
	if whole := value.String(); !strings.Contains(whole, "$") && !strings.Contains(whole, "{{") {
		return []text{value}
	}
	var all []text
	for choice, choices := 0, 1; choice < min(choices, maxAlternatives); choice++ {
		e := expansion{scanner: s, choice: choice}
		all = append(all, e.expand(value, at, 0))
		all = append(all, e.quoted...)
		choices = max(choices, e.choices)
	}
	return all
}

func (e *expansion) expand(value text, at *node, depth int) text {
	var expanded text
	whole, done := value.masked(), 0
	for {
		found := variableStart.FindStringIndex(whole[done:])
		if found == nil {
			return append(expanded, value.from(done)...)
		}
		start := done + found[0]
		opening := whole[start : done+found[1]]
		body, end := enclosed(whole, start, opening)
		e.steps++
		if depth > maxExpansionDepth || e.steps > maxExpansions {
			return slices.Concat(expanded, value.slice(done, start), value.from(start).asUnknown())
		}
		var options []option
		if strings.HasSuffix(opening, "{{") {
			options = e.expressionOptions(value.slice(body.Start, body.End), at)
		} else {
			options = e.variableOptions(value.slice(body.Start, body.End), at)
		}
		expanded = append(expanded, value.slice(done, start)...)
		if options == nil {
			expanded = append(expanded, value.slice(start, end).asUnknown()...)
		} else {
			e.choices = max(e.choices, len(options))
			chosen := options[min(e.choice, len(options)-1)]
			expanded = append(expanded, e.expand(chosen.value, chosen.at, depth+1)...)
		}
		done = end
	}
}

// enclosed returns the body and the end of the variable that opens at start.
func enclosed(whole string, start int, opening string) (body Span, end int) {
	inner := start + len(opening)
	if strings.HasSuffix(opening, "{{") {
		if length := strings.Index(whole[inner:], "}}"); length >= 0 {
			return Span{inner, inner + length}, inner + length + len("}}")
		}
		return Span{}, len(whole)
	}
	if !strings.ContainsAny(opening, "{(") {
		return Span{start + 1, inner}, inner
	}
	for i, depth := inner, 1; i < len(whole); i++ {
		switch whole[i] {
		case '{', '(':
			depth++
		case '}', ')':
			depth--
		}
		if depth == 0 {
			return Span{inner, i}, i + 1
		}
	}
	return Span{}, len(whole)
}

// option is one value of a variable, and the node at which its own variables are looked up.
type option struct {
	value text
	at    *node
}

// variableOptions reads NAME, NAME:-default and NAME:?message.
func (e *expansion) variableOptions(body text, at *node) []option {
	match := variableBody.FindStringSubmatch(body.String())
	if match == nil {
		return nil
	}
	options := e.lookUp(match[1], at)
	if match[2] != "" {
		options = append(options, option{body.from(len(match[0])).unquoted(), at})
	}
	return options
}

// expressionOptions reads the expressions of Helm, Jinja and GitHub Actions
// that only choose among names and strings: a || 'b', and a | default "b".
func (e *expansion) expressionOptions(body text, at *node) []option {
	whole := body.String()
	var options []option
	var quoted []text
	understood := true
	words := expressionWord.FindAllStringIndex(whole, -1)
	if len(words) == 3 && whole[words[0][0]:words[0][1]] == "default" {
		slices.Reverse(words)
	}
	for _, span := range words {
		switch word := whole[span[0]:span[1]]; {
		case word == "default" || word == "quote" || word == "toString" || word == "coalesce":
		case len(word) > 1 && (word[0] == '"' || word[0] == '\''):
			literal := body.slice(span[0]+1, span[1]-1)
			options, quoted = append(options, option{literal, at}), append(quoted, literal)
		case strings.Contains(word, ".") || !strings.Contains(whole, " .") && variableBody.MatchString(word):
			options = append(options, e.lookUp(word, at)...)
		default:
			understood = false
		}
	}
	if !understood || strings.Contains(whole, "format(") || strings.Contains(whole, "replace(") {
		e.quoted = append(e.quoted, quoted...)
		return nil
	}
	// An empty value gives way to the next, as Helm's default has it.
	filled := slices.DeleteFunc(slices.Clone(options), func(o option) bool { return o.value == nil })
	if len(filled) == 0 {
		return nil
	}
	if strings.Contains(whole, ".Values.") {
		return filled[:1]
	}
	return filled
}
