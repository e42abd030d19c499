package checkup

import (
	"errors"
	"fmt"
	"strings"

	"github.com/nightbump/nightbump/internal/github"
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

// Found returns a finding with no fix yet.
func (status Status) Found(format string, args ...any) Finding {
	return Finding{Status: status, Detail: fmt.Sprintf(format, args...)}
}

// WithFix adds the remedy.
func (f Finding) WithFix(format string, args ...any) Finding {
	f.Fix = fmt.Sprintf(format, args...)
	return f
}

// Failure takes the remedy that an error has after its semicolon, or else fix.
func Failure(err error, fix string) Finding {
	detail, remedy, _ := strings.Cut(err.Error(), "; ")
	if remedy == "" {
		remedy = fix
	}
	return Finding{Status: Failed, Detail: detail, Fix: remedy}
}

// FirstFew lists the first few of many.
func FirstFew(items []string) string {
	const shown = 5
	if len(items) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:shown], ", "), len(items)-shown)
	}
	return strings.Join(items, ", ")
}

// Only returns a check's one finding.
func Only(f Finding) []Finding { return []Finding{f} }

// OrOK returns the problems, or ok where there are none.
func OrOK(problems []Finding, ok Finding) []Finding {
	if len(problems) > 0 {
		return problems
	}
	return Only(ok)
}

// Needs is the result of a check that an earlier failure keeps from running.
func Needs(check string) []Finding { return Only(Skipped.Found("needs the %s check to pass", check)) }

// GitHubFailure is the finding for a call that should have worked.
func GitHubFailure(err error, permission string) Finding {
	if _, limited := errors.AsType[*github.RateLimitError](err); limited {
		return Failure(err, "run doctor again then; the limit is shared by all the account's tokens")
	}
	if github.Status(err)/100 == 4 && permission != "" {
		return Failure(err, "give the token or App access to the repository's "+permission)
	}
	return Failure(err, "check github.url and this machine's network or proxy, then run doctor again")
}
