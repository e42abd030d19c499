package inferencex

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/nightbump/nightbump/internal/files/input"
	"github.com/nightbump/nightbump/internal/lists"
	"github.com/nightbump/nightbump/internal/measure"
)

// A multi-node recipe sets up the benchmark client as well as the servers, and
// there it overrules the matrix. This file reads what that does to the results.

// addClient notes on a multi-node row how its recipe changes what it measures.
// The generator does not read that part, so a broken recipe is no fault here.
func (x expansion) addClient(row *Row, it item) {
	refs := x.repo.recipesOf(x.entry, it)
	if len(refs) == 0 {
		return
	}
	recipe, err := x.repo.selectedVariant(refs[0])
	if err != nil && !input.IsError(err) {
		x.err = cmp.Or(x.err, err)
	}
	if it.agentic {
		env, _ := dig(recipe, "benchmark", "env").(object)
		if reported := reportedIdentity(row.base.Identity, env); reported != row.base.Identity {
			row.base.ReportedAs = reported
		}
	} else if !row.e2e { // the later launcher writes the row's list into the recipe
		row.recipeConcs = parseConcurrencies(dig(recipe, "benchmark", "concurrencies"))
	}
}

// reportedIdentity returns how the AgentX client describes a deployment, of
// which it knows only its environment. Aggregated recipes set IS_MULTINODE to
// false there, and give TP but no other size.
func reportedIdentity(id measure.Identity, env object) measure.Identity {
	word := func(name string) string {
		if env[name] == nil {
			return ""
		}
		return strings.ToLower(fmt.Sprint(env[name]))
	}
	isOn := func(name string) bool { return slices.Contains([]string{"1", "true", "yes", "on"}, word(name)) }
	size := func(name string) int {
		value, _ := strconv.Atoi(word(name)) // an unset size is 1
		return max(value, 1)
	}
	if word("KV_OFFLOADING") == "none" {
		id.KVOffloading, id.KVBackend = "none", ""
	}
	if word("IS_MULTINODE") != "" && !isOn("IS_MULTINODE") {
		id.Multinode = false
		id.Decode = measure.Role{}
		id.Prefill = measure.Role{
			TP: size("TP"), PP: size("PP_SIZE"), DCP: size("DCP_SIZE"), PCP: size("PCP_SIZE"), EP: size("EP_SIZE"),
			DPAttention: isOn("DP_ATTENTION"),
		}
	}
	return id
}

// parseConcurrencies reads a number, a list of them or a text such as 8x32x64.
// It returns nil for anything else, on which the client itself fails.
func parseConcurrencies(value any) []int {
	words, isList := value.([]any)
	if !isList {
		for word := range strings.SplitSeq(fmt.Sprint(value), "x") {
			words = append(words, word)
		}
	}
	if len(words) > maxPointsPerKey {
		return nil
	}
	var concs []int
	for _, word := range words {
		conc, err := strconv.Atoi(strings.TrimSpace(fmt.Sprint(word)))
		if err != nil || conc < 1 || conc > maxCount {
			return nil
		}
		concs = append(concs, conc)
	}
	return lists.Distinct(concs) // a repeat overwrites its own result file
}
