package preflight

import (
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
		if call, retires := retiringCall(ts, i); retires && !x.addRetired(t.text, call) {
			continue
		}
		if isAlias(ts, i) {
			x.notices = append(x.notices, t.text+" is deprecated: use "+ts[0].text)
		}
		if !x.mentions[t.text] {
			x.mentions[strings.Clone(t.text)] = true
		}
		if comment, isRead := readAt(ts, i); isRead && x.reads[t.text] == "" {
			x.reads[strings.Clone(t.text)] = strings.Clone(strings.TrimSpace(comment))
		}
	}
}

// readAt reports whether a name is declared or read as a variable there.
func readAt(ts tokens, i int) (comment string, isRead bool) {
	before, after := ts.at(i-1), ts.at(i+1)
	switch {
	case ts[i].kind == identifier: // NAME = EnvBool(False)
		return ts[i].comment, i == 0 && after.is("=") && strings.HasPrefix(ts.at(i+2).text, "Env")
	case isAlias(ts, i):
		return "", true
	case after.is(":"): // "NAME": lambda: ...
		return ts[i].comment, ts.at(i+2).is("lambda") || containsFold(ts.at(i+2).text, "env")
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
		return ts.items(i - 1), true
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
		x.mentions[strings.Clone(match[1])] = true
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
