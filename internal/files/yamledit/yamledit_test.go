package yamledit_test

import (
	"flag"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"
	"pgregory.net/rapid"

	"github.com/nightbump/nightbump/internal/files/input"
	"github.com/nightbump/nightbump/internal/files/yamledit"
)

// The properties see the same cases on every run, unless -rapid.seed says otherwise.
func init() { _ = flag.Set("rapid.seed", "1") }

func replaceImage(text, image string) (string, error) {
	root, err := input.ParseYAML("f", []byte(text))
	node := yamledit.Field(root, "image")
	if err != nil || node == nil {
		return "", fmt.Errorf("no image: %w", err)
	}
	out, err := yamledit.Replace("f", []byte(text), map[*yaml.Node]string{node: image})
	return string(out), err
}

// forms are ways to write a document whose image is %s.
var forms = []string{
	"image: %s",
	"image:   %s   # was a/b:0\n",
	"image: '%s'\n",
	"\"image\": \"%s\"\n",
	"image:\n  # why\n  %s\n",
	"image: &a !!str # why\n  %s\nother: *a\n",
	"image: >- # why\n\n  %s\nnext: 1\n",
	"image: |\n  %s\n",
	"{名前: \"é😀\", image: %s, old: a/b:1}\n",
	"note: \"one\u2028two\u0085three\"\nimage: %s\n",
	"base: &b {image: %s}\n<<: [{x: 1}, *b]\n",
	"---\n# image: a/b:1\nimage: %s\n...\n",
}

func TestReplaceChangesOnlyTheValuesBytes(t *testing.T) {
	image := rapid.StringMatching(`[a-z][a-z.]{0,8}[#/][a-z]{1,8}:[a-z0-9][a-z0-9._-]{0,20}(@sha256:[0-9a-f]{4})?`)
	for _, form := range forms {
		rapid.Check(t, func(t *rapid.T) {
			saved := rapid.SampledFrom([]string{"", "\uFEFF"}).Draw(t, "mark") +
				strings.ReplaceAll(form, "\n", rapid.SampledFrom([]string{"\n", "\r\n", "\r"}).Draw(t, "newline"))
			from, to := image.Draw(t, "from"), image.Draw(t, "to")
			if got, err := replaceImage(fmt.Sprintf(saved, from), to); err != nil || got != fmt.Sprintf(saved, to) {
				t.Errorf("%q gave %q, %v", saved, got, err)
			}
		})
	}
}

func TestReplace(t *testing.T) {
	for _, c := range []struct{ text, image, want string }{
		{"a: &x a/b:1\nimage: *x # same\n", "a/b:2", "a: &x a/b:1\nimage: a/b:2 # same\n"},
		{`image: "a\x2Fb:\"1" # c`, "a/b:2", `image: "a/b:2" # c`},
		{"image: 'it''s' # 'c'", "a/b:2", "image: 'a/b:2' # 'c'"},
		{"image: old", "1.10", `image: "1.10"`},
		{"image: two\n  lines\n", "a/b:2", "f:1: cannot replace this value in place; write it on one line"},
		{"image: [a]", "a/b:2", "f:1: cannot replace this value in place; write it on one line"},
		{"image: 'old'", "a' b", `f:1: cannot write "a' b" here: it is not one word`},
	} {
		got, err := replaceImage(c.text, c.image)
		if err != nil {
			got = err.Error()
		}
		if got != c.want {
			t.Errorf("%q gave %q, want %q", c.text, got, c.want)
		}
	}
}

func TestPairsFollowMergePrecedence(t *testing.T) {
	root, err := input.ParseYAML("f", []byte("x: &x {a: 1, b: 1}\ny: &y {b: 2, c: 2}\nz: {<<: [*x, *y], a: 0}\n"))
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for key, value := range yamledit.Pairs(yamledit.Get(root, "z")) {
		got = append(got, key.Value+value.Value)
	}
	if want := []string{"a0", "b1", "c2"}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestParseLastWins(t *testing.T) {
	root, err := yamledit.ParseLastWins("f", []byte("a: {b: 1, b: 2}\nimage: x\n"), "image")
	if err != nil || yamledit.Text(root, "a", "b") != "2" || yamledit.Get(root, "image").Line != 2 {
		t.Errorf("got b = %q, %v", yamledit.Text(root, "a", "b"), err)
	}
	for _, text := range []string{
		"b: 1\nb: 2\nimage: x\nimage: y\n",
		"b: 1\nb: 2\nc: &c [*c]\n",
		"b: 1\nb: 2\nc: " + strings.Repeat("[", 100) + strings.Repeat("]", 100),
	} {
		if _, err := yamledit.ParseLastWins("f", []byte(text), "image"); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

// FuzzReplace requires that an accepted edit reads back, with the same keys.
func FuzzReplace(f *testing.F) {
	for _, form := range forms {
		f.Add(fmt.Sprintf(form, "a/b:1"))
	}
	keys := func(root *yaml.Node) (n int) {
		for range yamledit.Pairs(root) {
			n++
		}
		return n
	}
	f.Fuzz(func(t *testing.T, text string) {
		edited, err := replaceImage(text, "c/d:2")
		if err != nil {
			return
		}
		before, _ := input.ParseYAML("f", []byte(text))
		after, err := input.ParseYAML("f", []byte(edited))
		if err != nil || strings.TrimSpace(yamledit.Text(after, "image")) != "c/d:2" || keys(before) != keys(after) {
			t.Errorf("%q became %q: %v", text, edited, err)
		}
	})
}
