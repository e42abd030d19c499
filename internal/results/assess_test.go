package results_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/nightbump/nightbump/internal/measure"
	"github.com/nightbump/nightbump/internal/results"
	rt "github.com/nightbump/nightbump/internal/results/resultstest"
)

// The properties see the same few cases on every run, unless rapid's flags say otherwise.
func init() { _, _ = flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "30") }

var september = rt.Publication{Run: 900, Date: "2026-09-24"}

// sweep is a sound sweep of the example family, for a test to spoil.
type sweep struct {
	expected, old            measure.Selection
	points, evals, published []rt.Row
	further                  []results.Artifact
}

func newSweep() *sweep {
	s := &sweep{expected: rt.Family(rt.NewImage), old: rt.Family(rt.OldImage)}
	s.refill()
	return s
}

func (s *sweep) refill() {
	s.points, s.evals = rt.Measure(s.expected, 1)
	s.published = september.Publish(s.old)
}

// twin adds a point that differs from the first only in its recipe.
func (s *sweep) twin() {
	for _, family := range []*measure.Selection{&s.expected, &s.old} {
		twin := family.Points[0]
		twin.Hash, twin.Fingerprint = "twin", "twin of "+twin.Fingerprint
		family.Points = append(family.Points, twin)
	}
	s.refill()
}

func (s *sweep) setSpeed(i int, speed rt.Speed) { s.points[i] = rt.Result(s.expected.Points[i], speed) }

func (s *sweep) trial(t testing.TB) results.Trial {
	return rt.Trial(s.expected, rt.Evidence(t, s.points, s.evals, s.further...), rt.Baseline(t, s.old, s.published))
}

func (s *sweep) assess(t testing.TB) results.Assessment { return results.Assess(s.trial(t)) }

func (s *sweep) manifest() rt.Row {
	var rows []rt.Row
	for _, p := range s.expected.Points {
		rows = append(rows, rt.Row{"recipe-fingerprint": p.Fingerprint, "conc": []int{p.Conc}, "image": p.Image})
	}
	return rt.Row{"head": rt.Commit, "run-id": 1002, "matrix": rt.Row{"multi_node": rt.Row{"agentic": rows}}}
}

// findings lists all that an assessment has against a run, or could not compare.
func findings(a results.Assessment) []string {
	var found []string
	note := func(subject string, causes ...results.Cause) {
		for _, c := range causes {
			if !c.IsZero() {
				found = append(found, fmt.Sprintf("%s %s", subject, c.Reason))
			}
		}
	}
	for _, p := range a.Points {
		note(fmt.Sprint("c", p.Conc), p.Unverified, p.NoDelta)
	}
	for _, e := range a.Evals {
		note(fmt.Sprint(e.Task, " c", e.Conc), e.Unverified, e.NoDelta)
	}
	for _, s := range a.Strays {
		note(fmt.Sprint("stray c", s.Conc), results.Cause{Reason: s.Reason})
	}
	note("run", a.Problems...)
	return found
}

type spoiler struct {
	spoil func(*sweep)
	want  []string
}

func point(i int, field string, value any) func(*sweep) {
	return func(s *sweep) { s.points[i] = s.points[i].With(field, value) }
}

func eval(i int, field string, value any) func(*sweep) {
	return func(s *sweep) { s.evals[i] = s.evals[i].With(field, value) }
}

func published(i int, field string, value any) func(*sweep) {
	return func(s *sweep) { s.published[i] = s.published[i].With(field, value) }
}

func checkSpoilers(t *testing.T, complete bool, cases map[string]spoiler) {
	t.Helper()
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			s := newSweep()
			c.spoil(s)
			a := s.assess(t)
			if diff := cmp.Diff(c.want, findings(a)); diff != "" || a.Complete != complete {
				t.Errorf("Complete = %t, want %t; findings (-want +got):\n%s", a.Complete, complete, diff)
			}
		})
	}
}

