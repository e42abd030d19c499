package bump

import (
	"bufio"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
)

const (
	excerptLines     = 4
	excerptLineBytes = 300
	// lineBuffer is as much of a line as is looked at; progress bars run to megabytes.
	lineBuffer = 16 << 10
)

var (
	logDecoration = regexp.MustCompile(`^\x{FEFF}?\d{4}-\d\d-\d\dT[\d:.]+Z ?|\x1b\[[\d;?]*[A-Za-z]|##\[error\]`)
	errorWords    = regexp.MustCompile(`(Error|Exception)\b|\b(error|fatal|ERROR|FATAL|FAIL):|##\[error\]|manifest unknown|Memory access fault|Node failure|No space left`)
	// GitHub masks the secrets that it knows. These are the shapes of the rest.
	credential = regexp.MustCompile(`(?i)\b(gh[pousr]_|github_pat_|hf_|nvapi-|sk-)[\w-]{16,}|((?:bearer|basic) |(?:token|secret|password|key|sig(?:nature)?)["']?[=:] ?["']?)[^\s"'&]{8,}|(://)[^/\s@]+@`)
)

// Excerpt streams a job's log and returns its first few distinct error lines,
// with credentials masked.
func Excerpt(log io.Reader) ([]string, error) {
	var lines []string
	reader := bufio.NewReaderSize(log, lineBuffer)
	for continued, inScript := false, false; len(lines) < excerptLines; {
		raw, more, err := reader.ReadLine()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return lines, err
		}
		first := !continued
		continued = more
		// The runner echoes each step's script, with every error that it might print.
		switch line := string(raw); {
		case !first:
		case strings.Contains(line, "##[group]Run "):
			inScript = true
		case strings.Contains(line, "##[endgroup]"):
			inScript = false
		case !inScript && errorWords.MatchString(line):
			if line = tidy(line); line != "" && !slices.Contains(lines, line) {
				lines = append(lines, line)
			}
		}
	}
	return lines, nil
}

func tidy(line string) string {
	line = credential.ReplaceAllString(logDecoration.ReplaceAllString(line, ""), "${2}${3}***")
	return strings.TrimSpace(strings.ToValidUTF8(line[:min(len(line), excerptLineBytes)], ""))
}
