package launch

import (
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/nightbump/nightbump/internal/lists"
)

// script is what a Bash script runs, assigns and exports.
type script struct {
	src      source
	commands []command
	assigned map[string][]*list
	strings  []*list // everything assigned, in file order
	exports  []export
	uses     map[string][]int              // where each variable matters, which is not in a message
	locals   map[string][]*syntax.FuncDecl // the functions that declare each
	configs  map[string][]*syntax.Redirect
}

type command struct {
	*list
	prefixes []*syntax.Assign
}

type export struct {
	place
	stmt   *syntax.Stmt
	assign *syntax.Assign
	block  []*syntax.Stmt // nil within a pipeline or an && list
	only   bool
}

// talksOnly holds the commands that name a program without running it.
var talksOnly = []string{"echo", "printf", "pkill", "pgrep", "grep", "which", "type", "command", "killall", "log", "pip", "pip3"}

func parseScript(path string, data []byte) (document, error) {
	file, err := ParseBash(path, data)
	if err != nil {
		return document{}, err
	}
	s := &script{
		src: data, assigned: map[string][]*list{}, uses: map[string][]int{},
		locals: map[string][]*syntax.FuncDecl{}, configs: map[string][]*syntax.Redirect{},
	}
	for _, top := range file.Stmts {
		parents := []syntax.Node{file}
		syntax.Walk(top, func(node syntax.Node) bool {
			if node == nil {
				parents = parents[:len(parents)-1]
				return true
			}
			s.note(node, top, parents)
			parents = append(parents, node)
			return true
		})
	}
	for _, c := range s.commands {
		s.qualify(c.list, c.function)
	}
	for _, l := range s.strings {
		s.qualify(l, l.function)
		s.assigned[l.variable] = append(s.assigned[l.variable], l)
	}
	return s.findEngine().document(), nil
}

func (s *script) note(node syntax.Node, top *syntax.Stmt, parents []syntax.Node) {
	here := func() place {
		at := place{span: s.src.spanOf(node), top: top}
		for _, parent := range parents {
			switch parent := parent.(type) {
			case *syntax.FuncDecl:
				at.function, at.repeats = parent, true
			case *syntax.ForClause, *syntax.WhileClause:
				at.repeats = true
			}
		}
		return at
	}
	switch node := node.(type) {
	case *syntax.Stmt:
		s.noteHeredoc(node)
	case *syntax.CallExpr:
		s.noteCall(node, here())
	case *syntax.Assign:
		if call, inCall := parents[len(parents)-1].(*syntax.CallExpr); !inCall || len(call.Args) == 0 {
			s.noteAssign(node, here())
		}
	case *syntax.DeclClause:
		s.noteLocals(node, here().function)
		stmt, isStmt := parents[len(parents)-1].(*syntax.Stmt)
		if named := exportedBy(node); isStmt {
			for _, assign := range named {
				s.exports = append(s.exports, export{here(), stmt, assign, blockOf(stmt, parents[len(parents)-2]), len(named) == 1})
			}
		}
	case *syntax.ParamExp:
		if node.Param != nil && !inMessage(parents) {
			s.use(node.Param.Value, node)
		}
	case *syntax.Word:
		switch parents[len(parents)-1].(type) {
		case *syntax.ArithmExp, *syntax.ArithmCmd, *syntax.BinaryArithm, *syntax.UnaryArithm, *syntax.ParenArithm:
			s.use(node.Lit(), node)
		}
	}
}

func (s *script) noteLocals(decl *syntax.DeclClause, function *syntax.FuncDecl) {
	for _, arg := range decl.Args {
		if decl.Variant.Value == "local" && arg.Name != nil && !slices.Contains(s.locals[arg.Name.Value], function) {
			s.locals[arg.Name.Value] = append(s.locals[arg.Name.Value], function)
		}
	}
}

// qualify renames the locals of a list that another function declares too, so
// that the router's cmd is not the engine's.
func (s *script) qualify(l *list, function *syntax.FuncDecl) {
	qualified := func(name string) string {
		if i := slices.Index(s.locals[name], function); i > 0 {
			return strconv.Itoa(i) + "_" + name
		}
		return name
	}
	l.variable = qualified(l.variable)
	for _, w := range l.words {
		for i, name := range w.refs {
			w.refs[i] = qualified(name)
		}
		for _, inner := range w.inner {
			s.qualify(inner, function)
		}
	}
}

