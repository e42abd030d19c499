package repair

import (
	"strings"

	"github.com/nightbump/nightbump/internal/engine/triage"
	"github.com/nightbump/nightbump/internal/files/input"
)

const (
	maxOutputBytes  = 64 << 10
	maxSummaryRunes = 1000
	// A shorter value of a variable is a switch, not a secret.
	minSecretBytes = 8
)

// tail keeps the end of what is written to it.
type tail struct {
	data []byte
	cut  bool
}

func (t *tail) Write(p []byte) (int, error) {
	t.data = append(t.data, p...)
	if over := len(t.data) - maxOutputBytes; over > 0 {
		t.data, t.cut = t.data[:copy(t.data, t.data[over:])], true
	}
	return len(p), nil
}

// text returns the last words written, without secrets.
func (t *tail) text(secrets []string) string {
	text := string(t.data)
	if t.cut {
		_, text, _ = strings.Cut(text, "\n") // which may start inside a secret
	}
	runes := []rune(printable(hide(text, secrets), maxOutputBytes))
	if over := len(runes) - maxSummaryRunes; over > 0 {
		return "…" + string(runes[over:])
	}
	return string(runes)
}

func hide(text string, secrets []string) string {
	for _, secret := range secrets {
		text = strings.ReplaceAll(text, secret, "***")
	}
	return text
}

// printable makes another's text one masked line of bounded length.
func printable(text string, limit int) string {
	runes := []rune(triage.Mask(input.OneLine(text)))
	if len(runes) > limit {
		return string(runes[:limit]) + "…"
	}
	return string(runes)
}
