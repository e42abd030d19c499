package results_test

import (
	"testing"

	"github.com/nightbump/nightbump/internal/measure"
	"github.com/nightbump/nightbump/internal/results"
	rt "github.com/nightbump/nightbump/internal/results/resultstest"
)

// aggregated returns one multi-node point as it is configured, and as a recipe
// has it reported: on a single node, and without its EP.
func aggregated() (configured, reported measure.Selection) {
	p := rt.Family(rt.OldImage).Points[0]
	reportedAs := p.Identity
	reportedAs.Conc = 0
	p.Multinode, p.Prefill.Workers, p.Prefill.EP = true, 1, 8
	configured.Points = []measure.Point{p}
	p.ReportedAs = reportedAs
	reported.Points = []measure.Point{p}
	return configured, reported
}

func TestPointIsFoundInEitherOfItsShapes(t *testing.T) {
	configured, reported := aggregated()
	shapes := map[string]measure.Selection{"configured": configured, "reported": reported}
	for runShape, run := range shapes {
		for baselineShape, old := range shapes {
			rows, _ := rt.Measure(run, 1.02)
			baseline := rt.Baseline(t, reported, september.Publish(old))
			a := results.Assess(rt.Trial(reported, rt.Evidence(t, rows, nil), baseline))
			delta, _ := a.Points[0].Delta(results.OutputThroughput)
			if !a.Complete || !near(delta.Change, 0.02) || len(a.Dropped) > 0 {
				t.Errorf("a %s run on a %s baseline: %q, change %v", runShape, baselineShape, findings(a), delta.Change)
			}
		}
	}
}

func TestReportedShapeProvesOnlyAPointThatHasIt(t *testing.T) {
	configured, reported := aggregated()
	rows, _ := rt.Measure(reported, 1)
	if results.Assess(rt.Trial(configured, rt.Evidence(t, rows, nil), results.Baseline{})).Complete {
		t.Error("a single-node row proved a multi-node point")
	}
}
