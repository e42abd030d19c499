// Package frozen holds tests to what earlier releases have promised. A promise is a line of text,
// such as a flag or a JSON path. Later code may add lines, but never drop or change one.
package frozen

import (
	"errors"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var release = flag.String("freeze", "", "promise what is new as well, in files that end in this `name`")

// Require fails unless current has every line of the files testdata/TOPIC-*.txt.
// With -freeze NAME, it writes the lines that are in none of them to testdata/TOPIC-NAME.txt.
func Require(t testing.TB, topic string, current []string) {
	t.Helper()
	promised := Promised(t, topic)
	for _, line := range missing(promised, current) {
		t.Errorf("a release has promised this, and it is gone or changed: %s", line)
	}
	switch added := missing(current, promised); {
	case *release == "" && len(promised) == 0:
		t.Errorf("found no list of %s in testdata", topic)
	case *release != "" && len(added) > 0:
		if err := writeNew(filepath.Join("testdata", topic+"-"+*release+".txt"), added); err != nil {
			t.Fatal(err)
		}
	}
}

// Promised returns the lines of the files testdata/TOPIC-*.txt.
func Promised(t testing.TB, topic string) (lines []string) {
	t.Helper()
	files, err := filepath.Glob(filepath.Join("testdata", topic+"-*.txt"))
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for line := range strings.Lines(string(text)) {
			lines = append(lines, strings.TrimSpace(line))
		}
	}
	return lines
}

// missing returns, in order, the lines of want that are not in have.
func missing(want, have []string) (lines []string) {
	seen := map[string]bool{}
	for _, line := range have {
		seen[line] = true
	}
	for _, line := range want {
		if !seen[line] {
			lines = append(lines, line)
			seen[line] = true
		}
	}
	slices.Sort(lines)
	return lines
}

// writeNew refuses to replace a list.
func writeNew(path string, lines []string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(strings.Join(lines, "\n") + "\n")
	return errors.Join(err, file.Close())
}
