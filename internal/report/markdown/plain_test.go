package markdown_test

import (
	"regexp"
	"testing"

	"github.com/nightbump/nightbump/internal/report/markdown"
	"github.com/nightbump/nightbump/internal/report/markdown/markdowntest"
)

func TestPlainLeavesAReasonReadable(t *testing.T) {
	for text, want := range map[string]string{
		"Set --max-num-seqs=64 in a/b_c.sh":       "Set --max-num-seqs=64 in a/b_c.sh",
		"Done.\r\n\r\n[skip ci] Fixes #12, @team": "Done. (skip ci) Fixes 12, team",
		"closes g#h-3 and ht@tps://example.com/1": "closes gh 3 and (link)",
	} {
		if got := markdown.Plain(text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func FuzzPlainHoldsNoDirective(f *testing.F) {
	for _, text := range markdowntest.Hostile {
		f.Add(text)
	}
	directive := regexp.MustCompile(`(?i)[\[#@\r\n]|\bgh-\d|https?://|skip-checks`)
	f.Fuzz(func(t *testing.T, text string) {
		plain := markdown.Plain(text)
		if markdowntest.CheckInert(t, plain); directive.MatchString(plain) {
			t.Errorf("%q gives %q", text, plain)
		}
	})
}
