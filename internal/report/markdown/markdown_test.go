package markdown_test

import (
	"flag"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/nightbump/nightbump/internal/report/markdown"
	"github.com/nightbump/nightbump/internal/report/markdown/markdowntest"
)

// The properties see the same cases on every run, unless -rapid.seed says otherwise.
func init() { _ = flag.Set("rapid.seed", "1") }

func TestOrdinaryTextIsLeftAlone(t *testing.T) {
	image := "nvcr.io#nvidia/sglang:26.02_py3@sha256:" + strings.Repeat("ab", 32)
	for _, c := range [][2]string{
		{markdown.Code(image), "`" + image + "`"},
		{markdown.Code(" \n"), ""},
		{markdown.Code("no such file /workspace/model.json"), "`no such file /workspace/model.json`"},
		{markdown.Word("em_strict"), "em_strict"},
		{markdown.Word("v0.1.22.post1"), "v0.1.22.post1"},
		{markdown.Word("_v1_"), "`_v1_`"},
		{markdown.Word("www.example.com"), "`www.example.com`"},
		{markdown.Name("v0.5.8-cu130"), "v0.5.8-cu130"},
		{markdown.Name("a [skip ci] #1"), "a--skip-ci---1"},
		{markdown.Link("run", "https://user:secret@example.com/a(1)?b=c|d"), "[run](https://example.com/a%281%29?b=c%7Cd)"},
		{markdown.Link("run", "javascript:alert(1)"), "run"},
		{markdown.Block([]string{"\x1b[1;31merror\x1b[0m\r", "```"}), "````text\nerror\n```\n````"},
		{markdown.Block([]string{""}), ""},
		{markdown.Truncate("镜像更新", 3), "镜像…"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

var tag = regexp.MustCompile(`<(\w+)`)

func tags(html string) string { return strings.Join(tag.FindAllString(html, -1), "") }

func FuzzTextStaysText(f *testing.F) {
	for _, text := range markdowntest.Hostile {
		f.Add(text)
	}
	f.Add(strings.Join(markdowntest.Hostile, "\n"))
	f.Fuzz(func(t *testing.T, text string) {
		text = "x" + text
		for _, inline := range []string{markdown.Code(text), markdown.Word(text), markdown.Code(text[1:] + " x")} {
			document := fmt.Sprintf("%s\n\n| a | b |\n|---|---|\n| %s | end |", inline, inline)
			markdowntest.CheckInert(t, document)
			html := markdowntest.HTML(t, document)
			if got := strings.ReplaceAll(tags(html), "<code", ""); got != "<p<table<thead<tr<th<th<tbody<tr<td<td" || !strings.Contains(html, "<td>end</td>") {
				t.Errorf("%q renders as %s", inline, html)
			}
		}
		block := markdown.Block(strings.Split(text[1:]+"\nx", "\n")) + "\n\nend"
		markdowntest.CheckInert(t, block)
		if html := markdowntest.HTML(t, block); tags(html) != "<pre<code<p" {
			t.Errorf("%q renders as %s", block, html)
		}
		link := markdown.Link("a", "https://example.com/?"+text)
		markdowntest.CheckInert(t, link)
		if html := markdowntest.HTML(t, link); link != "a" && (tags(html) != "<p<a" || !strings.HasSuffix(html, ">a</a></p>\n")) {
			t.Errorf("%q renders as %s", link, html)
		}
		markdowntest.CheckInert(t, markdown.Name(text))
	})
}

func TestSplitLosesNothingAndEachPartRenders(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		var lines []string
		items := 0
		some := func(format string) (made []string) {
			for range rapid.IntRange(1, 40).Draw(r, "items") {
				items++
				made = append(made, fmt.Sprintf(format, items))
			}
			return made
		}
		for _, kind := range rapid.SliceOfN(rapid.IntRange(0, 5), 1, 6).Draw(r, "blocks") {
			var block []string
			switch kind % 3 {
			case 0:
				block = append([]string{"| a | b |", "|:---|---:|"}, some("| item%d; | 测试 |")...)
			case 1:
				block = []string{markdown.Block(some("item%d;")[:1]), "", strings.Join(some("`item%d;`"), ", ")}
			default:
				block = append(append([]string{"```text"}, some("item%d;")...), "```")
			}
			if kind >= 3 {
				block = append(append([]string{"<details><summary>more</summary>", ""}, block...), "", "</details>")
			}
			lines = append(append(lines, block...), "")
		}
		text, limit := strings.Join(lines, "\n"), rapid.IntRange(200, 900).Draw(r, "limit")

		item := regexp.MustCompile(`item\d+;`)
		var whole string
		for _, part := range markdown.Split(text, limit) {
			html := markdowntest.HTML(r, part)
			if utf8.RuneCountInString(part) > limit || strings.ContainsAny(html, "|`") || strings.Count(html, "<details>") != strings.Count(html, "</details>") {
				r.Fatalf("this part is too long or broken:\n%s", part)
			}
			whole += html
		}
		if got, want := fmt.Sprint(item.FindAllString(whole, -1)), fmt.Sprint(item.FindAllString(text, -1)); got != want {
			r.Fatalf("the parts hold %s, want %s", got, want)
		}
	})
}
