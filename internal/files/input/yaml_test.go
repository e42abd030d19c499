package input_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/nightbump/nightbump/internal/files/input"
)

func TestParseYAMLNamesLineAndCause(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		bomb += fmt.Sprintf("a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 10))
	}
	for text, want := range map[string]string{
		"a: 1\nb: 2\na: 3\n":      `f:3: duplicate key "a", first at line 1`,
		"a:\n\tb: 1\n":            "f:2: invalid YAML: found character that cannot start any token (indent with spaces",
		"a: 1\n---\nb: 2\n":       "f:2: a second YAML document",
		"a: 1\nb: caf\xe9\n":      "f:2: is not valid UTF-8",
		"\xff\xfea\x00:\x00":      "f:1: is saved as UTF-16",
		"a: &a\n  b: *a\n":        "f:2: alias *a is inside its own anchor",
		"a: 1\nb: 2\nc: *x\n":     "f:3: invalid YAML: unknown anchor 'x'",
		"a: 1\nb:\u00a02\nc: 3\n": "f:2: invalid YAML: a no-break space",
		"a: b: c\n":               "f:1: invalid YAML: mapping values",
		"a: 1\nb: \x01\n":         "f:2: invalid YAML: control characters",
		"a:\n  - x\n  y: 1\n":     "f:3: invalid YAML: did not find expected",
		"a:\n  b: 1\n\n\n c: 1":   "f:5: invalid YAML: did not find expected key",
		bomb:                      "f:7: expands to more than the limit",
		strings.Repeat("[", 99) + strings.Repeat("]", 99): "f:1: is nested deeper",
		strings.Repeat("#", input.MaxYAMLBytes+1):         "f: is larger than the limit",
	} {
		if _, err := input.ParseYAML("f", []byte(text)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%.30q: got %v, want %s", text, err, want)
		}
	}
}

func TestManyValuesAreRefusedBeforeTheyAreParsed(t *testing.T) {
	// Each ends in a syntax error, which only a parse would find.
	for _, item := range []string{"- a\n", "-\n", "-\r", "a,", "a: b\n", "? a\n", "[]\n", "#\n\n"} {
		_, err := input.ParseYAML("f", []byte(strings.Repeat(item, 500_000)+"\t'"))
		if err == nil || !strings.Contains(err.Error(), "passes the limit of 400000 keys") {
			t.Errorf("%q: got %v", item, err)
		}
	}
	entry := "- config-keys:\n    - dsv4-fp4-mi355x-vllm\n  description:\n    - \"Update the image, from vllm/vllm-openai:v1 to v2\"\n"
	if _, err := input.ParseYAML("f", []byte(strings.Repeat(entry, 4<<20/len(entry)))); err != nil {
		t.Errorf("a changelog of 4 MiB: %v", err)
	}
}

// BenchmarkDensestYAML parses about the most values that the limit admits.
func BenchmarkDensestYAML(b *testing.B) {
	data := []byte("[" + strings.Repeat("a: b,", 199_000) + "]")
	b.ReportAllocs()
	for b.Loop() {
		if _, err := input.ParseYAML("f", data); err != nil {
			b.Fatal(err)
		}
	}
}

func FuzzParseYAML(f *testing.F) {
	f.Add("\uFEFF---\r\na: &a {b: 1}\r\nc:\r\n  <<: *a\r\n...")
	f.Fuzz(func(t *testing.T, text string) {
		_, err := input.ParseYAML("f", []byte(text))
		if fault, ok := errors.AsType[*input.Error](err); err != nil && (!ok || fault.File != "f") {
			t.Fatalf("the error %v names no file", err)
		}
	})
}
