package secret

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/nightbump/nightbump/internal/lists"
)

const (
	mask = "[redacted]"
	// shortestKeyLine spares the last line of a key, which may be a few common letters.
	shortestKeyLine = 16
)

// issued matches the secrets made while the agent runs: an App's tokens, and the JWTs exchanged for them.
var issued = regexp.MustCompile(`\b(gh[opsur]_[\w.-]{20,}|eyJ[\w-]{10,}\.[\w-]{10,}\.[\w-]{10,})`)

// Redactor removes known secrets from text.
type Redactor struct {
	known *spellings // shared by every copy, so that each learns of a replaced secret
}

type spellings struct {
	mu   sync.Mutex
	list []string // longest first, so that one inside another leaves nothing of it
}

// NewRedactor returns a Redactor that has learned some secrets.
func NewRedactor(secrets ...string) Redactor {
	r := Redactor{known: &spellings{}}
	r.Learn(secrets...)
	return r
}

// Learn adds each secret as it is, quoted, in a URL and line by line.
func (r Redactor) Learn(secrets ...string) {
	r.known.mu.Lock()
	defer r.known.mu.Unlock()
	spellings := slices.Clone(r.known.list) // readers may hold the old list
	for _, secret := range secrets {
		if secret == "" {
			continue
		}
		quoted := strconv.Quote(secret)
		spellings = append(spellings, secret, quoted[1:len(quoted)-1], url.QueryEscape(secret))
		for line := range strings.SplitSeq(secret, "\n") {
			if len(line) >= shortestKeyLine {
				spellings = append(spellings, line)
			}
		}
	}
	slices.SortFunc(spellings, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	r.known.list = slices.Compact(spellings)
}

func (r Redactor) spellings() []string {
	if r.known == nil {
		return nil
	}
	r.known.mu.Lock()
	defer r.known.mu.Unlock()
	return r.known.list
}

// Text returns text without the secrets.
func (r Redactor) Text(text string) string {
	for _, spelling := range r.spellings() {
		text = strings.ReplaceAll(text, spelling, mask)
	}
	return issued.ReplaceAllLiteralString(text, mask)
}

// Finds reports whether text holds a secret that the Redactor was given.
func (r Redactor) Finds(text string) bool {
	return slices.ContainsFunc(r.spellings(), func(spelling string) bool { return strings.Contains(text, spelling) })
}

// Error returns an error that wraps err, and whose text is redacted.
func (r Redactor) Error(err error) error {
	if err == nil {
		return nil
	}
	return redactedError{r.Text(err.Error()), err}
}

type redactedError struct {
	text  string
	cause error
}

func (e redactedError) Error() string { return e.text }
func (e redactedError) Unwrap() error { return e.cause }

// Logger returns a logger that redacts each message and value before log sees it.
func (r Redactor) Logger(log *slog.Logger) *slog.Logger {
	return slog.New(handler{log.Handler(), r})
}

type handler struct {
	slog.Handler
	redactor Redactor
}

func (h handler) Handle(ctx context.Context, record slog.Record) error {
	clean := slog.NewRecord(record.Time, record.Level, h.redactor.Text(record.Message), record.PC)
	for attr := range record.Attrs {
		clean.AddAttrs(h.redactor.attr(attr))
	}
	return h.Handler.Handle(ctx, clean)
}

func (h handler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return handler{h.Handler.WithAttrs(lists.Map(attrs, h.redactor.attr)), h.redactor}
}

func (h handler) WithGroup(name string) slog.Handler {
	return handler{h.Handler.WithGroup(name), h.redactor}
}

func (r Redactor) attr(attr slog.Attr) slog.Attr {
	attr.Value = attr.Value.Resolve()
	switch attr.Value.Kind() {
	case slog.KindString:
		attr.Value = slog.StringValue(r.Text(attr.Value.String()))
	case slog.KindGroup:
		attr.Value = slog.GroupValue(lists.Map(attr.Value.Group(), r.attr)...)
	case slog.KindAny:
		for _, text := range renderings(attr.Value.Any()) {
			if clean := r.Text(text); clean != text {
				return slog.String(attr.Key, clean)
			}
		}
	}
	return attr
}

// renderings returns what the text and JSON handlers would show of a value.
func renderings(value any) []string {
	if data, ok := value.([]byte); ok {
		return []string{string(data)}
	}
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // what cannot be encoded is not shown
	return []string{fmt.Sprintf("%+v", value), strings.TrimSpace(encoded.String())}
}
