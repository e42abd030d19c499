package bump

import (
	"regexp"
	"slices"
	"strings"

	"github.com/nightbump/nightbump/internal/github/resource"
)

var (
	reuseLine = regexp.MustCompile(`(?m)^[ \t]*(/reuse-sweep-run([ \t]+\d+)?|/use[ \t]+\d+)[ \t\r]*$`)
	checklist = regexp.MustCompile(`(?i)as a PR reviewer and CODEOWNER`)
)

// IsReuse reports whether a comment is a reuse command and nothing else, as the bot writes it.
func IsReuse(comment string) bool {
	comment = strings.TrimSpace(comment)
	return comment != "" && reuseLine.FindString(comment) == comment
}

// SignedOffBy returns a maintainer whose sign-off or reuse comment a push would
// void. reuser is the login whose bare reuse commands are the bot's, if any.
func SignedOffBy(comments []resource.Comment, reuser string) string {
	for _, c := range comments {
		maintainer := slices.Contains([]string{"OWNER", "MEMBER", "COLLABORATOR"}, c.Association)
		ours := c.Author == reuser && IsReuse(c.Body)
		if maintainer && !ours && (reuseLine.MatchString(c.Body) || checklist.MatchString(c.Body)) {
			return c.Author
		}
	}
	return ""
}
