package results

import (
	"testing"

	"github.com/nightbump/nightbump/internal/measure"
)

func TestEachThingThatABaselineLacksIsAGap(t *testing.T) {
	var point measure.Point
	point.Agentic = true
	sweep := measure.Selection{Points: []measure.Point{point}}
	for want, baseline := range map[int]Baseline{
		3: {},
		2: {Points: []BaselinePoint{{Point: point}}},
		1: {Points: []BaselinePoint{{Point: point, Dataset: "traces"}}},
	} {
		if got := baseline.Gaps(sweep); got != want {
			t.Errorf("%+v has %d gaps, want %d", baseline, got, want)
		}
	}
}
