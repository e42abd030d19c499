package scan

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

// maxShellDepth is generous, since brackets in strings count too.
const maxShellDepth = 1000

// Commands that only talk about an image.
var talkingCommand = regexp.MustCompile(`^(echo|printf|log|log_\w+|info|warn|error|die|usage|grep|sed|test|\[)$`)

// readShell adds a script's assignments and commands, in order.
func (r *reader) readShell(root *node, span Span) *parseProblem {
	// A line that is continued must be so with CRLF too, at the same offsets.
	source := bytes.ReplaceAll(maskForYAML(r.data[span.Start:span.End]), []byte("\\\r\n"), []byte(" \\\n"))
	if bracketDepth(source) > maxShellDepth {
		return &parseProblem{1, fmt.Sprintf("it is nested deeper than the limit of %d levels", maxShellDepth)}
	}
	script, err := syntax.NewParser().Parse(bytes.NewReader(source), r.path)
	if err != nil {
		problem := &parseProblem{line: 1, cause: err.Error()}
		if refusal, ok := errors.AsType[syntax.ParseError](err); ok {
			problem.line, problem.cause = int(refusal.Pos.Line()), refusal.Text //nolint:gosec // the size of a file is limited
		}
		return problem
	}
	sh := shellReader{reader: r, root: root, within: span}
	var open []syntax.Node
	syntax.Walk(script, func(n syntax.Node) bool {
		if n == nil {
			open = open[:len(open)-1]
			return true
		}
		if len(open) > maxShellDepth {
			return false
		}
		sh.visit(n, open)
		open = append(open, n)
		return true
	})
	return nil
}

type shellReader struct {
	*reader
	root   *node
	within Span
}

func (sh shellReader) spanOf(n syntax.Node) Span { return sh.between(n.Pos(), n.End()) }

func (sh shellReader) between(from, to syntax.Pos) Span {
	start := min(sh.within.Start+int(from.Offset()), sh.within.End)         //nolint:gosec // the size of a file is limited
	end := min(max(sh.within.Start+int(to.Offset()), start), sh.within.End) //nolint:gosec // likewise
	// The parser skips a carriage return, but counts it in the word before it.
	if end > start && sh.data[end-1] == '\r' {
		end--
	}
	return Span{start, end}
}

func (sh shellReader) visit(n syntax.Node, ancestors []syntax.Node) {
	switch n := n.(type) {
	case *syntax.Assign:
		if n.Name == nil {
			return
		}
		variable := sh.root.add(n.Name.Value, sh.spanOf(n))
		variable.conditional = slices.ContainsFunc(ancestors, isBranch)
		if n.Value != nil {
			variable.value = sh.wordText(variable, n.Value.Parts)
		}
		if n.Array != nil {
			variable.kind = Command
			for _, element := range n.Array.Elems {
				sh.addWord(variable, element.Value)
			}
		}
	case *syntax.WordIter:
		list := sh.root.add("", sh.spanOf(n))
		list.label = "for"
		for _, word := range n.Items {
			sh.addWord(list, word)
		}
	case *syntax.Stmt:
		sh.addCommand(n)
	}
}

func isBranch(n syntax.Node) bool {
	switch n.(type) {
	case *syntax.IfClause, *syntax.CaseClause, *syntax.BinaryCmd:
		return true
	}
	return false
}

func (sh shellReader) addCommand(statement *syntax.Stmt) {
	call, ok := statement.Cmd.(*syntax.CallExpr)
	if !ok || len(call.Args) == 0 {
		return
	}
	program := call.Args[0].Lit()
	writesFile := slices.ContainsFunc(statement.Redirs, func(r *syntax.Redirect) bool {
		return r.Op == syntax.RdrOut || r.Op == syntax.AppOut
	})
	if talkingCommand.MatchString(program) && !writesFile {
		return
	}
	command := sh.root.add("", sh.spanOf(call))
	command.kind, command.label = Command, program
	if len(call.Args) > 1 && subcommand.MatchString(call.Args[1].Lit()) {
		command.label += "-" + call.Args[1].Lit()
	}
	for _, word := range call.Args {
		sh.addWord(command, word)
	}
	for _, redirect := range statement.Redirs {
		if redirect.Hdoc != nil && len(redirect.Hdoc.Parts) > 0 {
			body := sh.spanOf(redirect.Hdoc)
			// The parser's span includes the line of the closing word.
			body.End = max(sh.lineAround(body.End).Start, body.Start)
			sh.readEmbedded(command.add("", body), body)
		}
	}
}

var subcommand = regexp.MustCompile(`^[a-z]+$`)

func (sh shellReader) addWord(parent *node, word *syntax.Word) {
	if word != nil {
		argument := parent.add("", sh.spanOf(word))
		argument.value = sh.wordText(argument, word.Parts)
	}
}

// wordText returns a word without its quotes. Its variables are expanded later.
func (sh shellReader) wordText(owner *node, parts []syntax.WordPart) text {
	var word text
	for _, p := range parts {
		span := sh.spanOf(p)
		switch p := p.(type) {
		case *syntax.DblQuoted:
			word = append(word, sh.wordText(owner, p.Parts)...)
		case *syntax.SglQuoted:
			word = append(word, owner.textAt(span).unquoted()...)
		case *syntax.Lit, *syntax.ParamExp:
			word = append(word, owner.textAt(span)...)
		default:
			word = append(word, owner.textAt(span).asUnknown()...)
		}
	}
	return word
}
