package owners

import (
	"math/rand"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"testing/quick"

	"github.com/hmarr/codeowners"
)

const sample = `# The last match wins.
*               @org/core
*.yaml          @Yaml a@mail.example # not @this
docs/*          @docs
/configs/amd.yaml	@amd @yaml
/configs/free.yaml
apps/           @apps
**/logs         @logs
/文档/?.md       @zh
my\ file        @space
/a#b            @hash

!negated        @bad
[a-z].txt       @bad
\#name          @bad
/               @bad
*.txt           @bad not-an-owner
`

func TestRules(t *testing.T) {
	for name, text := range map[string]string{
		"plain": sample, "CRLF and BOM": "\uFEFF" + strings.ReplaceAll(sample, "\n", "\r\n"), "CR": strings.ReplaceAll(sample, "\n", "\r"),
		"padded": strings.TrimSpace(strings.ReplaceAll(sample, "\n", " \t\n  ")),
	} {
		file := parse(text)
		for paths, want := range map[string]string{
			"x/y.yaml": "@Yaml a@mail.example", "y.YAML": "@org/core", "docs/a.md": "@docs", "docs/deep/a.md": "@org/core", "x/docs/a.md": "@org/core",
			"configs/amd.yaml": "@amd @yaml", "configs/free.yaml": "", "x/apps/y/z": "@apps", "apps": "@org/core", "logs/a": "@logs", "a/b/logs/c": "@logs",
			"文档/中.md": "@zh", "my file": "@space", "a#b": "@hash", "negated,!negated,a.txt,[a-z].txt,#name": "@org/core",
			"configs/amd.yaml,y.yaml,other": "@amd @org/core @yaml a@mail.example",
		} {
			if got := strings.Join(file.Of(strings.Split(paths, ",")...), " "); got != want {
				t.Errorf("%s: %s is owned by %q, want %q", name, paths, got, want)
			}
		}
	}
}

func TestOnlyTheFirstFileCounts(t *testing.T) {
	files := fstest.MapFS{}
	for _, step := range []struct{ path, text, want string }{
		{"codeowners", "* @case", ""}, {"docs/CODEOWNERS", "* @docs", "@docs"}, {"CODEOWNERS", "* @root", "@root"},
		{".github/CODEOWNERS", "", ""}, {".github/CODEOWNERS", "* @hub", "@hub"}, {".github/CODEOWNERS", "* @hub" + strings.Repeat("\n", maxBytes), ""},
	} {
		files[step.path] = &fstest.MapFile{Data: []byte(step.text)}
		if file, err := Load(files); err != nil || strings.Join(file.Of("x"), " ") != step.want {
			t.Errorf("with %s: got %q, %v", step.path, file.Of("x"), err)
		}
	}
}

func TestPatternsAgreeWithAnotherImplementation(t *testing.T) {
	spell := func(picks []uint8, names ...string) string {
		var parts []string
		for _, pick := range picks {
			// The library misreads **/**, which nobody writes.
			if name := names[int(pick)%len(names)]; name != "**" || !slices.Contains(parts, name) {
				parts = append(parts, name)
			}
		}
		return strings.Join(parts, "/")
	}
	matched := 0
	property := func(pattern [3]uint8, path [4]uint8, short, shallow uint8, rooted, folder bool) bool {
		text := spell(pattern[short%3:], "a", "b", "*", "**", "a*", "?", "*.md")
		if rooted {
			text = "/" + text
		}
		if folder && !strings.HasSuffix(text, "**") {
			text += "/"
		}
		name := spell(path[shallow%4:], "a", "b", "ab", "a.md")
		rules, err := codeowners.ParseFile(strings.NewReader(text))
		want, _ := rules[0].Match(name)
		got := parse(text+" @x").Of(name) != nil
		if got {
			matched++
		}
		if got != want {
			t.Logf("%s on %s: got %t", text, name, got)
		}
		return err == nil && got == want
	}
	if err := quick.Check(property, &quick.Config{MaxCount: 5000, Rand: rand.New(rand.NewSource(1))}); err != nil || matched < 500 { //nolint:gosec // seeded on purpose
		t.Errorf("%v; %d matched", err, matched)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(sample, "docs/a.md")
	f.Fuzz(func(t *testing.T, text, path string) {
		for _, name := range parse(text).Of(path) {
			if !strings.Contains(text, name) || !strings.Contains(name, "@") || strings.ContainsAny(name, " <>[]`*") {
				t.Errorf("%q is no owner", name)
			}
		}
	})
}
