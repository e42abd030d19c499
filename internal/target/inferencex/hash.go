package inferencex

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
)

// hashOf is the hash behind point keys and fingerprints.
func hashOf(fields map[string]any) string {
	sum := sha256.Sum256(appendCanonical(nil, fields))
	return hex.EncodeToString(sum[:])
}

// appendCanonical writes JSON byte for byte as Python's json.dumps does with
// sorted keys and no spaces. encoding/json differs on non-ASCII text and on
// whole floats, and either would change a hash.
func appendCanonical(out []byte, value any) []byte {
	switch value := value.(type) {
	case map[string]any:
		out = append(out, '{')
		for i, name := range slices.Sorted(maps.Keys(value)) {
			if i > 0 {
				out = append(out, ',')
			}
			out = appendCanonical(append(appendString(out, name), ':'), value[name])
		}
		return append(out, '}')
	case []any:
		return appendList(out, value)
	case []int:
		return appendList(out, value)
	case string:
		return appendString(out, value)
	case int:
		return strconv.AppendInt(out, int64(value), 10)
	case bool:
		return strconv.AppendBool(out, value)
	case float64:
		return appendFloat(out, value)
	default:
		return append(out, "null"...)
	}
}

func appendList[T any](out []byte, items []T) []byte {
	out = append(out, '[')
	for i, item := range items {
		if i > 0 {
			out = append(out, ',')
		}
		out = appendCanonical(out, item)
	}
	return append(out, ']')
}

func appendString(out []byte, text string) []byte {
	const special, escapes = "\"\\\b\f\n\r\t", `"\bfnrt`
	out = append(out, '"')
	for _, r := range text {
		if i := strings.IndexRune(special, r); i >= 0 {
			out = append(out, '\\', escapes[i])
		} else if r >= ' ' && r <= '~' {
			out = append(out, byte(r))
		} else {
			for _, unit := range utf16.AppendRune(nil, r) {
				out = fmt.Appendf(out, `\u%04x`, unit)
			}
		}
	}
	return append(out, '"')
}

func appendFloat(out []byte, value float64) []byte {
	switch size := math.Abs(value); {
	case size != 0 && (size < 1e-4 || size >= 1e16):
		return strconv.AppendFloat(out, value, 'e', -1, 64)
	case value == math.Trunc(value):
		return strconv.AppendFloat(out, value, 'f', 1, 64)
	default:
		return strconv.AppendFloat(out, value, 'f', -1, 64)
	}
}
