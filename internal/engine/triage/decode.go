package triage

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/nightbump/nightbump/internal/engine/launch"
	"github.com/nightbump/nightbump/internal/files/input"
)

const (
	infrastructureRetries = 2
	maxCount              = 10 // of retries or repeats
	maxItems              = 500
	maxPatternBytes       = 1000
)

var (
	signatureName = regexp.MustCompile(`^[\pL\pM\pN_. -]{1,64}$`)
	settingName   = map[launch.Kind]*regexp.Regexp{
		launch.Flag:     regexp.MustCompile(`^--[A-Za-z][\w.-]*$`),
		launch.Variable: regexp.MustCompile(`^[A-Za-z_]\w*$`),
	}
)

// decoder keeps the first fault that it meets, and goes on with zero values.
type decoder struct {
	file string
	err  error
}

// fields is a mapping with its aliases and merges resolved.
type fields struct {
	node   *yaml.Node
	values map[string]yaml.Node
}

// get returns nil for a field that is absent or empty.
func (f fields) get(key string) *yaml.Node {
	value, ok := f.values[key]
	if node := resolved(&value); ok && node.Tag != "!!null" {
		return node
	}
	return nil
}

func resolved(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// decode reads a file of signatures, which may disable those of base.
func decode(file string, data []byte, base *Signatures) (*Signatures, error) {
	s := &Signatures{}
	root, err := input.ParseYAML(file, data)
	if root == nil {
		return s, err
	}
	d := &decoder{file: file}
	top := d.fields(root, "signatures", "flags", "ignore")
	for _, node := range d.items(top.get("signatures")) {
		sig := d.signature(node, base)
		if s.named(sig.name) != nil {
			d.fail(node, "a second signature is named %q; rename one", sig.name)
		}
		s.list = append(s.list, sig)
	}
	for _, node := range d.items(top.get("flags")) {
		edit := d.edit(node)
		if edit.Kind != launch.Flag || edit.Op != launch.Rename && edit.Op != launch.Remove {
			d.fail(node, "an entry under flags must rename or remove a flag")
		}
		s.flags = append(s.flags, edit)
	}
	s.ignore = d.patterns(top.get("ignore"))
	return s, d.err
}

func (d *decoder) fail(at *yaml.Node, format string, args ...any) {
	if d.err == nil {
		d.err = input.At(d.file, at.Line, format, args...)
	}
}

func (d *decoder) signature(node *yaml.Node, base *Signatures) *signature {
	f := d.fields(node, "name", "class", "match", "after", "symptom", "disabled", "retries", "edits", "repeats", "bisect", "advice")
	sig := &signature{name: d.text(f, "name"), disabled: d.boolean(f, "disabled", false)}
	if !signatureName.MatchString(sig.name) {
		d.fail(node, "a signature needs a name of up to 64 letters, digits and dashes")
	}
	if sig.disabled {
		if f.get("match") == nil && base.named(sig.name) == nil {
			var names []string
			for _, known := range base.list {
				names = append(names, known.name)
			}
			d.fail(node, "there is no built-in signature %q to disable%s", sig.name, input.Suggest(sig.name, names))
		}
		return sig
	}
	sig.class = oneOf(d, f, "class", Infrastructure, Preemption, Drift, OutOfMemory, ImageBug, Incompatible, ModelAccess, Accuracy, Unknown)
	sig.match, sig.after = d.patterns(f.get("match")), d.patterns(f.get("after"))
	if sig.match == nil {
		d.fail(node, "%s needs match: a regular expression for a line of the log", sig.name)
	}
	if sig.class == Infrastructure {
		sig.retries = infrastructureRetries
	}
	sig.retries, sig.repeats = d.count(f, "retries", sig.retries), d.count(f, "repeats", 0)
	sig.advice = d.text(f, "advice")
	sig.symptom = d.boolean(f, "symptom", false)
	sig.bisect = d.boolean(f, "bisect", sig.class == ImageBug || sig.class == Incompatible || sig.class == Accuracy)
	for _, item := range d.items(f.get("edits")) {
		sig.edits = append(sig.edits, d.edit(item))
	}
	return sig
}

func (d *decoder) edit(node *yaml.Node) launch.Edit {
	f := d.fields(node, "op", "kind", "name", "new-name", "value")
	edit := launch.Edit{Kind: launch.Variable, Name: d.text(f, "name"), NewName: d.text(f, "new-name"), Value: d.text(f, "value")}
	edit.Op = oneOf(d, f, "op", launch.Rename, launch.Remove, launch.Set, launch.Copy, launch.Lower, launch.Raise)
	if f.get("kind") != nil {
		edit.Kind = oneOf(d, f, "kind", launch.Flag, launch.Variable)
	} else if strings.HasPrefix(edit.Name, "-") {
		edit.Kind = launch.Flag
	}
	step, _ := strconv.ParseFloat(edit.Value, 64)
	switch shape, needsNewName := settingName[edit.Kind], edit.Op == launch.Rename || edit.Op == launch.Copy; {
	case !shape.MatchString(edit.Name):
		d.fail(node, "name: %q is no %s; write --a-flag or A_VARIABLE", edit.Name, edit.Kind)
	case needsNewName && !shape.MatchString(edit.NewName):
		d.fail(node, "%s needs new-name: the name of a %s", edit.Op, edit.Kind)
	case !needsNewName && edit.NewName != "":
		d.fail(node, "%s takes no new-name; remove it", edit.Op)
	case (edit.Op == launch.Lower || edit.Op == launch.Raise) && !(step > 0):
		d.fail(node, "%s needs value: a number above 0, such as 0.05", edit.Op)
	}
	return edit
}

func (d *decoder) fields(node *yaml.Node, known ...string) fields {
	f := fields{node: node}
	if node.Kind != yaml.MappingNode || node.Decode(&f.values) != nil {
		d.fail(node, "expected a mapping with keys among: %s", strings.Join(known, ", "))
	}
	var stray *string
	for key, value := range f.values {
		if !slices.Contains(known, key) && (stray == nil || value.Line < f.values[*stray].Line) {
			stray = &key
		}
	}
	if stray != nil {
		at := new(f.values[*stray])
		for i := 0; i < len(node.Content); i += 2 {
			if node.Content[i].Value == *stray {
				at = node.Content[i]
			}
		}
		d.fail(at, "unknown key %q (the keys are %s)%s", *stray, strings.Join(known, ", "), input.Suggest(*stray, known))
	}
	return f
}

// items takes a single value for a list of one.
func (d *decoder) items(node *yaml.Node) (items []*yaml.Node) {
	switch {
	case node == nil:
		return nil
	case node.Kind != yaml.SequenceNode:
		return []*yaml.Node{node}
	case len(node.Content) > maxItems:
		d.fail(node, "this list is over the limit of %d entries", maxItems)
		return nil
	}
	for _, item := range node.Content {
		items = append(items, resolved(item))
	}
	return items
}

func (d *decoder) text(f fields, key string) string {
	node := f.get(key)
	if node == nil {
		return ""
	}
	if node.Kind != yaml.ScalarNode {
		d.fail(node, "%s: must be a single value", key)
	}
	return strings.TrimSpace(node.Value)
}

func oneOf[T ~string](d *decoder, f fields, key string, choices ...T) T {
	value := T(strings.ToLower(d.text(f, key)))
	if slices.Contains(choices, value) {
		return value
	}
	at := f.get(key)
	if at == nil {
		at = f.node
	}
	d.fail(at, "%s: must be one of %q, not %q", key, choices, value)
	return choices[0]
}

func (d *decoder) boolean(f fields, key string, fallback bool) bool {
	if f.get(key) == nil {
		return fallback
	}
	value := strings.ToLower(d.text(f, key))
	yes := slices.Contains([]string{"true", "yes", "on"}, value)
	if !yes && !slices.Contains([]string{"false", "no", "off"}, value) {
		d.fail(f.get(key), "%s: must be true or false", key)
	}
	return yes
}

func (d *decoder) count(f fields, key string, fallback int) int {
	if f.get(key) == nil {
		return fallback
	}
	n, err := strconv.Atoi(d.text(f, key))
	if err != nil || n < 0 || n > maxCount {
		d.fail(f.get(key), "%s: must be a whole number from 0 to %d", key, maxCount)
	}
	return n
}

func (d *decoder) patterns(node *yaml.Node) (patterns []*pattern) {
	for _, item := range d.items(node) {
		// A block scalar ends in a line break, which no line holds.
		text := strings.TrimRight(item.Value, "\n")
		p, err := compile(text)
		switch {
		case item.Kind != yaml.ScalarNode || item.Tag == "!!null":
			d.fail(item, "expected a regular expression; put it in single quotes")
		case len(text) > maxPatternBytes:
			d.fail(item, "the expression is over the limit of %d bytes; give a list of shorter ones", maxPatternBytes)
		case strings.ContainsAny(text, "\n\b"):
			d.fail(item, "the expression holds a line break or a backspace; write it on one line, in single quotes")
		case err != nil:
			d.fail(item, `%v; write \ before a character that stands for itself`, err)
		case p.MatchString(""):
			d.fail(item, "%q fits even an empty line; name some text of the failure", text)
		default:
			patterns = append(patterns, p)
		}
	}
	return patterns
}
