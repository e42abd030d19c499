package activities

import (
	"testing"
	"time"

	"github.com/nightbump/nightbump/internal/github/resource"
	"github.com/nightbump/nightbump/internal/measure"
	"github.com/nightbump/nightbump/internal/target/inferencex/adapter"
)

func TestJobsWithUnknownNamesAreChargedTheEstimate(t *testing.T) {
	start := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	expected := measure.Selection{Points: []measure.Point{{Identity: measure.Identity{Conc: 4, Prefill: measure.Role{TP: 8}}}}}
	for name, test := range map[string]struct {
		took     time.Duration
		measured bool
		want     float64
	}{
		"a run that measured something": {time.Minute, true, expected.GPUHours()},
		"a long run that crashed":       {time.Hour, false, expected.GPUHours()},
		"a run that failed to plan":     {time.Minute, false, 0},
	} {
		jobs := []resource.Job{{Name: "renamed upstream", Runner: "node-1", Started: start, Ended: start.Add(test.took)}}
		if got := (&Activities{Target: adapter.Target{}}).spent(resource.Run{Started: start}, jobs, expected, test.measured); got != test.want {
			t.Errorf("%s cost %v GPU hours, want %v", name, got, test.want)
		}
	}
}
