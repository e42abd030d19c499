package launch

import (
	"bytes"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// layout is how a list of words is written.
type layout int

const (
	inCommand layout = iota
	inArray
	inString // split into words when it is expanded
	alone    // an unquoted value, which a second word cannot join
)

// list is the words of a command, an array or a string.
type list struct {
	words    []word
	layout   layout
	variable string // that it is assigned to, if any
	place
}

// place is where in a script something happens.
type place struct {
	span
	top      *syntax.Stmt     // the statement of the file that it is in
	function *syntax.FuncDecl // the innermost, if any
	repeats  bool             // in a function or loop, where order in the file says little
}

type word struct {
	span
	text   string   // without quotes; expansions as written
	refs   []string // the variables that it expands, if it is nothing else
	spread bool     // it expands an array, or the script's arguments
	inner  []*list  // what ${X:+...} or $(echo ...) may put in its place
}

// spanOf returns a node's bytes. The parser counts a CR before a line's end into its last word.
func (s source) spanOf(node syntax.Node) span {
	end := min(int(node.End().Offset()), len(s))
	start := min(int(node.Pos().Offset()), end)
	for {
		text := s[start:end]
		switch {
		case bytes.HasSuffix(text, []byte("\r")):
			end--
		case bytes.HasSuffix(text, []byte("\\\n")):
			end -= 2
		case bytes.HasSuffix(text, []byte("\\\r\n")):
			end -= 3
		default:
			return span{start, end}
		}
	}
}

func (s source) word(w *syntax.Word) word {
	out := word{span: s.spanOf(w), text: s.unquote(w.Parts, false)}
	s.expand(&out, w.Parts)
	return out
}

// Unquote returns a word of a script that ParseBash read from data, without its
// quotes and with its expansions as written.
func Unquote(data []byte, w *syntax.Word) string { return source(data).unquote(w.Parts, false) }

func (s source) unquote(parts []syntax.WordPart, quoted bool) string {
	var text strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			for i := 0; i < len(part.Value); i++ {
				if part.Value[i] == '\\' && i+1 < len(part.Value) && (!quoted || strings.IndexByte("\"\\$`", part.Value[i+1]) >= 0) {
					i++
				}
				text.WriteByte(part.Value[i])
			}
		case *syntax.SglQuoted:
			text.WriteString(part.Value)
		case *syntax.DblQuoted:
			text.WriteString(s.unquote(part.Parts, true))
		default:
			text.WriteString(s.text(s.spanOf(part)))
		}
	}
	return text.String()
}

// expand notes what may replace a word that consists of expansions alone.
func (s source) expand(w *word, parts []syntax.WordPart) {
	if !strings.HasPrefix(w.text, "$") {
		return
	}
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.DblQuoted:
			s.expand(w, part.Parts)
		case *syntax.ParamExp:
			if part.Param == nil {
				continue
			}
			w.refs = append(w.refs, part.Param.Value)
			index, _ := part.Index.(*syntax.Word)
			w.spread = w.spread || part.Param.Value == "@" || index != nil && (index.Lit() == "@" || index.Lit() == "*")
			if part.Exp != nil && part.Exp.Word != nil && part.Exp.Op <= syntax.DefaultUnsetOrNull {
				inner := s.split(part.Exp.Word)
				inner.layout = inString
				w.inner = append(w.inner, inner)
			}
		case *syntax.CmdSubst:
			syntax.Walk(part, func(node syntax.Node) bool {
				call, isCall := node.(*syntax.CallExpr)
				if isCall && len(call.Args) > 1 && call.Args[0].Lit() == "echo" {
					for _, arg := range call.Args[1:] {
						w.inner = append(w.inner, s.split(arg))
					}
				}
				return !isCall
			})
		}
	}
}

// split returns the words that a string becomes when it is expanded or evaluated.
func (s source) split(w *syntax.Word) *list {
	at, parts := s.spanOf(w), w.Parts
	out := &list{layout: inString, place: place{span: at}}
	if len(parts) == 1 && at.end-at.start >= 2 && (s[at.start] == '"' || s[at.start] == '\'') {
		at = span{at.start + 1, at.end - 1}
		if quoted, is := parts[0].(*syntax.DblQuoted); is {
			parts = quoted.Parts
		}
	} else if !strings.Contains(literalText(parts), " ") {
		out.words, out.layout = []word{s.word(w)}, alone
		return out
	}
	expansions := map[int]syntax.WordPart{}
	for _, part := range parts {
		if _, literal := part.(*syntax.Lit); !literal && s.spanOf(part).start >= at.start {
			expansions[s.spanOf(part).start] = part
		}
	}
	for i := at.start; i < at.end; {
		if gap := s.gapAt(i); gap > 0 {
			i += gap
			continue
		}
		next := s.wordInString(span{i, at.end}, expansions)
		out.words, i = append(out.words, next), next.end
	}
	return out
}

func literalText(parts []syntax.WordPart) (text string) {
	for _, part := range parts {
		if literal, is := part.(*syntax.Lit); is {
			text += literal.Value
		}
	}
	return text
}

// gapAt returns the length of the blank or line continuation at an offset.
func (s source) gapAt(offset int) int {
	for _, gap := range []string{" ", "\t", "\r", "\n", "\\\n", "\\\r\n"} {
		if bytes.HasPrefix(s[offset:], []byte(gap)) {
			return len(gap)
		}
	}
	return 0
}

// wordInString reads the first word of a span. Quotes in it group, as they do for eval.
func (s source) wordInString(in span, expansions map[int]syntax.WordPart) word {
	var (
		text  strings.Builder
		parts []syntax.WordPart
		quote byte
	)
	i := in.start
	for i < in.end && (quote != 0 || s.gapAt(i) == 0) {
		if part := expansions[i]; part != nil {
			text.WriteString(s.unquote([]syntax.WordPart{part}, true))
			parts, i = append(parts, part), max(s.spanOf(part).end, i+1)
			continue
		}
		if s[i] == '\\' && i+1 < in.end && s[i+1] == '"' {
			i++
		}
		switch c := s[i]; {
		case c == quote:
			quote = 0
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
		default:
			text.WriteByte(c)
		}
		i++
	}
	w := word{span: span{in.start, min(i, in.end)}, text: text.String()}
	s.expand(&w, parts)
	return w
}
