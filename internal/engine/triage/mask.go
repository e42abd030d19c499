package triage

import (
	"regexp"
	"strings"

	"github.com/nightbump/nightbump/internal/files/input"
)

const (
	maxQuoteBytes = 300
	masked        = "***"

	secretName = `(?:token|secret|passw(?:or)?d|passphrase|credentials?|(?:api|access|secret|private|account|[_-])key|cookie)`
	anyValue   = `(?:"[^"\n]+"|'[^'\n]+'|[^\s&,;]+)`
)

// GitHub masks the secrets that it knows, and none in an artifact. These are the
// shapes of the rest; a first group is what stays.
var secrets = []*regexp.Regexp{
	regexp.MustCompile(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*PRIVATE KEY-----|$)`),
	regexp.MustCompile(`\b(?:(?:gh[pousr]_|github_pat_|dckr_pat_|glpat-|nvapi-|sk-|xox[abprs]-)[\w.-]{16,}|hf_[A-Za-z0-9]{16,}|` +
		`A[KS]IA[A-Z0-9]{16}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)`),
	regexp.MustCompile(`(?i)(\bbearer +|authorization["']?[=:] *["']?(?:basic +|token +|bearer +)?)[\w.~+/=-]{8,}`),
	regexp.MustCompile(`(?i)(` + secretName + `["']?(?:=|: *| = )|\bsig=|signature=|--[\w-]*` + secretName + ` +)` + anyValue),
}

var (
	userInURL = regexp.MustCompile(`://[^/\s]+@`)
	// What differs between two runs, or two ranks, that fail alike.
	logPrefix  = regexp.MustCompile(`^(?:\([^)]*\)|\[[^\]]*\]|ERROR|[\d:.,/\s-])+`)
	incidental = regexp.MustCompile(`/tmp/\S+|[[:xdigit:]x.-]*\d[[:xdigit:]x.-]*`)
)

// Mask hides whatever has the shape of a credential.
func Mask(text string) string {
	for _, secret := range secrets {
		text = secret.ReplaceAllString(text, "${1}"+masked)
	}
	return userInURL.ReplaceAllString(text, "://"+masked+"@")
}

// quote makes a line fit for a report, keeping the part around an offset. It
// masks before it cuts, as half a secret has no shape.
func quote(line []byte, at int) string {
	text := Mask(input.Printable(string(line)))
	text = strings.TrimSpace(strings.TrimPrefix(text, "##[error]"))
	// Masking may have moved the offset forward by as much as it removed.
	at -= max(len(line)-len(text), 0)
	if len(text) > maxQuoteBytes && at > maxQuoteBytes*2/3 {
		text = "…" + text[min(at-maxQuoteBytes/3, len(text)-maxQuoteBytes/3):]
	}
	if len(text) > maxQuoteBytes {
		text = text[:maxQuoteBytes] + "…"
	}
	return strings.ToValidUTF8(text, "")
}

// gistOf drops the times, ranks, sizes and addresses from a line.
func gistOf(line string) string {
	return incidental.ReplaceAllString(logPrefix.ReplaceAllString(line, ""), "#")
}
