// Package finding is what `check` reports of a bump, with the checks that every target shares.
package finding

import (
	"fmt"
	"strings"
	"unicode"
)

// The File of findings in a pull request's own text.
const (
	TitleFile = "(title)"
	BodyFile  = "(body)"
)

// Finding is one mistake, and how to mend it.
type Finding struct {
	File    string `json:"file"`
	Line    int    `json:"line"` // 0 when the whole file is meant
	Warning bool   `json:"warning"`
	Message string `json:"message"`
	Fix     string `json:"fix"`
}

// Error returns a finding that fails the check.
func Error(file string, line int, message, fix string) Finding {
	return Finding{File: file, Line: line, Message: message, Fix: fix}
}

// Warning returns a finding that does not fail the check.
func Warning(file string, line int, message, fix string) Finding {
	return Finding{File: file, Line: line, Warning: true, Message: message, Fix: fix}
}

func (f Finding) level() string {
	if f.Warning {
		return "warning"
	}
	return "error"
}

// String gives the finding on one line, as a compiler would, without its fix.
func (f Finding) String() string {
	place := f.File
	if f.Line > 0 {
		place = fmt.Sprintf("%s:%d", f.File, f.Line)
	}
	return Inert(fmt.Sprintf("%s: %s: %s", place, f.level(), f.Message))
}

// Text gives the finding and its fix, for a terminal or a log.
func (f Finding) Text() string { return f.String() + "\n    fix: " + Inert(f.Fix) + "\n" }

// Inert keeps text from a pull request from steering a terminal, or from
// passing for a command in the log of GitHub Actions.
func Inert(text string) string {
	text = strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, strings.ReplaceAll(text, "##[", "## ["))
	if strings.HasPrefix(strings.TrimSpace(text), "::") {
		text = strings.Replace(text, "::", ": :", 1)
	}
	return text
}

var (
	escapeData     = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	escapeProperty = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
)

// Annotation gives the workflow command that shows the finding on GitHub.
func (f Finding) Annotation() string {
	var where string
	switch {
	case f.File == TitleFile || f.File == BodyFile:
		where = "title=Pull request " + strings.Trim(f.File, "()")
	case f.Line > 0:
		where = fmt.Sprintf("file=%s,line=%d", escapeProperty.Replace(f.File), f.Line)
	default:
		where = "file=" + escapeProperty.Replace(f.File)
	}
	return fmt.Sprintf("::%s %s::%s", f.level(), where, escapeData.Replace(Inert(f.Message)+"\nFix: "+Inert(f.Fix)))
}

// Summary counts findings: "1 error, 2 warnings".
func Summary(findings []Finding) string {
	counts := map[string]int{}
	for _, f := range findings {
		counts[f.level()]++
	}
	count := func(level string) string {
		if counts[level] == 1 {
			return "1 " + level
		}
		return fmt.Sprintf("%d %ss", counts[level], level)
	}
	return count("error") + ", " + count("warning")
}
