// Package secret reads secrets from files and keeps them out of logs.
package secret

import (
	"bytes"
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/nightbump/nightbump/internal/config"
	"github.com/nightbump/nightbump/internal/files/input"
)

// maxBytes is twenty times a 4096-bit private key.
const maxBytes = 64 << 10

// Read returns the secret in the file that a setting names, or "" when it
// names none. No error quotes the file's content.
func Read(setting string, file config.Path) (string, error) {
	if file == "" {
		return "", nil
	}
	data, err := input.ReadFile(string(file), maxBytes)
	if err != nil {
		// The path is left out: a secret pasted in its place would be printed.
		return "", input.Errorf("%s: cannot read that file: %v; it must name a file that holds the secret", setting, errors.Unwrap(err))
	}
	text, err := parse(data)
	if err != nil {
		return "", input.Errorf("%s: %s %v", setting, file, err)
	}
	return text, nil
}

func parse(data []byte) (string, error) {
	text := strings.TrimSpace(strings.TrimPrefix(string(data), "\uFEFF"))
	lines := strings.FieldsFunc(text, func(r rune) bool { return r == '\r' || r == '\n' })
	switch {
	case len(data) > maxBytes:
		return "", errors.New("is larger than the limit of 64 KiB; it must hold the secret alone")
	case !utf8.Valid(data), bytes.IndexByte(data, 0) >= 0:
		return "", errors.New("is not UTF-8 text; save it as UTF-8")
	case text == "":
		return "", errors.New("is empty; put the secret in it")
	case len(lines) > 1 && !strings.Contains(text, "-----BEGIN "):
		return "", errors.New("has more than one line; it must hold the secret alone")
	case len(text) > 1 && strings.ContainsAny(text[:1], `"'`) && text[0] == text[len(text)-1]:
		return "", errors.New("has quotes round the secret; remove them")
	}
	return strings.Join(lines, "\n"), nil
}
