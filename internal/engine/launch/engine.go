package launch

import (
	"math"
	"path"
	"regexp"
	"slices"
	"strings"
)

var (
	engineModule = regexp.MustCompile(`^(sglang\.launch_server|(vllm|atom)\.entrypoints\.[\w.]*server|dynamo\.(vllm|sglang))$`)
	// namesArguments fits a variable that holds flags, though the script does not show which.
	namesArguments = regexp.MustCompile(`(?i)(^|_)(args?|flags?|opts|options|extra)($|_)`)
	// redirection ends the command in a string.
	redirection = regexp.MustCompile(`^(\d*[<>]|[|&;])`)
)

// engine is the part of a script that reaches the engine's own command.
type engine struct {
	*script
	starts   []start
	commands map[string]bool // the variables that hold the command
	lastRun  int             // nothing later in the file reaches the engine
	visited  map[*list]bool
	holders  map[string]bool
	sites    []site
}

// start is a list that names the engine, with the index of its first argument.
type start struct {
	*list
	first int
}

// firstArgument returns the index after the words that name an engine's server, or 0.
func firstArgument(words []word) int {
	for i := 0; i < len(words); i++ {
		program, before := path.Base(words[i].text), ""
		if i > 0 {
			before = path.Base(words[i-1].text)
		}
		if program == "trtllm-serve" || program == "serve" && (before == "vllm" || before == "sglang") ||
			before == "-m" && engineModule.MatchString(program) {
			return i + 1
		}
	}
	return 0
}

func (s *script) findEngine() *engine {
	e := &engine{script: s, commands: map[string]bool{}, visited: map[*list]bool{}, holders: map[string]bool{}}
	for grew := true; grew; {
		grew = false
		for _, l := range s.strings {
			if !e.commands[l.variable] && e.argumentsAt(l) > 0 {
				e.commands[l.variable], grew = true, true
			}
		}
	}
	var runs []command
	for _, c := range s.commands {
		if e.argumentsAt(c.list) > 0 {
			runs, e.lastRun = append(runs, c), max(e.lastRun, c.end)
		}
	}
	if len(runs) == 0 || slices.ContainsFunc(runs, func(c command) bool { return c.repeats }) {
		e.lastRun = math.MaxInt
	}
	for _, c := range runs {
		for _, prefix := range c.prefixes {
			e.addAssignment(prefix, c.list)
		}
		e.readCommand(c.list)
	}
	for _, l := range s.strings {
		if e.commands[l.variable] && e.reaches(l.place) {
			e.readCommand(l)
		}
	}
	for _, x := range s.exports {
		if e.reaches(x.place) {
			e.addExport(x)
		}
	}
	return e
}

func (e *engine) reaches(at place) bool { return at.repeats || at.start < e.lastRun }

// argumentsAt returns the index of the engine's first argument in a list, or 0.
func (e *engine) argumentsAt(l *list) int {
	if first := firstArgument(l.words); first > 0 {
		return first
	}
	return 1 + slices.IndexFunc(l.words, func(w word) bool {
		return slices.ContainsFunc(w.refs, func(name string) bool { return e.commands[name] })
	})
}

func (e *engine) readCommand(l *list) {
	first := e.argumentsAt(l)
	if firstArgument(l.words) > 0 {
		e.starts = append(e.starts, start{l, first})
	}
	e.visited[l] = true
	e.readEnvironment(l, l.words[:first])
	e.readArguments(l, first)
}

// follow returns the lists not yet read that may take a word's place.
func (e *engine) follow(w word) (lists []*list) {
	candidates := slices.Clone(w.inner)
	for _, name := range w.refs {
		if !e.commands[name] {
			candidates = append(candidates, e.assigned[name]...)
		}
	}
	for _, l := range candidates {
		if !e.visited[l] && e.reaches(l.place) {
			e.visited[l], lists = true, append(lists, l)
		}
	}
	return lists
}

// readEnvironment reads the words before the program, as in env NAME=value.
func (e *engine) readEnvironment(l *list, words []word) {
	for i, w := range words {
		if name, _, found := strings.Cut(w.text, "="); found && variableName.MatchString(name) {
			e.addWords(Variable, l, words[i:i+1])
		}
		for _, inner := range e.follow(w) {
			e.readEnvironment(inner, inner.words)
		}
	}
}

func isFlag(w word) bool {
	name, _, _ := strings.Cut(w.text, "=")
	return flagName.MatchString(name)
}

// arguments returns a list's words from first up to any redirection.
func arguments(l *list, first int) []word {
	words := l.words[first:]
	if end := slices.IndexFunc(words, func(w word) bool { return redirection.MatchString(w.text) }); end >= 0 && l.layout == inString {
		return words[:end]
	}
	return words
}

func (e *engine) readArguments(l *list, first int) {
	words := arguments(l, first)
	// vllm serve takes the model with no flag, and it may come after a switch.
	modelIsAhead := first > 0 && len(words) > 0 && l.words[first-1].text == "serve" && isFlag(words[0])
	for i := 0; i < len(words); i++ {
		if !isFlag(words[i]) {
			for _, inner := range e.follow(words[i]) {
				e.readArguments(inner, 0)
			}
			continue
		}
		end, flag := i+1, words[i].text
		for ; end < len(words) && !strings.Contains(flag, "=") && !e.holdsFlags(words[end]); end++ {
			isModel := slices.Contains(words[end].refs, "MODEL") || slices.Contains(words[end].refs, "MODEL_PATH")
			if modelIsAhead && isModel && (end > i+1 || !strings.Contains(flag, "model") && !strings.Contains(flag, "tokenizer")) {
				break
			}
		}
		e.addWords(Flag, l, words[i:end])
		i = end - 1
	}
}

// holdsFlags tells a word that is or expands to flags from a flag's value.
func (e *engine) holdsFlags(w word) bool {
	return isFlag(w) || strings.HasPrefix(w.text, "--") || slices.ContainsFunc(w.inner, e.listHoldsFlags) ||
		slices.ContainsFunc(w.refs, func(name string) bool {
			holds, known := e.holders[name]
			if !known {
				e.holders[name] = false // a variable may expand itself
				holds = slices.ContainsFunc(e.assigned[name], e.listHoldsFlags)
				e.holders[name] = holds
			}
			filled := slices.ContainsFunc(e.assigned[name], func(l *list) bool { return len(l.words) > 0 && l.words[0].refs == nil })
			return holds || !filled && (w.spread || namesArguments.MatchString(name) || e.isEmpty(name))
		})
}

func (e *engine) listHoldsFlags(l *list) bool { return slices.ContainsFunc(l.words, e.holdsFlags) }

// isEmpty reports whether a variable is only ever assigned nothing, and so is no flag's value.
func (e *engine) isEmpty(name string) bool {
	return e.assigned[name] != nil && !slices.ContainsFunc(e.assigned[name], func(l *list) bool { return len(l.words) > 0 })
}
