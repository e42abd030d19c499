package bump

import "strings"

// ExplainRefusedPush names the permission that a bump of these files needs beyond the usual, or returns "".
func ExplainRefusedPush(files []string, refusal string) string {
	for _, file := range files {
		if strings.HasPrefix(file, ".github/workflows/") {
			return "GitHub refused the push. To edit " + file + " the token needs the workflows permission, " +
				"or a classic token the workflow scope; grant it, or mark the pin `nightbump: ignore`. " + refusal
		}
	}
	return ""
}
