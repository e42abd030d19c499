package input

import (
	"bytes"
	"errors"
	"regexp"
	"sort"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"
)

// maxSearchedBytes is the largest file that is parsed again to place an error.
const maxSearchedBytes = 1 << 20

var yamlPosition = regexp.MustCompile(`^line (\d+): `)

// YAMLError turns an error of the YAML library into an Error with its line.
func YAMLError(file string, err error) error {
	line, message := splitPosition(err)
	return invalid(file, line, message)
}

// syntaxError finds the line at fault. The library names none, or the start of
// the block around it, so this looks for the shortest run of lines that fails alike.
func syntaxError(file string, data []byte, err error) error {
	line, message := splitPosition(err)
	if len(data) > maxSearchedBytes {
		return invalid(file, line, message)
	}
	ends := []int{0}
	for text := range bytes.Lines(data) {
		ends = append(ends, ends[len(ends)-1]+len(text))
	}
	line = min(line, len(ends)-1)
	line += sort.Search(len(ends)-1-line, func(more int) bool {
		_, err := decodeDocuments(data[:ends[line+more]])
		if err == nil {
			return false
		}
		_, same := splitPosition(err)
		return same == message
	})
	if line > 0 && bytes.Contains(data[ends[max(line-2, 0)]:ends[line]], []byte("\u00a0")) {
		message = "a no-break space stands here or just above; replace it with a plain space"
	}
	return invalid(file, line, message)
}

func splitPosition(err error) (line int, message string) {
	message = strings.TrimPrefix(err.Error(), "yaml: ")
	if typed, ok := errors.AsType[*yaml.TypeError](err); ok && len(typed.Errors) > 0 {
		message = typed.Errors[0]
	}
	if match := yamlPosition.FindStringSubmatch(message); match != nil {
		line, _ = strconv.Atoi(match[1])
		message = message[len(match[0]):]
	}
	return line, message
}

func invalid(file string, line int, message string) error {
	switch {
	case strings.Contains(message, "cannot start any token"):
		message += " (indent with spaces, not tabs, and quote a value that starts with @, ` or %)"
	case strings.Contains(message, "did not find expected"), strings.Contains(message, "mapping values"):
		message += " (check the indentation, brackets and quotes here and just above)"
	}
	return At(file, line, "invalid YAML: %s", message)
}