func TestAFlawedSweepIsNotComplete(t *testing.T) {
	manifest := func(field string, value any) func(*sweep) {
		return func(s *sweep) {
			s.further = []results.Artifact{rt.Artifact(t, "klaud-sweep-manifest", s.manifest().With(field, value))}
		}
	}
	checkSpoilers(t, false, map[string]spoiler{
		"a point is missing":     {func(s *sweep) { s.points = s.points[1:] }, []string{"c1 missing"}},
		"an eval is missing":     {func(s *sweep) { s.evals = s.evals[1:] }, []string{"gsm8k c64 missing"}},
		"a point is there twice": {func(s *sweep) { s.points = append(s.points, s.points[1]) }, []string{"stray c4 duplicate"}},
		"an eval is there twice": {func(s *sweep) { s.evals = append(s.evals, s.evals[0]) }, []string{"stray c64 duplicate"}},
		"one c64 stands for both": {
			func(s *sweep) { s.points[9] = s.points[8] }, []string{"c64 missing", "stray c64 duplicate"}},
		"another topology":     {point(0, "tp", 4), []string{"c1 missing", "stray c1 foreign"}},
		"another pipeline":     {point(0, "pp", 2), []string{"c1 missing", "stray c1 foreign"}},
		"other hardware":       {point(0, "hw", "mi300x"), []string{"c1 missing", "stray c1 foreign"}},
		"the old image":        {point(0, "image", rt.OldImage), []string{"c1 wrong-image"}},
		"no image":             {point(0, "image", nil), []string{"c1 missing-field"}},
		"another recipe":       {point(0, "recipe_fingerprint", "other"), []string{"c1 wrong-recipe"}},
		"NaN":                  {point(0, "request_metrics.throughput.per_gpu.output_tput_tps", "NaN"), []string{"c1 bad-value"}},
		"zero":                 {point(0, "request_metrics.latency.tpot.mean", 0), []string{"c1 bad-value"}},
		"a negative tail":      {point(0, "request_metrics.latency.ttft.p90", -1), []string{"c1 bad-value"}},
		"no latency":           {point(0, "request_metrics.latency.ttft", nil), []string{"c1 missing-field"}},
		"no accounting":        {point(0, "request_accounting", nil), []string{"c1 missing-field"}},
		"no request succeeded": {point(0, "num_requests_successful", 0), []string{"c1 benchmark-failed"}},
		"a score over 1":       {eval(0, "em_strict", 97), []string{"gsm8k c64 bad-value"}},
		"an unsound headline":  {eval(0, "score", "NaN"), []string{"gsm8k c64 bad-value"}},
		"a repeat is missing": {
			func(s *sweep) { s.expected.Points = append(s.expected.Points, s.expected.Points[1]) }, []string{"c4 missing"}},
		"one recipe stands for its twin": {
			func(s *sweep) { s.twin(); s.points[12] = s.points[0] }, []string{"c1 wrong-recipe"}},
		"likewise, with fingerprints that only the repository knows": {
			func(s *sweep) {
				s.twin()
				s.points[12] = s.points[0]
				s.expected.Points[0].Fingerprint, s.expected.Points[12].Fingerprint = "", ""
			},
			[]string{"c1 ambiguous", "c1 missing", "stray c1 duplicate"}},
		"an artifact expired": {
			func(s *sweep) { s.further = []results.Artifact{{Name: "bmk_other", Expired: true}} }, []string{"run artifact-expired"}},
		"the manifest has another head":   {manifest("head", "abc"), []string{"run manifest-mismatch"}},
		"the manifest has another run":    {manifest("run-id", 7), []string{"run manifest-mismatch"}},
		"the manifest has another matrix": {manifest("matrix.multi_node", nil), []string{"run manifest-mismatch"}},
		"the manifest has another recipe": {
			func(s *sweep) {
				s.expected.Points[0].Fingerprint = ""
				manifest("head", rt.Commit)(s)
			},
			[]string{"run manifest-mismatch"}},
	})
}

