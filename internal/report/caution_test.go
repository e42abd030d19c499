package report_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/pin"
)

func TestPinnedDynamoIsNamedInTheBodyAndOnFailure(t *testing.T) {
	r, b := newRenderer(t), exampleBump(t)
	b.Cautions = []pin.Caution{
		{Kind: pin.DynamoPin, File: "recipe.yaml", Line: 7, Keys: []string{"a"}, Name: "1.3.1"},
		{Kind: pin.CollidingKeys, Keys: []string{"a", "b"}, Count: 2},
	}
	body := must(r.Body(b))(t)
	failedRun := bump.RunReport{Stage: bump.Smoke, Next: bump.NextStop, Failures: []bump.Failure{{Job: "job"}}}
	for _, text := range []string{
		body, must(r.Report(b, failedRun))(t)[0], must(r.Outcome(b, bump.Outcome{Name: bump.Failed}))(t),
	} {
		assert.Contains(t, text, "`recipe.yaml:7` installs Dynamo `1.3.1` into the image of `a`.")
		assert.Contains(t, text, "安装 Dynamo `1.3.1`")
	}
	assert.Contains(t, body, "The sweep of `a`, `b` measures 2 points more than once")
	assert.NotContains(t, must(r.Outcome(b, bump.Outcome{Name: bump.Validated}))(t), "Dynamo")
}

func TestDisclosureClaimsNoAIOnlyWhereThatIsKnown(t *testing.T) {
	const block = "<details><summary>AI model disclosure</summary>\n\n"
	r, b := newRenderer(t), exampleBump(t)
	assert.NotContains(t, must(r.Body(b))(t), block)

	b.Conventions.DiscloseModels = true
	b.Repairs = []bump.Repair{{Source: bump.FromPreflight}}
	assert.Contains(t, must(r.Body(b))(t), block+"No AI used.")

	untraced, byCommand := b, b
	untraced.UntracedEdits = true
	byCommand.Repairs = []bump.Repair{{Source: bump.FromCommand}, {Source: bump.FromMemory}}
	for _, b := range []bump.Bump{untraced, byCommand} {
		body := must(r.Body(b))(t)
		assert.Contains(t, body, "could not be verified")
		assert.NotContains(t, body, "No AI used")
		assert.NotContains(t, body, "未使用 AI")
	}
}

func TestReuseCommandIsCalledRequiredWhereItIs(t *testing.T) {
	r, b := newRenderer(t), exampleBump(t)
	for _, required := range []bool{false, true} {
		b.Conventions.ReuseRequired = required
		text := must(r.Outcome(b, bump.Outcome{Name: bump.Validated, Reuse: "/use 7"}))(t)
		assert.Equal(t, 2, strings.Count(text, "`/use 7`"))
		assert.Equal(t, required, strings.Contains(text, "**Required before the merge:**"))
		assert.Equal(t, required, strings.Contains(text, "**合并前必须**"))
	}
}
