package secret

import (
	"errors"
	"fmt"
	"log/slog"
	"math/rand"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/quick"

	"github.com/nightbump/nightbump/internal/config"
	"github.com/nightbump/nightbump/internal/files/input"
)

const key = "-----BEGIN KEY-----\nhunter2hunter2hunter2\nAA==\n-----END KEY-----"

func read(t *testing.T, content string) (string, error) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "token")
	if err := os.WriteFile(file, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return Read("web.token-file", config.Path(file))
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	for content, want := range map[string]string{
		"hunter2": "hunter2", "hunter2\n": "hunter2", "\uFEFFhunter2\r\n": "hunter2", "\n  hunter2\t\n\n": "hunter2",
		"\uFEFF" + strings.ReplaceAll(key+"\n", "\n", "\r\n"): key,
	} {
		if got, err := read(t, content); got != want || err != nil {
			t.Errorf("%q: got %q, %v", content, got, err)
		}
	}
}

func TestBadFiles(t *testing.T) {
	refused := func(err error, want string) {
		t.Helper()
		if _, ok := errors.AsType[*input.Error](err); !ok || !strings.HasPrefix(err.Error(), "web.token-file: ") ||
			!strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	for content, want := range map[string]string{
		"": "is empty", "\uFEFF\r\n": "is empty", "\xff\xfeh\x00": "UTF-8", "h\x00u\x00": "UTF-8", `"hunter2"`: "quotes",
		"# mine\nhunter2": "more than one line", strings.Repeat("hunter2", 10_000): "64 KiB",
	} {
		_, err := read(t, content)
		refused(err, want)
	}
	_, err := Read("web.token-file", config.Path(filepath.Join(t.TempDir(), "hunter2")))
	refused(err, "no such file")
	_, err = Read("web.token-file", config.Path(t.TempDir()))
	refused(err, "is a directory")
}

func FuzzParse(f *testing.F) {
	f.Add([]byte("\uFEFF" + key + "\r\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if text, err := parse(data); err == nil && (text == "" || text != strings.TrimSpace(text) || strings.ContainsAny(text, "\r\x00")) {
			t.Fatalf("%q gave %q", data, text)
		}
	})
}

// logEveryWay returns what both formats write when a secret is logged in each way that slog allows.
func logEveryWay(redactor Redactor, secret string) string {
	var out strings.Builder
	for _, h := range []slog.Handler{slog.NewTextHandler(&out, nil), slog.NewJSONHandler(&out, nil)} {
		type options struct{ Token *string }
		redactor.Logger(slog.New(h)).With("with", secret).WithGroup("g").Info("in "+secret,
			"text", secret, "error", fmt.Errorf("bad header %q", secret), "bytes", []byte(secret), "list", []string{secret},
			"pointer", options{&secret}, slog.Group("inner", "url", "/?t="+url.QueryEscape(secret)), "pr", 7)
	}
	return out.String()
}

func TestNoSecretReachesALog(t *testing.T) {
	property := func(picks []uint8) bool {
		const awkward = `"\<>& %+/=é汉a1`
		secret := "hunter2"
		for _, pick := range picks {
			secret += string([]rune(awkward)[int(pick)%len([]rune(awkward))])
		}
		logged := logEveryWay(NewRedactor("", secret), secret)
		return !strings.Contains(logged, "hunter2") && strings.Contains(logged, "g.pr=7") && strings.Contains(logged, `"pr":7`)
	}
	if err := quick.Check(property, &quick.Config{Rand: rand.New(rand.NewSource(1))}); err != nil { //nolint:gosec // seeded on purpose
		t.Error(err)
	}
	if logged := logEveryWay(NewRedactor(), "hunter2"); !strings.Contains(logged, "hunter2") {
		t.Errorf("what is no secret was removed: %s", logged)
	}
}

func TestText(t *testing.T) {
	redactor := NewRedactor(key, "abc", "abcdef")
	for text, want := range map[string]string{
		"line hunter2hunter2hunter2 of AA==":    "line [redacted] of AA==",
		"abcdef abc":                            "[redacted] [redacted]",
		"token ghs_" + strings.Repeat("a1", 18): "token [redacted]",
		"sha256:" + strings.Repeat("0123", 16):  "sha256:" + strings.Repeat("0123", 16),
	} {
		if got := redactor.Text(text); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
	err := redactor.Error(input.Errorf("abc is wrong"))
	if _, ok := errors.AsType[*input.Error](err); !ok || err.Error() != "[redacted] is wrong" {
		t.Errorf("got %#v", err)
	}
}
