package e2e

import (
	"strings"
	"testing"

	"github.com/nightbump/nightbump/internal/testkit/sharedtest"
)

// The first family's recipes have its rows written as a single node's. One of
// the second's runs concurrencies that the config lacks, and all pin a Dynamo.
func TestRealRecipesThatOverruleTheMatrix(t *testing.T) {
	t.Parallel()
	const aggregated, ownList = "qwen3.5-fp4-gb200-dynamo-sglang-agentic", "dsv4-fp4-gb300-dynamo-sglang-mtp"
	w := newWorld(t, "--checkout", sharedtest.Path(t, "inferencex/checkout"))
	w.awaitOutcomes(w.serve(nil, "--key", aggregated+"*", "--key", ownList), 2)

	for _, pull := range w.pulls() {
		comments := strings.Join(w.comments(pull), "\n")
		contains(t, "the comments", comments, "<!-- nightbump:outcome:validated -->")
		if strings.Contains(pull.GetTitle(), aggregated) {
			contains(t, "the comments", comments, "16 of 16 points", "Median of 16 points")
		} else {
			contains(t, "the body", pull.GetBody(), "installs Dynamo `81d0555e")
			contains(t, "the comments", comments, "17 of 17 points", "| c8 1P TP4/EP4/DPA + 6D TP4 MTP |")
		}
	}
}
