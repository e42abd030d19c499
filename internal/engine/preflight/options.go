package preflight

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/nightbump/nightbump/internal/lists"
)

// arity is what follows a flag.
type arity int

const (
	unknownArity arity = iota
	noValue
	oneValue
	manyValues
)

// option is one declaration of a flag.
type option struct {
	file       string
	names      []string // with _ as -
	dest       string
	help       string
	action     string
	choices    string // as written
	fallback   string // its default, if that is one literal
	arity      arity
	field      string // of a config class, which gives its type and help
	negatable  bool   // it has a --no- form
	deprecated bool
	successor  string
	hasError   bool // it is given the message to fail with
	refused    bool // it is declared only to stop the server with advice
}

// field is an annotated attribute of a class.
type field struct {
	arity arity
	doc   string
}

// refusal is when an argparse action fails.
type refusal int

const (
	withMessage refusal = iota + 1
	always
)

var (
	flagLiteral = regexp.MustCompile(`^--?[A-Za-z][\w-]*$`)
	configFile  = regexp.MustCompile(`(^|/)config(\.py$|/)`)
)

// fold spells a flag one way, as vLLM, ATOM and the recipes' launcher do.
func fold(flag string) string { return strings.Clone(strings.ReplaceAll(flag, "_", "-")) }

func (x *index) readOptions(file string, statements []statement, isParser bool) (options []*option) {
	generating := map[string]bool{}
	for i, s := range statements {
		for at, t := range s.tokens {
			switch {
			case t.is("add_argument") && s.tokens.at(at+1).is("("):
				if o := newOption(s.tokens.items(at + 1)); len(o.names) > 0 {
					options = append(options, o)
				}
			case isParser && t.is("allow_abbrev") && s.tokens.at(at+2).is("False"):
				x.exactOnly = true
			}
		}
		if s.tokens[0].is("def") && s.tokens.at(1).is("parse_args") {
			x.noteComparedFlags(body(statements, i))
		}
		if !s.tokens[0].is("class") {
			continue
		}
		name, members := strings.Clone(s.tokens.at(1).text), body(statements, i)
		if when := refusalOf(members); when != 0 {
			x.refusing[name] = when
		}
		generating[name] = namesFlagsByField(members) ||
			slices.ContainsFunc(s.tokens[1:], func(base token) bool { return generating[base.text] })
		if isParser || configFile.MatchString(file) {
			options = append(options, x.readFields(members, isParser && generating[name])...)
		}
	}
	for _, o := range options {
		o.file = file
	}
	return options
}

// noteComparedFlags finds arg == "-O", by which a parser takes a flag that it does not declare.
func (x *index) noteComparedFlags(statements []statement) {
	for _, s := range statements {
		for i, t := range s.tokens {
			if t.kind == literal && s.tokens.at(i-1).is("=") && s.tokens.at(i-2).is("=") && flagLiteral.MatchString(t.text) {
				x.byHand[fold(t.text)] = true
			}
		}
	}
}

// newOption reads the arguments of add_argument, or of a field's Arg.
func newOption(arguments []tokens) *option {
	o := &option{arity: oneValue}
	for _, argument := range arguments {
		switch first := argument[0]; {
		case len(argument) == 1 && first.kind == literal && flagLiteral.MatchString(first.text):
			o.names = append(o.names, fold(first.text))
		case first.is("*") && argument.at(1).is("*"): // **model_kwargs["field"]
			o.arity, o.negatable = unknownArity, true
			if keys := argument.literals(); len(keys) > 0 {
				o.field = strings.Clone(keys[0])
			}
		case argument.at(1).is("="):
			o.set(first.text, argument[2:])
		}
	}
	return o
}

func (o *option) set(keyword string, value tokens) {
	text := strings.Clone(strings.Join(value.literals(), " "))
	switch keyword {
	case "help":
		o.help = text
	case "dest":
		o.dest = text
	case "choices":
		o.choices = strings.Clone(value.String())
	case "default":
		if len(value) == 1 {
			o.fallback = strings.Clone(value[0].text)
		}
	case "new_flag":
		o.successor = text
	case "error_message":
		o.help, o.hasError = o.help+" "+text, true
	case "deprecated":
		o.deprecated = !value.has("False")
	case "nargs":
		o.arity = manyValues
		if value.has("0") {
			o.arity = noValue
		}
	case "aliases", "cli_name":
		o.names = append(o.names, lists.Map(value.literals(), fold)...)
	case "action":
		o.action = strings.Clone(value.at(len(value) - 1).text)
		o.negatable = o.action == "BooleanOptionalAction"
		switch plain := strings.ToLower(strings.ReplaceAll(o.action, "_", "")); {
		case o.negatable || strings.Contains(plain, "storetrue") || strings.Contains(plain, "storefalse") || strings.Contains(plain, "storeconst"):
			o.arity = noValue
		case !strings.Contains(plain, "store"):
			o.arity = unknownArity
		}
	}
}

// refusalOf tells whether a class is an action that stops the parser.
func refusalOf(members []statement) (when refusal) {
	for i, member := range members {
		if !member.tokens.at(1).is("__call__") || !member.tokens.has("option_string") {
			continue
		}
		call := body(members, i)
		for _, s := range call {
			if s.tokens[0].is("raise") || s.tokens[0].is("parser") && s.tokens.at(2).is("error") {
				if when = withMessage; s.indent == call[0].indent {
					return always
				}
			}
		}
	}
	return when
}

