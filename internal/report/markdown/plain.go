package markdown

import (
	"regexp"
	"strings"
)

var (
	// A commit's message is searched for directives in brackets, references and trailers.
	directiveMarks = strings.NewReplacer("[", "(", "]", ")", "#", "", "@", "", "<", "", ">", "", "`", "'", "*", "")
	webAddress     = regexp.MustCompile(`(?i)(https?://|www\.)\S*`)
	issueOrTrailer = regexp.MustCompile(`(?i)\bgh-\d|skip-checks`)
)

// Plain returns one line for a commit's message, where there are no code spans:
// it skips no workflow, closes or refers to no issue, and mentions nobody.
func Plain(text string) string {
	// The first pass removes what could hide a word from the patterns.
	text = directiveMarks.Replace(strings.ReplaceAll(neutralize(text), joiner, ""))
	text = issueOrTrailer.ReplaceAllStringFunc(text, func(word string) string { return strings.ReplaceAll(word, "-", " ") })
	text = webAddress.ReplaceAllString(text, "(link)")
	return neutralize(strings.Join(strings.Fields(text), " "))
}
