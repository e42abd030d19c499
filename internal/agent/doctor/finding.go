package doctor

import (
	"fmt"
	"strings"
)

// Status is how a check ended.
type Status string

// The statuses. Only Failed keeps the agent from working.
const (
	OK      Status = "ok"
	Warning Status = "warning"
	Failed  Status = "failed"
	Unknown Status = "unknown" // no harmless test can tell
	Skipped Status = "skipped" // not set up, or it needs a check that failed
)

// Finding is one result of a check.
type Finding struct {
	Check  string `json:"check"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
	Fix    string `json:"fix"` // always set for a failure or a warning
}

// String returns the finding as it is printed, with a final newline.
func (f Finding) String() string {
	text := fmt.Sprintf("%-8s %-12s %s\n", f.Status, f.Check, f.Detail)
	if f.Fix != "" {
		text += fmt.Sprintf("%21s fix: %s\n", "", f.Fix)
	}
	return text
}

func found(status Status, format string, args ...any) Finding {
	return Finding{Status: status, Detail: fmt.Sprintf(format, args...)}
}

func (f Finding) fix(format string, args ...any) Finding {
	f.Fix = fmt.Sprintf(format, args...)
	return f
}

// failure takes the remedy that an error has after its semicolon, or else fix.
func failure(err error, fix string) Finding {
	detail, remedy, _ := strings.Cut(err.Error(), "; ")
	if remedy == "" {
		remedy = fix
	}
	return Finding{Status: Failed, Detail: detail, Fix: remedy}
}

// firstFew lists the first few of many.
func firstFew(items []string) string {
	const shown = 5
	if len(items) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:shown], ", "), len(items)-shown)
	}
	return strings.Join(items, ", ")
}
