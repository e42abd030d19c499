// Package owners reads CODEOWNERS by GitHub's rules.
package owners

import (
	"errors"
	"io/fs"
	"regexp"
	"slices"
	"strings"
)

// maxBytes is the size from which GitHub ignores the file.
const maxBytes = 3 << 20

// locations are in the order in which GitHub looks.
var locations = []string{".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS"}

// File is a repository's CODEOWNERS. The zero File names nobody.
type File struct{ rules []rule }

type rule struct {
	pattern *regexp.Regexp
	owners  []string
}

// Load reads the first CODEOWNERS that a repository has, if any, skipping bad lines.
func Load(fsys fs.FS) (File, error) {
	for _, path := range locations {
		info, err := fs.Stat(fsys, path)
		switch {
		case errors.Is(err, fs.ErrNotExist) || err == nil && info.IsDir():
			continue
		case err != nil || info.Size() >= maxBytes:
			return File{}, err
		}
		data, err := fs.ReadFile(fsys, path)
		return parse(string(data)), err
	}
	return File{}, nil
}

// Of returns who owns any of the paths, sorted and spelled as in the file: @user, @org/team or an email address.
func (f File) Of(paths ...string) []string {
	var owners []string
	for _, path := range paths {
		for _, rule := range slices.Backward(f.rules) {
			if rule.pattern.MatchString(strings.TrimPrefix(path, "/")) {
				owners = append(owners, rule.owners...)
				break
			}
		}
	}
	// Paths have case, but logins do not.
	slices.SortStableFunc(owners, func(a, b string) int { return strings.Compare(strings.ToLower(a), strings.ToLower(b)) })
	return slices.CompactFunc(owners, strings.EqualFold)
}

var (
	ruleLine = regexp.MustCompile(`^((?:\\.|[^\s\\])+)((?:\s+[^\s#]+)*)(?:\s*#.*)?$`)
	owner    = regexp.MustCompile(`^(@\w[\w-]*(/\w[\w.-]*)?|[\w.%+-]+@[A-Za-z0-9.-]+\.[A-Za-z]{2,})$`)
)

func parse(text string) (file File) {
	text = strings.TrimPrefix(text, "\uFEFF")
	for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
		if rule, ok := parseRule(strings.TrimSpace(line)); ok {
			file.rules = append(file.rules, rule)
		}
	}
	return file
}

func parseRule(line string) (rule, bool) {
	match := ruleLine.FindStringSubmatch(line)
	if match == nil || strings.HasPrefix(line, "#") {
		return rule{}, false
	}
	owners := strings.Fields(match[2])
	pattern, ok := compile(match[1])
	return rule{pattern, owners}, ok && !slices.ContainsFunc(owners, func(name string) bool { return !owner.MatchString(name) })
}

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
