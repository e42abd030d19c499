package results_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/nightbump/nightbump/internal/results"
)

func TestRepositoryFloorsReplaceOnlyTheDefaults(t *testing.T) {
	stated := map[string]float64{"gsm8k": 0.8, "vendor_suite": 0}
	floors := func(p results.Policy) map[string]float64 { return p.WithRepositoryFloors(stated).Gate.EvalFloors }
	assert.Equal(t, stated, floors(results.DefaultPolicy()))
	assert.Equal(t, results.DefaultPolicy(), results.DefaultPolicy().WithRepositoryFloors(nil))

	byTask := results.DefaultPolicy()
	byTask.Gate.EvalFloors["gsm8k"], byTask.Gate.EvalFloors["own"] = 0.95, 0.2
	assert.Equal(t, map[string]float64{"gsm8k": 0.95, "own": 0.2, "vendor_suite": 0}, floors(byTask))

	forTheRest := results.DefaultPolicy()
	forTheRest.Gate.EvalFloor = 0.6
	assert.Equal(t, map[string]float64{"gsm8k": 0.8}, floors(forTheRest))
}