func TestASoundSweepIsComplete(t *testing.T) {
	checkSpoilers(t, true, map[string]spoiler{
		"as it is": {func(*sweep) {}, nil},
		"with its manifest": {
			func(s *sweep) { s.further = []results.Artifact{rt.Artifact(t, "klaud-sweep-manifest", s.manifest())} }, nil},
		"with an unreadable manifest": {
			func(s *sweep) { s.further = []results.Artifact{rt.Download("klaud-sweep-manifest", []byte("PK"))} }, nil},
		"with the collected points too": {
			func(s *sweep) { s.further = []results.Artifact{rt.Artifact(t, "results_bmk", s.points)} }, nil},
		"with a point that the matrix repeats": {
			func(s *sweep) { s.expected.Points = append(s.expected.Points, s.expected.Points[1]); s.refill() }, nil},
		"with twins": {(*sweep).twin, nil},
		"with the row of a job that failed and was rerun": {
			func(s *sweep) { s.points = slices.Insert(s.points, 0, s.points[0].With("num_requests_successful", 0)) }, nil},
		"with an eval that misreports DP attention": {eval(1, "dp_attention", "false"), nil},
		"with a further task": {
			func(s *sweep) { s.evals = slices.Insert(s.evals, 0, s.evals[0].With("task", "gpqa")) }, []string{"gpqa c64 no-baseline"}},
		"with a suite of two tasks": {
			func(s *sweep) {
				s.expected.Evals[0].Suite = "vendor"
				row := s.evals[0].With("eval_suite", "vendor")
				s.evals = []rt.Row{row.With("task", "calls"), row.With("task", "schema"), s.evals[1]}
			},
			[]string{"calls c64 no-baseline", "schema c64 no-baseline"}},
		"with an eval too many": {
			func(s *sweep) { s.evals = append(s.evals, s.evals[0].With("conc", 2)) }, []string{"stray c2 foreign"}},
	})
}

func TestOnlyLikeIsComparedWithLike(t *testing.T) {
	checkSpoilers(t, true, map[string]spoiler{
		"another topology":   {published(0, "prefill_tp", 4), []string{"c1 no-baseline"}},
		"offloading":         {published(0, "offload_mode", "on"), []string{"c1 no-baseline"}},
		"another router":     {published(10, "metrics.router_name", "other"), []string{"c128 no-baseline"}},
		"another image":      {published(0, "image", "vllm/vllm-openai-rocm:v0.1.0"), []string{"c1 no-baseline"}},
		"no fingerprint":     {published(0, "recipe_fingerprint", nil), nil},
		"a zero baseline":    {published(0, "metrics.output_tput_per_gpu", 0), []string{"c1 bad-baseline"}},
		"another dataset":    {point(0, "dataset.hf_dataset_name", "example/other"), []string{"c1 other-dataset"}},
		"an unknown dataset": {point(0, "dataset", nil), []string{"c1 unknown-dataset"}},
		"two rows for a point": {
			func(s *sweep) {
				s.published[0] = s.published[0].With("recipe_fingerprint", nil)
				s.published = append(s.published, s.published[0].With("metrics.mean_ttft", 9))
			},
			[]string{"c1 ambiguous"}},
		"one row for twins": {
			func(s *sweep) {
				s.twin()
				s.published = slices.Delete(s.published, 12, 13)
				s.published[0] = s.published[0].With("recipe_fingerprint", nil)
			},
			[]string{"c1 ambiguous", "c1 ambiguous"}},
		"twins in a run without fingerprints": {
			func(s *sweep) {
				s.twin()
				point(0, "recipe_fingerprint", "")(s)
				point(12, "recipe_fingerprint", "")(s)
			},
			[]string{"c1 ambiguous", "c1 ambiguous"}},
		"two evals that both misreport DP attention": {
			func(s *sweep) {
				s.expected.Evals[1].Conc, s.old.Evals[1].Conc = 64, 64
				s.refill()
				eval(1, "dp_attention", "false")(s)
			},
			[]string{"gsm8k c64 ambiguous", "gsm8k c64 ambiguous"}},
		"an eval of another run": {published(12, "run_url", "https://github.example/actions/runs/1"), []string{"gsm8k c64 no-baseline"}},
		"other samples":          {eval(0, "n_eff", 200), []string{"gsm8k c64 other-sample-count"}},
		"a zero score":           {published(12, "metrics.em_strict", 0), []string{"gsm8k c64 bad-baseline"}},
		"another statistic": {
			func(s *sweep) { s.evals[0] = s.evals[0].With("em_strict", nil).With("score_name", "accuracy") },
			[]string{"gsm8k c64 other-statistic"}},
	})
}