// namesFlagsByField reports whether a class builds its flags' names, as in f"--{name}".
func namesFlagsByField(members []statement) bool {
	return slices.ContainsFunc(members, func(s statement) bool {
		return slices.ContainsFunc(s.tokens, func(t token) bool {
			return t.kind == literal && (t.text == "--" || strings.HasPrefix(t.text, "--{"))
		})
	})
}

// readFields notes a class's fields, and returns the flags made from them: all
// if generated is set, and else those annotated as A[type, help or Arg(...)].
func (x *index) readFields(members []statement, generated bool) (options []*option) {
	for i, member := range members {
		ts := member.tokens
		if member.indent != members[0].indent || ts[0].kind != identifier || !ts.at(1).is(":") || len(ts) < 3 {
			continue
		}
		name, annotation := strings.Clone(ts[0].text), ts[2:]
		var o *option
		if (annotation[0].is("A") || annotation[0].is("Annotated")) && annotation.at(1).is("[") {
			if parts := annotation.items(1); len(parts) > 1 {
				annotation, o = parts[0], annotated(parts[1:])
			}
		} else if end := slices.IndexFunc(annotation, func(t token) bool { return t.is("=") }); end >= 0 {
			annotation = annotation[:end]
		}
		f := field{arity: arityOf(annotation)}
		if i+1 < len(members) && members[i+1].tokens[0].kind == literal {
			f.doc = strings.Clone(members[i+1].tokens[0].text)
		}
		x.noteField(name, f)
		switch {
		case o != nil && o.action == "" && o.arity == oneValue:
			o.arity = f.arity
		case o == nil && generated && !ts.has("no_cli"):
			o = &option{arity: f.arity, help: f.doc, negatable: f.arity == noValue}
		}
		if o != nil {
			if o.dest = name; !ts.has("cli_name") {
				o.names = append([]string{"--" + fold(name)}, o.names...)
			}
			options = append(options, o)
		}
	}
	return options
}

// noteField keeps only what all the fields of one name agree on.
func (x *index) noteField(name string, f field) {
	if other, seen := x.fields[name]; seen {
		if f.doc = cmp.Or(other.doc, f.doc); other.arity != f.arity {
			f.arity = unknownArity
		}
	}
	x.fields[name] = f
}

func annotated(metadata []tokens) *option {
	for _, item := range metadata {
		switch {
		case item[0].is("Arg") && !strings.Contains(item.String(), "no_cli=True"):
			return newOption(item.items(1))
		case item[0].kind == literal || item[0].is("(") && item.at(1).kind == literal:
			return &option{arity: oneValue, help: strings.Clone(item.literals()[0])}
		}
	}
	return nil
}

func arityOf(annotation tokens) arity {
	switch {
	case annotation.has("list") || annotation.has("List") || annotation.has("tuple") || annotation.has("set"):
		return manyValues
	case annotation.has("bool"):
		return noValue
	default:
		return oneValue
	}
}

// declare completes an option from the whole source, and files it under its names.
func (x *index) declare(o *option) {
	if len(o.names) == 0 {
		return
	}
	if f, known := x.fields[o.field]; known {
		o.arity, o.help = f.arity, cmp.Or(o.help, f.doc)
		o.negatable = f.arity == noValue || f.arity == unknownArity
	}
	long := o.names[max(slices.IndexFunc(o.names, func(name string) bool { return strings.HasPrefix(name, "--") }), 0)]
	o.dest = cmp.Or(o.dest, o.field, strings.ReplaceAll(strings.TrimLeft(long, "-"), "-", "_"))
	o.help = strings.Join(strings.Fields(o.help), " ")
	o.deprecated = o.deprecated || strings.Contains(o.action, "Deprecated") || deprecatedHelp.MatchString(o.help)
	o.refused = x.refusing[o.action] == always || x.refusing[o.action] == withMessage && o.hasError
	negative := *o
	negative.fallback = ""
	negative.names, negative.action, negative.arity = nil, "store_false", noValue
	for _, name := range o.names {
		x.options[name] = o
		if rest, isLong := strings.CutPrefix(name, "--"); isLong && o.negatable && x.options["--no-"+rest] == nil {
			negative.names, x.options["--no-"+rest] = append(negative.names, "--no-"+rest), &negative
		}
	}
}

var deprecatedHelp = regexp.MustCompile(`(?i)^\W*(note: )?(\S+ is )?deprecated`)

// resolve finds a flag as argparse does: by its name, or by a prefix that fits
// one option alone. It returns the full name.
func (x *index) resolve(flag string) (string, *option) {
	if o := x.options[flag]; o != nil || x.exactOnly || !strings.HasPrefix(flag, "--") {
		return flag, o
	}
	var full string
	var found *option
	for name, o := range x.options {
		switch {
		case !strings.HasPrefix(name, flag):
		case found != nil && found != o:
			return flag, nil
		case found == nil || name < full:
			full, found = name, o
		}
	}
	return full, found
}

func (x *index) accepts(flag string) bool {
	o := x.options[flag]
	return o != nil && !o.refused
}
