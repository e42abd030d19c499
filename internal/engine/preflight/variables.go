package preflight

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

var (
	variableWord = regexp.MustCompile(`\b[A-Z][A-Z0-9]*(?:_[A-Za-z0-9]+)+\b`)
	nativeRead   = regexp.MustCompile(`(?i:env)[\w:]*\(\s*"(\w+)"`)
	nativeString = regexp.MustCompile(`"([A-Z]\w+)"`)
	retirement   = regexp.MustCompile(`(?i)deprecat|renamed|replaced by|been removed|no longer`)
)

// isVariable fits a name such as VLLM_USE_V1.
func isVariable(text string) bool {
	if len(text) < 3 || text[0] < 'A' || text[0] > 'Z' || text[1] > 'Z' && text[1] != '_' {
		return false
	}
	for i := range len(text) {
		if !isWordByte(text[i]) {
			return false
		}
	}
	return true
}

func containsFold(text, lower string) bool { return strings.Contains(strings.ToLower(text), lower) }

// addVariables notes what one Python statement does with variables.
func (x *index) addVariables(ts tokens) {
	if len(ts) == 1 {
		return // a docstring
	}
	var entry string // of the table of variables, that the tokens are in
	for i, t := range ts {
		if t.kind == literal && !isVariable(t.text) {
			x.addMessage(t.text)
		}
		if t.kind == symbol || !isVariable(t.text) {
			continue
		}
		if t.kind == literal && strings.HasSuffix(t.text, "_") && ts.at(i-2).is("replace") && isVariable(ts.at(i+2).text) {
			x.rewrites[strings.Clone(t.text)] = strings.Clone(ts.at(i + 2).text)
		}
		call, retires := retiringCall(ts, i)
		if retires && !x.addRetired(t.text, call) {
			continue
		}
		if isAlias(ts, i) {
			x.notices = append(x.notices, t.text+" is deprecated: use "+ts[0].text)
		}
		switch isAnnotation := i == 0 && ts.at(1).is(":"); {
		case startsEntry(ts, i) && !retires:
			entry, x.listed[strings.Clone(t.text)] = t.text, true
		case t.text != entry && !isAnnotation && !x.used[t.text]:
			x.used[strings.Clone(t.text)] = true
		}
		if !x.mentions[t.text] {
			x.mentions[strings.Clone(t.text)] = true
		}
		if comment, isRead := readAt(ts, i); isRead && x.reads[t.text] == "" {
			x.reads[strings.Clone(t.text)] = strings.Clone(strings.TrimSpace(comment))
		}
	}
}

// startsEntry fits NAME = EnvBool(False) and "NAME": lambda: ...
func startsEntry(ts tokens, i int) bool {
	if ts[i].kind == identifier {
		return i == 0 && ts.at(1).is("=") && strings.HasPrefix(ts.at(2).text, "Env")
	}
	return ts.at(i+1).is(":") && (ts.at(i+2).is("lambda") || containsFold(ts.at(i+2).text, "env"))
}

// forgetIdleVariables drops the entries that outlived the code which used them.
// If most look idle, the engine reaches its table in a way not recognised.
func (x *index) forgetIdleVariables() {
	idle := slices.DeleteFunc(slices.Collect(maps.Keys(x.listed)), func(name string) bool { return x.used[name] })
	if len(idle)*2 < len(x.listed) {
		for _, name := range idle {
			delete(x.reads, name)
			delete(x.mentions, name)
		}
	}
	x.listed, x.used = nil, nil
}

// readAt reports whether a name is declared or read as a variable there.
func readAt(ts tokens, i int) (comment string, isRead bool) {
	before, after := ts.at(i-1), ts.at(i+1)
	switch {
	case ts[i].kind == identifier || after.is(":"):
		return ts[i].comment, startsEntry(ts, i)
	case isAlias(ts, i):
		return "", true
	case after.is("in"):
		return "", ts.at(i + 4).is("environ")
	case before.is("["):
		return "", ts.at(i-2).is("environ") && (!ts.at(i+2).is("=") || ts.at(i+3).is("="))
	default:
		callee := ts.at(i - 2)
		return "", before.is("(") && (containsFold(callee.text, "env") || callee.is("get") && ts.at(i-4).is("environ"))
	}
}

// isAlias fits the old name in NEW = EnvBoolWithAlias(False, deprecated_name="OLD").
func isAlias(ts tokens, i int) bool {
	return ts[i].kind == literal && ts.at(i-1).is("=") && containsFold(ts.at(i-2).text, "deprecat") &&
		isVariable(ts[0].text) && strings.HasPrefix(ts.at(2).text, "Env")
}

// retiringCall returns the arguments of deprecated("NAME", ...) or "NAME": Deprecated(...).
func retiringCall(ts tokens, i int) (arguments []tokens, found bool) {
	switch {
	case ts[i].kind != literal:
	case ts.at(i-1).is("(") && containsFold(ts.at(i-2).text, "deprecat"):
		// value = get_deprecated("NAME") and set_from_deprecated("NAME") still honour it.
		honours := ts[:i].has("=") || ts[0].is("return") || slices.ContainsFunc(wordsOf(ts[i-2].text), func(word string) bool {
			return word == "get" || word == "from"
		})
		return ts.items(i - 1), !honours
	case ts.at(i+1).is(":") && containsFold(ts.at(i+2).text, "deprecat") && ts.at(i+3).is("("):
		return ts.items(i + 3), true
	}
	return nil, false
}

// addRetired notes a variable's deprecation, and reports whether its value is
// passed on to another one. If not, the engine only warns of it.
func (x *index) addRetired(name string, arguments []tokens) (forwarded bool) {
	for _, argument := range arguments {
		for _, other := range argument.literals() {
			if isVariable(other) && other != name {
				// Releases differ on which comes first; the one still read is the successor.
				x.notices = append(x.notices, name+" is deprecated: use "+other, other+" is deprecated: use "+name)
				forwarded = true
			}
		}
	}
	return forwarded
}

func (x *index) addMessage(text string) {
	const shortest = 20
	if len(text) >= shortest && len(text) < maxMessage && (strings.Contains(text, "--") || strings.Contains(text, "_")) &&
		retirement.MatchString(text) && !slices.Contains(x.notices, text) {
		x.notices = append(x.notices, strings.Clone(text))
	}
}

// addNative notes the variables of C, C++, CUDA or Rust.
func (x *index) addNative(text string) {
	if !strings.Contains(text, "env") && !strings.Contains(text, "Env") {
		return
	}
	for _, match := range nativeString.FindAllStringSubmatch(text, -1) {
		name := strings.Clone(match[1])
		x.mentions[name], x.used[name] = true, true
	}
	for line := range strings.Lines(text) {
		if !strings.Contains(line, `("`) {
			continue
		}
		for _, match := range nativeRead.FindAllStringSubmatch(line, -1) {
			if _, known := x.reads[match[1]]; !known {
				x.reads[strings.Clone(match[1])] = ""
			}
		}
	}
}

// rewritten returns the name that the engine turns a variable into, or "".
func (x *index) rewritten(name string) (to string) {
	for from, prefix := range x.rewrites {
		if rest, found := strings.CutPrefix(name, from); found {
			to = max(to, prefix+rest)
		}
	}
	return to
}

func (x *index) isRead(name string) bool {
	_, direct := x.reads[name]
	_, rewritten := x.reads[x.rewritten(name)]
	return direct || rewritten
}

// mayRead is generous, as isRead is strict: an alarm needs both to agree.
func (x *index) mayRead(name string) bool {
	return x.isRead(name) || x.mentions[name] || x.mentions[x.rewritten(name)]
}
