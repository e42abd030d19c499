package results_test

import (
	"slices"
	"testing"

	"github.com/nightbump/nightbump/internal/measure"
	"github.com/nightbump/nightbump/internal/results"
	rt "github.com/nightbump/nightbump/internal/results/resultstest"
)

// ownSpeed gives points that look alike different speeds, so that a wrong match shows as a delta.
func ownSpeed(p measure.Point) rt.Speed {
	return rt.Typical(p).Times(1 + float64(p.Hash[0])/100 + float64(p.Hash[1])/10_000)
}

func TestEveryRealFamily(t *testing.T) {
	var points, evals, ambiguous, ambiguousWithout, evalsCompared, largest int
	families := rt.RealFamilies(t)
	for _, family := range families {
		s := &sweep{expected: family.Sweep, old: family.Sweep}
		s.refill()
		for i, p := range s.expected.Points {
			s.setSpeed(i, ownSpeed(p))
			s.published[i] = september.Result(p, ownSpeed(p))
		}
		slices.Reverse(s.points)
		check := func(how string) (a results.Assessment, uncompared int) {
			a = s.assess(t)
			if !a.Complete || !a.GatePassed || len(a.Strays)+len(a.Dropped) > 0 {
				t.Errorf("%s %s: findings %q, %d dropped", family.Name, how, findings(a), len(a.Dropped))
			}
			for _, p := range a.Points {
				d, compared := p.Delta(results.OutputThroughput)
				if p.NoDelta.Reason == results.Ambiguous {
					uncompared++
				} else if !compared || !near(d.Change, 0) {
					t.Errorf("%s %s: %s has the delta %+v, %+v", family.Name, how, p.Label(), d, p.NoDelta)
				}
			}
			return a, uncompared
		}

		a, uncompared := check("with fingerprints")
		points, evals, ambiguous = points+len(a.Points), evals+len(a.Evals), ambiguous+uncompared
		largest = max(largest, len(rt.JSON(t, []any{s.trial(t), a})))
		for _, e := range a.Evals {
			if e.Compared() {
				evalsCompared++
			} else if e.NoDelta.Reason != results.Ambiguous {
				t.Errorf("%s: %s: %+v", family.Name, e.Label(), e.NoDelta)
			}
		}

		for i := range s.points {
			point(i, "recipe_fingerprint", "")(s)
			published(i, "recipe_fingerprint", nil)(s)
		}
		for i, e := range s.expected.Evals {
			if !e.Multinode {
				s.evals[i] = s.evals[i].With("ep", 1).With("dp_attention", "false")
			}
		}
		_, uncompared = check("without fingerprints, and with misreported evals")
		ambiguousWithout += uncompared

		if s.points = s.points[1:]; s.assess(t).Complete {
			t.Errorf("%s is complete without one of its points", family.Name)
		}
	}
	t.Logf("%d families; of %d points %d are ambiguous, or %d without fingerprints; %d of %d evals compared; at most %d KiB as JSON",
		len(families), points, ambiguous, ambiguousWithout, evalsCompared, evals, largest>>10)
	if largest > 1<<20 {
		t.Errorf("a trial and its assessment take %d bytes, too near Temporal's limit on a payload", largest)
	}
}
