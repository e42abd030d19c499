package hub

import (
	"slices"
	"strings"
)

// The types of rule that are enforced. Any other is only listed.
const (
	RequireSignatures = "required_signatures"
	RestrictDeletions = "deletion"
	RestrictCreations = "creation"
)

// Rule is one rule of a ruleset, on every branch whose name starts with Prefix.
type Rule struct{ Type, Prefix string }

func (h *Hub) rulesOn(branch string) []Rule {
	return slices.DeleteFunc(slices.Clone(h.traps.Rules), func(rule Rule) bool {
		return !strings.HasPrefix(branch, rule.Prefix)
	})
}

// listRules answers for a branch whether or not it exists.
func (h *Hub) listRules(c *call) (any, error) {
	return each(page(c, h.rulesOn(c.PathValue("branch"))), func(rule Rule) object {
		return object{"type": rule.Type, "ruleset_source_type": "Repository", "ruleset_source": h.Repo, "ruleset_id": 1}
	}), nil
}

// checkRules refuses a push that breaks a rule. An empty SHA deletes the ref.
func (h *Hub) checkRules(by *user, ref, sha string) error {
	branch, isBranch := strings.CutPrefix(ref, heads)
	if by.Admin || !isBranch {
		return nil
	}
	const violation = "Repository rule violations found\n\n%s\n\n"
	for _, rule := range h.rulesOn(branch) {
		switch {
		case rule.Type == RestrictDeletions && sha == "":
			return unprocessable(violation, "Cannot delete this branch")
		case rule.Type == RestrictCreations && h.refs[ref] == "":
			return unprocessable(violation, "Cannot create ref due to creations being restricted.")
		case rule.Type == RequireSignatures && sha != "":
			added, err := h.Git.Log(h.tip(DefaultBranch), sha)
			if err != nil {
				return err
			}
			if slices.ContainsFunc(added, func(commit string) bool { return !h.signed[commit] }) {
				return unprocessable(violation, "Commits must have verified signatures.")
			}
		}
	}
	return nil
}
