package report

import (
	"strings"
	"testing"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/measure"
	"github.com/nightbump/nightbump/internal/results"
)

// compareThroughputs judges one point for each throughput, against a baseline of 100.
func compareThroughputs(throughputs ...float64) results.Assessment {
	var before, after results.Rows
	for i, throughput := range throughputs {
		sample := results.Sample{Identity: measure.Identity{Conc: i + 1}}
		sample.Values[results.OutputThroughput] = 100
		before.Samples = append(before.Samples, sample)
		sample.Values[results.OutputThroughput] = throughput
		after.Samples = append(after.Samples, sample)
	}
	return results.Compare(before, after, results.DefaultPolicy())
}

func TestASecondMeasurementThatClearsIsNotReportedAsAFailure(t *testing.T) {
	for next, want := range map[bump.Next]string{bump.NextReview: "retested", bump.NextDecision: "gated"} {
		run := bump.RunReport{Stage: bump.Remeasure, Assessment: compareThroughputs(85), Next: next}
		v := newReportView(bumpView{}, bump.Bump{}, run)
		cleared := next == bump.NextReview
		if v.Answer() != want || v.Passed != cleared || v.TypicalLoss == cleared {
			t.Errorf("before %s: answer %s, Passed = %t, TypicalLoss = %t", next, v.Answer(), v.Passed, v.TypicalLoss)
		}
	}
}

func TestAStoredTrendWithNoMedianShowsItsMean(t *testing.T) {
	a := compareThroughputs(100, 100, 800)
	if v := newResultsView(a, nil); !v.ByMedian || v.Trends[0].Change != "0%" {
		t.Errorf("today's trend reads %+v", v.Trends)
	}
	a.Trends[0].Median, a.Trends[0].Threshold = 0, 0
	v, summary := newResultsView(a, nil), NewSummary(a).Trends[0]
	if v.ByMedian || !strings.HasPrefix(v.Trends[0].Change, "+100%") || summary.TypicalPercent() != 100 {
		t.Errorf("a stored trend reads %+v and %+v", v.Trends, summary)
	}
}
