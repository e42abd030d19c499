package input

import (
	"io"
	"os"
	"strings"
	"unicode"
)

// ReadFile reads at most one byte over the limit, which is how the caller knows an oversized file.
func ReadFile(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return io.ReadAll(io.LimitReader(file, limit+1))
}

// OneLine joins a text's printable words, so that it cannot move a terminal's cursor.
func OneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) }), " ")
}
