package owners

import (
	"regexp"
	"strings"
)

// compile translates a pattern, unless it needs what GitHub leaves out of
// gitignore's syntax: negation, ranges or an escaped #.
//
// hmarr/codeowners, which the tests compare with, cannot stand in: it refuses
// every name outside a few ASCII characters, and panics on a lone slash.
func compile(pattern string) (*regexp.Regexp, bool) {
	if strings.HasPrefix(pattern, "!") || strings.HasPrefix(pattern, `\#`) || strings.Contains(pattern, "***") {
		return nil, false
	}
	pattern, folder := strings.CutSuffix(pattern, "/")
	expression := `(?s)^`
	if !strings.Contains(pattern, "/") {
		expression += `(?:.+/)?`
	}
	names := strings.Split(strings.TrimPrefix(pattern, "/"), "/")
	for i, name := range names {
		last := i == len(names)-1
		part, ok := compileName(name)
		switch {
		case !ok:
			return nil, false
		case name == "**" && !last:
			expression += `(?:.+/)?`
		case !last:
			expression += part + `/`
		case folder:
			expression += part + `/.+`
		case name == "*": // unlike in gitignore, docs/* is one level
			expression += part
		default:
			expression += part + `(?:/.+)?`
		}
	}
	compiled, err := regexp.Compile(expression + `$`)
	return compiled, err == nil
}

func compileName(name string) (string, bool) {
	var part strings.Builder
	escaped := false
	for _, r := range name {
		switch {
		case escaped || !strings.ContainsRune(`\*?[]`, r):
			part.WriteString(regexp.QuoteMeta(string(r)))
			escaped = false
		case r == '\\':
			escaped = true
		case r == '*':
			part.WriteString(`[^/]*`)
		case r == '?':
			part.WriteString(`[^/]`)
		default:
			return "", false
		}
	}
	return part.String(), name != "" && !escaped
}
