package fleet

import (
	"bytes"
	"slices"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"

	"github.com/nightbump/nightbump/internal/bump"
)

const (
	commandWord = "/nightbump"
	// maxCommentBytes bounds the work of parsing; a command is a short comment.
	maxCommentBytes = 16 << 10
	longestVerb     = 20
)

// CommandIn returns the verb of a comment's first command: a line of two words,
// in a paragraph that is neither quoted nor listed, outside code and HTML. The
// verb may be one that does not exist.
func CommandIn(comment string) (bump.Verb, bool) {
	if len(comment) > maxCommentBytes || !strings.Contains(strings.ToLower(comment), commandWord) {
		return "", false
	}
	source := []byte(strings.NewReplacer("\r\n", "\n", "\r", "\n", "\uFEFF", "").Replace(comment))
	document := goldmark.DefaultParser().Parse(text.NewReader(source))
	for block := document.FirstChild(); block != nil; block = block.NextSibling() {
		if block.Kind() != ast.KindParagraph {
			continue
		}
		// Only plain text counts: a code span, a link or HTML can hold a whole line too.
		for inline := block.FirstChild(); inline != nil; inline = inline.NextSibling() {
			plain, ok := inline.(*ast.Text)
			if !ok {
				continue
			}
			start := plain.Segment.Start
			if start >= len(source) || source[start] != commandWord[0] || inElement(source[:start]) {
				continue
			}
			line, _, _ := bytes.Cut(source[bytes.LastIndexByte(source[:start], '\n')+1:], []byte("\n"))
			words := strings.Fields(strings.ToLower(string(line)))
			if len(words) == 2 && words[0] == commandWord && isWord(words[1]) {
				return bump.Verb(words[1]), true
			}
		}
	}
	return "", false
}

// inElement reports whether HTML that quotes or shows code is still open at the end of a text.
func inElement(before []byte) bool {
	before = bytes.ToLower(before)
	return slices.ContainsFunc([]string{"blockquote", "code", "pre"}, func(name string) bool {
		return bytes.LastIndex(before, []byte("<"+name)) > bytes.LastIndex(before, []byte("</"+name))
	})
}

func isWord(word string) bool {
	return len(word) <= longestVerb && !strings.ContainsFunc(word, func(r rune) bool { return r < 'a' || r > 'z' })
}
