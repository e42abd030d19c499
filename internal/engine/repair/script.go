package repair

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/nightbump/nightbump/internal/engine/launch"
	"github.com/nightbump/nightbump/internal/engine/triage"
	"github.com/nightbump/nightbump/internal/lists"
)

const maxChangedSettings = 50

var (
	// directive is a comment that some program obeys.
	directive    = regexp.MustCompile(`(?m)\A\x{FEFF}?#!.*|\A\x{FEFF}|^#SBATCH.*`)
	wholeNumber  = regexp.MustCompile(`^[\d.]+$`)
	variableName = regexp.MustCompile(`^\$\{?(\w+)`)
	// workflowInput is a variable that the benchmark's own library reads.
	workflowInput = regexp.MustCompile(`^(TP|[A-Z]+_SIZE|CONC.*|[IO]SL|PORT|DURATION|MAX_MODEL_LEN|RANDOM_RANGE_RATIO|.*EVAL.*|AIPERF_.*)$`)
)

// compareScripts takes the settings that differ out of both scripts. What is
// left must then be the same program.
func compareScripts(path string, before, after []byte) ([]violation, error) {
	old, err := launch.Read(path, before)
	if err != nil {
		return nil, err
	}
	now, err := launch.Read(path, after)
	if err != nil {
		return nil, err
	}
	changed := changedSettings(old, now)
	if len(changed) > maxChangedSettings {
		return []violation{newViolation(ruleSize, "it changes too many settings")}, nil
	}
	found := judgeSettings(old, now, func(name string) bool {
		return regexp.MustCompile(`\b`+name+`\b`).Match(before) && triage.Mask(name+"=x") == name+"=x"
	})
	found = append(found, strayValues(changed, old, now, after)...)
	was, err := outlineOf(path, before, old, changed)
	if err != nil {
		return nil, err
	}
	is, err := outlineOf(path, after, now, changed)
	if err != nil {
		return nil, err
	}
	if line, differs := firstDifference(was.program, is.program); differs {
		found = append(found, beyondSettings(line))
	} else if added := without(is.substitutions, was.substitutions); added != nil {
		found = append(found, beyondSettings(added[0]))
	}
	return found, nil
}

// strayValues finds a new word on a later line than its flag. In a string that
// the script evaluates, that is a command.
func strayValues(changed, old, now []launch.Setting, script []byte) (found []violation) {
	lines := strings.Split(string(script), "\n")
	for _, s := range now {
		isNew := slices.ContainsFunc(changed, func(c launch.Setting) bool { return c.Name == s.Name }) &&
			!slices.ContainsFunc(old, func(o launch.Setting) bool { return o.Name == s.Name && o.Value == s.Value })
		_, rest, _ := strings.Cut(lines[s.Line-1], strings.TrimLeft(s.Name, "-"))
		if isNew && plainWord.MatchString(s.Value) && !strings.Contains(rest, s.Value) {
			found = append(found, newViolation(ruleOther, "the value of "+s.Name+" must be on its line"))
		}
	}
	return found
}

// outline is a script without some of its settings, its comments or its layout.
type outline struct {
	program       []string
	substitutions []string // the commands inside words, those of the settings too
}

func outlineOf(path string, data []byte, settings, changed []launch.Setting) (o outline, err error) {
	whole, err := launch.ParseBash(path, data)
	if err != nil {
		return o, err
	}
	for node := range syntax.Preorder(whole) {
		switch node.(type) {
		case *syntax.CmdSubst, *syntax.ProcSubst:
			o.substitutions = append(o.substitutions, minified(node))
		}
	}

	rest, _, err := launch.Apply(path, data, lists.Map(changed, removal))
	if err != nil {
		return o, err
	}
	file, err := launch.ParseBash(path, rest)
	if err != nil {
		return o, err
	}
	blankNumbers(file, knobs(whole, settings))
	o.program = append(directive.FindAllString(string(data), -1), strings.Split(minified(file), "\n")...)
	// The parser passes over a carriage return, and Bash does not.
	if bytes.IndexByte(data, '\r') >= 0 {
		o.program = append(o.program, "lines that end in CRLF")
	}
	return o, nil
}

func minified(node syntax.Node) string {
	var text strings.Builder
	if err := syntax.NewPrinter(syntax.Minify(true)).Print(&text, node); err != nil {
		return err.Error()
	}
	return text.String()
}

// knobs returns the variables that serve only as the values of unprotected
// settings, as in FRACTION=0.9 and then --mem-fraction-static $FRACTION.
func knobs(file *syntax.File, settings []launch.Setting) map[string]bool {
	spare := map[string]int{} // uses by settings, less all uses
	for _, s := range settings {
		if match := variableName.FindStringSubmatch(s.Value); match != nil && !protected(s) &&
			(s.Kind == launch.Flag || engineVariable.MatchString(s.Name)) {
			spare[match[1]]++
		}
	}
	knobs := map[string]bool{}
	for name := range spare {
		syntax.Walk(file, func(node syntax.Node) bool {
			switch node := node.(type) {
			case *syntax.CallExpr:
				return len(node.Args) == 0 || node.Args[0].Lit() != "echo"
			case *syntax.Assign:
				return node.Name == nil || node.Name.Value != name
			case *syntax.Lit: // a name in an expansion, or bare in arithmetic
				if node.Value == name {
					spare[name]--
				}
			}
			return true
		})
		knobs[name] = spare[name] >= 0 && !workflowInput.MatchString(name)
	}
	return knobs
}

func blankNumbers(file *syntax.File, knobs map[string]bool) {
	for node := range syntax.Preorder(file) {
		if assign, is := node.(*syntax.Assign); is && assign.Name != nil && assign.Value != nil && knobs[assign.Name.Value] {
			for part := range syntax.Preorder(assign.Value) {
				switch part := part.(type) {
				case *syntax.Lit:
					part.Value = wholeNumber.ReplaceAllString(part.Value, "0")
				case *syntax.SglQuoted:
					part.Value = wholeNumber.ReplaceAllString(part.Value, "0")
				}
			}
		}
	}
}

// firstDifference returns a line that was added or, failing that, dropped or moved.
func firstDifference(before, after []string) (string, bool) {
	if slices.Equal(before, after) {
		return "", false
	}
	if lines := slices.Concat(without(after, before), without(before, after)); len(lines) > 0 {
		return lines[0], true
	}
	i := 0
	for before[i] == after[i] {
		i++
	}
	return after[i], true
}

// without returns texts less one occurrence for each of others.
func without(texts, others []string) (rest []string) {
	count := map[string]int{}
	for _, text := range others {
		count[text]++
	}
	for _, text := range texts {
		if count[text]--; count[text] < 0 {
			rest = append(rest, text)
		}
	}
	return rest
}
