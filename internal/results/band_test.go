package results_test

import (
	"math"
	"testing"

	"github.com/nightbump/nightbump/internal/results"
	rt "github.com/nightbump/nightbump/internal/results/resultstest"
)

func TestADeltaIsMarkedExactlyOutsideItsBand(t *testing.T) {
	// With no repeats or calm ones the floor sets the band, and wild ones widen it.
	for _, scatter := range []float64{0, 0.001, 0.03} {
		assess := func(change float64) results.Assessment {
			s := newSweep()
			for _, p := range s.old.Points {
				if scatter > 0 {
					s.published = append(s.published, rt.Publication{Run: 800, Date: "2026-08-01"}.Result(p, rt.Typical(p).Times(math.Exp(scatter))))
				}
			}
			s.setSpeed(5, rt.Typical(s.expected.Points[5]).Times(1+change))
			return s.assess(t)
		}
		band := assess(0).Trends[0].Band
		for change, want := range map[float64]results.Signal{
			band.Low * 1.001: results.Worse, band.Low * 0.999: "", band.High * 0.999: "", band.High * 1.001: results.Better,
		} {
			if got, _ := assess(change).Points[5].Delta(results.OutputThroughput); got.Signal != want {
				t.Errorf("scatter %v, band %+v: %+v, want the signal %q", scatter, band, got, want)
			}
		}
	}
}