func TestAGreenRunProvesNothingAlone(t *testing.T) {
	trial := newSweep().trial(t)
	trial.Run.Commit = "0123abc"
	if a := results.Assess(trial); a.Complete || !slices.Contains(findings(a), "run wrong-commit") {
		t.Errorf("at another commit: Complete = %t, findings %q", a.Complete, findings(a))
	}
	trial.Run.Commit, trial.Evidence = rt.Commit, results.Evidence{}
	if a := results.Assess(trial); a.Measured || a.Complete || a.GatePassed || a.Verdict != results.Unknown {
		t.Errorf("with no artifacts: %+v", a)
	}
}

func TestASmokeRunHasDeltasAndDropsNothing(t *testing.T) {
	s := newSweep()
	s.published = append(s.published, s.published[0].With("conc", 2))
	if a := s.assess(t); len(a.Dropped) != 1 || a.Dropped[0].Conc != 2 {
		t.Errorf("the sweep drops %+v, want c2", a.Dropped)
	}

	s.expected = measure.Selection{Points: []measure.Point{s.expected.Points[0], s.expected.Points[9]}}
	s.points, s.evals = rt.Measure(s.expected, 1.25)
	point(0, "recipe_fingerprint", "")(s)
	point(1, "recipe_fingerprint", "")(s)
	trial := s.trial(t)
	trial.Run.Sweep = false
	a := results.Assess(trial)
	if !a.Complete || len(a.Dropped) > 0 {
		t.Errorf("Complete = %t, Dropped = %+v", a.Complete, a.Dropped)
	}
	for _, p := range a.Points {
		if d, _ := p.Delta(results.OutputThroughput); !near(d.Change, 0.25) {
			t.Errorf("c%d changed by %g, want 0.25", p.Conc, d.Change)
		}
	}
}

func TestKeysThatKeepTheirImageDoNotDiluteTheVerdict(t *testing.T) {
	s := newSweep()
	copy(s.expected.Points[2:], s.old.Points[2:])
	s.refill()
	for i, p := range s.expected.Points[:2] {
		s.setSpeed(i, rt.Typical(p).Times(0.91))
	}
	a := s.assess(t)
	if trend := a.Trends[0]; !a.Complete || a.Verdict != results.Regressed || trend.Points != 2 || !near(trend.Change, -0.09) {
		t.Errorf("Complete = %t, verdict %s, trend %+v", a.Complete, a.Verdict, trend)
	}
}

func roundTrip[T any](t rapid.TB, value T) (copied T) {
	data, err := json.Marshal(value)
	if err == nil {
		err = json.Unmarshal(data, &copied)
	}
	if err != nil {
		t.Fatal(err)
	}
	return copied
}

func TestRowOrderAndJSONChangeNothing(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		s := newSweep()
		for i, p := range s.expected.Points {
			s.setSpeed(i, rt.Typical(p).Times(rapid.Float64Range(1e-6, 1e3).Draw(r, "factor")))
		}
		lost := rapid.IntRange(0, 3).Draw(r, "lost")
		s.points = s.points[lost:]
		want := s.assess(t)
		if want.Complete != (lost == 0) {
			r.Fatalf("Complete = %t with %d points lost", want.Complete, lost)
		}
		s.points, s.published = rapid.Permutation(s.points).Draw(r, "points"), rapid.Permutation(s.published).Draw(r, "published")
		got := roundTrip(r, results.Assess(roundTrip(r, s.trial(t))))
		if a, b := rt.JSON(t, want), rt.JSON(t, got); string(a) != string(b) {
			r.Fatal(cmp.Diff(want, got))
		}
	})
}
