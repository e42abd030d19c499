package registry

import (
	"fmt"
	"regexp"
	"strings"
)

var (
	// What changes from build to build, in the order in which it is tried.
	changingPart = regexp.MustCompile(`\b(?P<dashed>20\d\d-\d\d-\d\d)\b|\b(?P<hex>g?[0-9a-f]{7,40})\b|` +
		`(?P<version>\d+(?:\.\d+){1,3}(?:[-.]?rc\.?\d+)?(?:\.?post\d+)?)|(?P<digits>\d+)`)
	dateDigits = regexp.MustCompile(`^20\d\d[01]\d[0-3]\d(?:\d\d){0,3}$`)
	// A version after one of these is of what the image is built on.
	stackWord = regexp.MustCompile(`(?:cuda|cu|rocm|py|python|torch|ubuntu|cann|sdk|gaudi|ubi|rhel)[-_]?$`)
	// A whole number counts builds only at the start of a tag, or after b or v.
	counterPrefix = regexp.MustCompile(`^$|(?:^|[-_])[bv]$`)
)

// shapeOf returns the pattern of the tags that differ from one only in their
// version, date and commit. It returns "" for a tag that has none of them.
func shapeOf(tag string) string {
	var pattern strings.Builder
	groups := map[string]bool{}
	end := 0
	// An underscore separates as a dash does, but \b does not see it.
	for _, at := range changingPart.FindAllStringIndex(strings.ReplaceAll(tag, "_", "-"), -1) {
		group, expression := shapeOfPart(tag[:at[0]], tag[at[0]:at[1]])
		if group == "" || group != "commit" && groups[group] {
			continue
		}
		// Beside a date, a whole number is a revision of that day's build.
		if group == "version" && groups["date"] && !strings.Contains(tag[at[0]:at[1]], ".") {
			group = "number"
		}
		groups[group] = true
		fmt.Fprintf(&pattern, "%s(?P<%s>%s)", regexp.QuoteMeta(tag[end:at[0]]), group, expression)
		end = at[1]
	}
	if len(groups) == 0 {
		return ""
	}
	return pattern.String() + regexp.QuoteMeta(tag[end:])
}

// shapeOfPart returns the group of a Line that a part of a tag is, and its
// pattern. The group is "" for a part that a successor must share.
func shapeOfPart(before, part string) (group, pattern string) {
	first, _, dotted := strings.Cut(part, ".")
	switch {
	case dateDigits.MatchString(part):
		return "date", fmt.Sprintf(`20\d{%d}`, len(part)-2)
	case !dotted && strings.Contains(part, "-"), !dotted && strings.Contains(part, "_"):
		return "date", `20\d\d[-_]\d\d[-_]\d\d`
	case !dotted && len(part) >= 7:
		return "commit", `g?[0-9a-f]{7,40}`
	case stackWord.MatchString(before), !dotted && !counterPrefix.MatchString(before):
		return "", ""
	}
	// The width of the first number keeps 2025.1.0 from succeeding 0.9.1.
	pattern = fmt.Sprintf(`\d{1,%d}`, len(first)+1)
	if !dotted {
		return "version", pattern
	}
	numbers := strings.Count(releaseNumbers.FindString(part), ".")
	return "version", pattern + fmt.Sprintf(`(?:\.\d+){%d}(?:[-.]?rc\.?\d+)?(?:\.?post\d+)?`, numbers)
}

var releaseNumbers = regexp.MustCompile(`^\d+(?:\.\d+)*`)
