package bump

import (
	"encoding/base64"
	"encoding/json"
	"strings"

	"github.com/nightbump/nightbump/internal/pin"
)

const (
	markerOpen  = "<!-- nightbump:"
	markerClose = " -->"
	bodyPrefix  = "bump:1:" // 1 is the format
)

// BodyMarker ends a pull request's body with the whole change, so that GitHub
// remembers it when the agent does not.
func BodyMarker(change pin.Change) Marker {
	record, _ := json.Marshal(change) // strings and a bool cannot fail
	return Marker(bodyPrefix + base64.StdEncoding.EncodeToString(record))
}

// ChangeIn returns the change that a body's marker records. People may have
// written below it. Trust it only in the bot's own pull requests.
func ChangeIn(body string) (change pin.Change, found bool) {
	at := strings.LastIndex(body, "\n"+markerOpen+bodyPrefix)
	if at < 0 {
		return change, false
	}
	encoded, _, closed := strings.Cut(body[at+len("\n"+markerOpen+bodyPrefix):], markerClose)
	record, err := base64.StdEncoding.DecodeString(encoded)
	if !closed || err != nil || json.Unmarshal(record, &change) != nil || change.Family == "" || len(change.Moves) == 0 {
		return pin.Change{}, false
	}
	return change, true
}

// BelowRecord returns what people have added to a body after its marker.
func BelowRecord(body string) string {
	at := strings.LastIndex(body, "\n"+markerOpen+bodyPrefix)
	if at < 0 {
		return ""
	}
	_, below, _ := strings.Cut(body[at:], markerClose)
	return below
}

// OutcomeIn returns the outcome that a comment ends with. Trust it only in the bot's own comments.
func OutcomeIn(comment string) (OutcomeName, bool) {
	comment = strings.TrimSpace(comment)
	at := strings.LastIndexByte(comment, '\n')
	name, marked := strings.CutPrefix(comment[at+1:], markerOpen+"outcome:")
	name, closed := strings.CutSuffix(name, markerClose)
	if at < 0 || !marked || !closed {
		return "", false
	}
	return OutcomeName(name), true
}

// Marked reports whether a text ends in any marker of ours.
func Marked(text string) bool {
	text = strings.TrimSpace(text)
	return strings.HasPrefix(text[strings.LastIndexByte(text, '\n')+1:], markerOpen) && strings.HasSuffix(text, markerClose)
}
