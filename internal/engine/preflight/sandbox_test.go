package preflight_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/nightbump/nightbump/internal/engine/launch"
	"github.com/nightbump/nightbump/internal/sandbox/bench"
	"github.com/nightbump/nightbump/internal/sandbox/engine"
)

func TestTheSandboxsRenamesAreRepaired(t *testing.T) {
	for name, rename := range map[string][2]string{
		"vllm":   {"--cuda-graph-sizes", "--max-cudagraph-capture-size"},
		"sglang": {"--nsa-prefill-backend", "--dsa-prefill-backend"},
	} {
		e := engine.All().Serving(name)
		report := check(t, e.Repository, name+" serve m --port 1 "+rename[0]+" 1",
			tree{}.With(e.Source(bench.Traits{})), tree{}.With(e.Source(bench.Traits{RenamesFlag: true})))
		assert.Equal(t, []launch.Edit{{Op: launch.Rename, Kind: launch.Flag, Name: rename[0], NewName: rename[1]}}, report.Edits(), report)
	}
}