func (s *script) use(name string, node syntax.Node) {
	s.uses[name] = append(s.uses[name], s.src.spanOf(node).start)
}

// inMessage reports whether a node is only printed.
func inMessage(parents []syntax.Node) bool {
	for i, parent := range slices.Backward(parents) {
		if call, is := parent.(*syntax.CallExpr); is {
			captured := slices.ContainsFunc(parents[:i], func(n syntax.Node) bool { _, is := n.(*syntax.CmdSubst); return is })
			return len(call.Args) > 0 && call.Args[0].Lit() == "echo" && !captured
		}
	}
	return false
}

func (s *script) noteCall(call *syntax.CallExpr, at place) {
	if len(call.Args) == 0 || slices.Contains(talksOnly, call.Args[0].Lit()) {
		return
	}
	s.commands = append(s.commands, command{&list{words: lists.Map(call.Args, s.src.word), place: at}, call.Assigns})
	for i, arg := range call.Args[1:] {
		switch before := call.Args[i].Lit(); {
		case call.Args[0].Lit() == "unset":
			s.use(arg.Lit(), arg)
		case before == "eval" || before == "-c" || before == "-lc":
			inner := s.src.split(arg)
			inner.place = at
			s.commands = append(s.commands, command{list: inner})
		}
	}
}

func (s *script) noteAssign(assign *syntax.Assign, at place) {
	var value *list
	switch {
	case assign.Name == nil:
		return
	case assign.Array != nil:
		value = &list{layout: inArray}
		for _, element := range assign.Array.Elems {
			if element.Value != nil {
				value.words = append(value.words, s.src.word(element.Value))
			}
		}
	case assign.Value != nil:
		value = s.src.split(assign.Value)
	default:
		return
	}
	value.variable, value.place = assign.Name.Value, at
	s.strings = append(s.strings, value)
}

// noteHeredoc notes the file that a statement writes from a here-document.
func (s *script) noteHeredoc(stmt *syntax.Stmt) {
	var targets []*syntax.Word
	if call, is := stmt.Cmd.(*syntax.CallExpr); is && len(call.Args) > 1 && call.Args[0].Lit() == "tee" {
		targets = slices.Clone(call.Args[1:])
	}
	var body *syntax.Redirect
	for _, redirect := range stmt.Redirs {
		if redirect.Hdoc != nil {
			body = redirect
		} else if redirect.Op == syntax.RdrOut || redirect.Op == syntax.AppOut {
			targets = append(targets, redirect.Word)
		}
	}
	for _, target := range targets {
		if name := configKey(s.src.word(target).text); body != nil {
			s.configs[name] = append(s.configs[name], body)
		}
	}
}

// configKey makes the spellings of one path equal.
func configKey(path string) string {
	return strings.TrimPrefix(strings.NewReplacer("{", "", "}", "").Replace(path), "./")
}

func exportedBy(decl *syntax.DeclClause) (named []*syntax.Assign) {
	exports := decl.Variant.Value == "export"
	for _, arg := range decl.Args {
		if arg.Name != nil && arg.Array == nil && arg.Index == nil {
			named = append(named, arg)
		} else if arg.Name == nil && arg.Value != nil && strings.HasPrefix(arg.Value.Lit(), "-") {
			option := arg.Value.Lit()
			exports = (exports || strings.Contains(option, "x")) && !strings.ContainsAny(option, "fn")
		}
	}
	if !exports {
		return nil
	}
	return named
}

// blockOf returns the list of statements that stmt is one of.
func blockOf(stmt *syntax.Stmt, parent syntax.Node) (block []*syntax.Stmt) {
	switch parent := parent.(type) {
	case *syntax.File:
		block = parent.Stmts
	case *syntax.Block:
		block = parent.Stmts
	case *syntax.Subshell:
		block = parent.Stmts
	case *syntax.IfClause:
		block = parent.Then
	case *syntax.CaseItem:
		block = parent.Stmts
	case *syntax.ForClause:
		block = parent.Do
	case *syntax.WhileClause:
		block = parent.Do
	}
	if !slices.Contains(block, stmt) {
		return nil
	}
	return block
}
