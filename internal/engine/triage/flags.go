package triage

import (
	"regexp"
	"slices"
	"strings"

	"github.com/nightbump/nightbump/internal/engine/launch"
)

const (
	maxUsageLines = 2000
	maxOptions    = 5000
)

// options maps each flag to whether it takes a value.
type options map[string]bool

var optionInUsage = regexp.MustCompile(`[\[|] ?(--[A-Za-z][\w.-]{0,80})( [^|\]])?`)

func (o options) add(usageLine []byte) {
	for _, match := range optionInUsage.FindAllSubmatch(usageLine, maxOptions-len(o)) {
		o[string(match[1])] = len(match[2]) > 0
	}
}

// flagsIn reads the arguments that a server has rejected.
func flagsIn(arguments string) options {
	flags, last := options{}, ""
	for word := range strings.FieldsSeq(arguments) {
		if name, _, hasValue := strings.Cut(word, "="); settingName[launch.Flag].MatchString(name) {
			last = strings.ReplaceAll(name, "_", "-")
			flags[last] = hasValue
		} else if last != "" {
			flags[last] = true
		}
	}
	return flags
}

// flagEdits returns an edit for each flag, or none at all: a run with one rejected
// flag left would fail just the same.
func (s *Signatures) flagEdits(names []string, rejected, usage options) (edits []launch.Edit) {
	for _, name := range names {
		if i := slices.IndexFunc(s.flags, func(e launch.Edit) bool { return e.Name == name }); i >= 0 {
			edits = append(edits, s.flags[i])
		} else if successor := usage.successorOf(name, rejected[name]); successor != "" {
			edits = append(edits, launch.Edit{Op: launch.Rename, Kind: launch.Flag, Name: name, NewName: successor})
		} else {
			return nil
		}
	}
	return edits
}

// successorOf returns the only option that has a flag's words and at most one
// more. Anything looser would be a guess at what the flag meant.
func (o options) successorOf(flag string, takesValue bool) string {
	var found []string
	for option := range o {
		if respells(flag, option) {
			found = append(found, option)
		}
	}
	if len(found) != 1 || found[0] == flag || o[found[0]] != takesValue {
		return ""
	}
	return found[0]
}

func respells(flag, option string) bool {
	words := func(name string) []string {
		return strings.FieldsFunc(name, func(r rune) bool { return r == '-' || r == '_' })
	}
	old, rest := words(flag), words(option)
	if strings.Join(old, "") == strings.Join(rest, "") {
		return true
	}
	for _, word := range old {
		i := slices.Index(rest, word)
		if i < 0 {
			return false
		}
		rest = slices.Delete(rest, i, i+1)
	}
	// These words turn a flag round, or make it one for a part of the server.
	otherMeaning := []string{"no", "disable", "skip", "min", "max", "prefill", "decode", "draft", "speculative", "mm"}
	return len(old) > 1 && (len(rest) == 0 || len(rest) == 1 && !slices.Contains(otherMeaning, rest[0]))
}
