package adapter

import (
	"regexp"
	"strings"
)

var (
	reuseLine = regexp.MustCompile(`(?m)^[ \t]*(/reuse-sweep-run([ \t]+\d+)?|/use[ \t]+\d+)[ \t\r]*$`)
	checklist = regexp.MustCompile(`(?i)as a PR reviewer and CODEOWNER`)
)

// IsReuse reports whether a comment is a reuse command and nothing else, as the bot writes it.
func (Target) IsReuse(comment string) bool {
	comment = strings.TrimSpace(comment)
	return comment != "" && reuseLine.FindString(comment) == comment
}

// IsSignOff holds for a reuse command, and for the code owners' checklist.
func (Target) IsSignOff(comment string) bool {
	return reuseLine.MatchString(comment) || checklist.MatchString(comment)
}
