package preflight

import (
	"regexp"
	"strings"
)

var (
	noEffect = regexp.MustCompile(`(?i)\b(has no effect|no longer has any effect|is (now )?a no-?op|does nothing)\b|` +
		`\b(this|the) (flag|option|argument) is (now )?(ignored|unused|no longer used)\b`)
	// conditional fits a sentence that may hold for some servers only.
	conditional = regexp.MustCompile(`(?i)\b(if|unless|when|whenever|without|with|except|only|for|in|otherwise|while)\b`)
	// removalDate fits the "in" of "will be removed in v2", which is no condition.
	removalDate = regexp.MustCompile(`(?i)\bremoved in\b`)
	sentenceEnd = regexp.MustCompile(`\.(\s+|$)`)
)

// didNothing returns the old source's proof that a flag with this value changed
// nothing, or "". Only such a flag may be dropped. mayLiveOn is set if the new
// source may have the setting in another form, where it may have another default.
func didNothing(old *option, value string, mayLiveOn bool) string {
	// The word after a switch is not its value. It may be the model, and would go with it.
	if !old.deprecated || old.arity == noValue && value != "" {
		return ""
	}
	for _, sentence := range sentenceEnd.Split(old.help, -1) {
		if noEffect.MatchString(sentence) && !conditional.MatchString(removalDate.ReplaceAllString(sentence, "")) {
			return "the old source says that it had no effect"
		}
	}
	isDefault := old.arity == oneValue && value != "" && value == old.fallback && value != "None"
	if old.arity == noValue && (old.action == "store_true" || old.negatable) {
		isDefault = strings.EqualFold(old.fallback, "true")
	}
	if isDefault && !mayLiveOn {
		return "it was deprecated, and set to its default"
	}
	return ""
}
