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
