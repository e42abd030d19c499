package results_test

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/nightbump/nightbump/internal/measure"
	"github.com/nightbump/nightbump/internal/results"
	rt "github.com/nightbump/nightbump/internal/results/resultstest"
)

func (s *sweep) compare(t testing.TB) results.Assessment {
	return results.Compare(rt.Parse(t, s.published), rt.Parse(t, slices.Concat(s.points, s.evals)), results.DefaultPolicy())
}

func TestCompareJudgesAsTheAgentDoes(t *testing.T) {
	s := newSweep()
	s.points, _ = rt.Measure(s.expected, 1.2)
	s.setSpeed(3, rt.Typical(s.expected.Points[3]).Times(0.6))
	got, want := s.compare(t), s.assess(t)
	if diff := cmp.Diff([]any{want.Verdict, want.Trends, want.Worst, breaches(want)}, []any{got.Verdict, got.Trends, got.Worst, breaches(got)}); diff != "" {
		t.Errorf("(-agent +compare):\n%s", diff)
	}
	if !got.DatasetAssumed || got.Sound() {
		t.Errorf("DatasetAssumed = %t, Sound = %t", got.DatasetAssumed, got.Sound())
	}
}

func TestCompare(t *testing.T) {
	for name, c := range map[string]struct {
		spoiler
		sound bool
	}{
		"rows that are there twice": {spoiler{func(s *sweep) { s.points = slices.Concat(s.points, s.points) }, nil}, true},
		"fewer points":              {spoiler{func(s *sweep) { s.points = s.points[:2] }, nil}, true},
		"a new point":               {spoiler{point(0, "conc", 2), []string{"c2 no-baseline"}}, true},
		"another dataset":           {spoiler{published(0, "dataset_slug", "other"), []string{"c1 other-dataset"}}, true},
		"two results for a point": {spoiler{
			func(s *sweep) {
				s.points = append(s.points, s.points[0].With("request_metrics.latency.ttft.mean", 0.4))
			},
			[]string{"c1 ambiguous", "c1 ambiguous"}}, true},
		"a zero baseline": {spoiler{published(0, "metrics.output_tput_per_gpu", 0), []string{"c1 bad-baseline"}}, false},
		"NaN":             {spoiler{point(0, "request_metrics.latency.tpot.mean", "NaN"), []string{"c1 bad-value"}}, false},
		"a missing field": {spoiler{point(0, "request_metrics.latency.tpot", nil), []string{"c1 missing-field"}}, false},
		"a field that every row lacks": {spoiler{
			func(s *sweep) { s.points = []rt.Row{s.points[0].With("request_metrics.latency.tpot", nil)} }, []string{"c1 missing-field"}}, false},
		"two baselines for a point": {spoiler{
			func(s *sweep) { s.published = append(s.published, s.published[0].With("metrics.mean_ttft", 0.4)) }, []string{"c1 ambiguous"}}, true},
		"NaN errors":               {spoiler{point(0, "request_accounting.records_dropped_total", "NaN"), []string{"c1 bad-value"}}, false},
		"NaN requests":             {spoiler{point(0, "request_accounting.records_total", "NaN"), []string{"c1 bad-value"}}, false},
		"no error count":           {spoiler{point(0, "request_accounting.records_dropped_total", nil), []string{"c1 missing-field"}}, false},
		"no hardware":              {spoiler{point(0, "hw", json.RawMessage("null")), []string{"c1 missing-field"}}, false},
		"NaN for a framework":      {spoiler{point(0, "framework", "NaN"), []string{"c1 missing-field"}}, false},
		"no model prefix":          {spoiler{point(0, "infmax_model_prefix", nil), []string{"c1 missing-field"}}, false},
		"no TP":                    {spoiler{point(0, "tp", nil), []string{"c1 missing-field"}}, false},
		"NaN for EP":               {spoiler{point(0, "ep", "NaN"), []string{"c1 bad-value"}}, false},
		"NaN for DP attention":     {spoiler{point(0, "dp_attention", "NaN"), []string{"c1 missing-field"}}, false},
		"an eval with no hardware": {spoiler{eval(0, "hw", nil), []string{"gsm8k c64 missing-field"}}, false},
		"null for all latency": {spoiler{
			func(s *sweep) {
				s.points = []rt.Row{s.points[0].With("request_metrics.latency", json.RawMessage("null"))}
			}, []string{"c1 missing-field"}}, false},
		"tails but no means": {spoiler{
			func(s *sweep) {
				s.points = []rt.Row{s.points[0].With("request_metrics.latency.ttft.mean", nil).With("request_metrics.latency.tpot.mean", nil)}
			}, []string{"c1 missing-field"}}, false},
		"no concurrency": {spoiler{point(0, "conc", nil), []string{"c0 missing-field"}}, false},
		"only total throughput": {spoiler{
			func(s *sweep) {
				for i, row := range s.points {
					s.points[i] = row.With("request_metrics.latency", nil).With("request_metrics.throughput.per_gpu.output_tput_tps", nil)
				}
			}, nil}, true},
		"no throughput in common": {spoiler{
			func(s *sweep) {
				published(0, "metrics.tput_per_gpu", nil)(s)
				s.points = []rt.Row{s.points[0].With("request_metrics.latency", nil).With("request_metrics.throughput.per_gpu.output_tput_tps", nil)}
			}, []string{"c1 missing-field"}}, false},
	} {
		s := newSweep()
		c.spoil(s)
		a := s.compare(t)
		if diff := cmp.Diff(c.want, findings(a)); diff != "" || a.Sound() != c.sound {
			t.Errorf("%s: Sound = %t; findings (-want +got):\n%s", name, a.Sound(), diff)
		}
		if !a.Complete && a.Verdict != results.Unknown {
			t.Errorf("%s: unproven, yet %s", name, a.Verdict)
		}
	}
}

func TestCompareCountsFailedRequests(t *testing.T) {
	p := rt.Family(rt.NewImage).Points[0]
	p.Agentic, p.ISL, p.OSL = false, 8192, 1024
	for _, c := range []struct {
		outcome rt.Row
		errors  int
		flaw    results.Reason
	}{
		{rt.Row{"requested": 100, "completed": 100}, 0, ""},
		{rt.Row{"requested": 100, "completed": 10}, 90, ""},
		{rt.Row{"requested": 100, "completed": 10, "failed": 0}, 90, ""},
		{rt.Row{"completed": 10, "failed": 90}, 90, ""},
		{rt.Row{"requested": 100, "completed": 10, "failed": "NaN"}, 0, results.BadValue},
		{rt.Row{"requested": 100}, 0, results.MissingField},
	} {
		rows := rt.Parse(t, []rt.Row{rt.Result(p, rt.Typical(p)).With("benchmark_outcome", c.outcome)})
		a := results.Compare(results.Rows{}, rows, results.DefaultPolicy())
		if got := a.Points[0]; got.Errors != c.errors || got.Unverified.Reason != c.flaw || a.Sound() != (c.errors == 0 && c.flaw == "") {
			t.Errorf("%v: %d errors, %v, Sound = %t", c.outcome, got.Errors, got.Unverified, a.Sound())
		}
	}
}

func TestCompareLeavesTheResultsOwnRunOutOfTheBaseline(t *testing.T) {
	s := newSweep()
	october := rt.Publication{Run: 901, Date: "2026-10-01"}
	var merged, rerun []rt.Row
	for i, p := range s.expected.Points {
		merged = append(merged, october.Result(p, rt.Typical(p).Times(0.5)))
		rerun = append(rerun, merged[i].With("image", rt.OldImage))
	}
	for _, e := range s.expected.Evals {
		merged = append(merged, october.Score(e, 0.92))
	}
	points, _ := rt.Measure(s.expected, 0.5)
	artifacts := slices.Concat(points, []rt.Row{rt.Score(s.expected.Evals[0], 0.92)})
	history := slices.Concat(s.published, merged)
	for name, c := range map[string]struct {
		baseline, measured []rt.Row
		want               results.Verdict
	}{
		"by run":               {history, merged, results.Regressed},
		"by run, on one image": {slices.Concat(s.published, rerun), rerun, results.Regressed},
		"by image":             {history, artifacts, results.Regressed},
		"one set":              {history, history, results.Unchanged},
		"one run":              {merged, merged[:3], results.Unchanged},
	} {
		a := results.Compare(rt.Parse(t, c.baseline), rt.Parse(t, c.measured), results.DefaultPolicy())
		same := c.want == results.Unchanged
		if a.Verdict != c.want || a.Sound() != same || len(findings(a)) > 0 ||
			slices.ContainsFunc(a.Evals, func(e results.EvalResult) bool { return (e.Old == e.New) != same }) {
			t.Errorf("%s: %s, Sound = %t, %v, evals %+v", name, a.Verdict, a.Sound(), findings(a), a.Evals)
		}
	}
}

func TestCompareNamesWhatOnlyTheBaselineHas(t *testing.T) {
	s := newSweep()
	s.published = append(s.published, s.published[0].With("metrics.mean_ttft", 0.4))
	if a := s.compare(t); len(a.Dropped)+len(a.DroppedEvals)+len(a.LostLatency) > 0 || a.LostAccuracy {
		t.Errorf("nothing is lost, yet %v, %v, %v, %t", a.Dropped, a.DroppedEvals, a.LostLatency, a.LostAccuracy)
	}
	s.evals = s.evals[1:]
	point(1, "request_metrics.latency.e2el", nil)(s)
	if a := s.compare(t); len(a.DroppedEvals) != 1 || a.DroppedEvals[0].Conc != 64 || a.LostAccuracy ||
		!slices.Equal(a.LostLatency, []results.Metric{results.P90EndToEnd}) {
		t.Errorf("got %v, %v, %t", a.DroppedEvals, a.LostLatency, a.LostAccuracy)
	}
	if s.evals = nil; !s.compare(t).LostAccuracy {
		t.Error("the loss of all evals went unnoticed")
	}
}

func TestCompareTakesTheLatestRunAndLearnsNoiseFromTheRest(t *testing.T) {
	s := newSweep()
	for _, p := range s.old.Points {
		s.published = append(s.published, rt.Publication{Run: 99, Date: september.Date}.Result(p, rt.Typical(p).Times(1.01)))
	}
	if trend := s.compare(t).Trends[0]; !near(trend.Change, 0) || trend.Points != 12 || trend.Noise.Source != results.FromHistory {
		t.Errorf("trend %+v", trend)
	}
}

func TestDisaggregatedOutputCountsPerDecodeGPU(t *testing.T) {
	p := rt.Family(rt.NewImage).Points[0]
	p.Multinode, p.Disagg, p.Framework = true, true, "sglang-disagg"
	p.Prefill = measure.Role{Workers: 3, TP: 8, PP: 1, PCP: 1, EP: 1}
	p.Decode = measure.Role{Workers: 1, TP: 8, PP: 1, PCP: 1, EP: 8}
	speed := rt.Speed{Total: 900, Output: 100, TTFT: 1, TPOT: 1}
	for name, row := range map[string]rt.Row{
		"an artifact":     rt.Result(p, speed).With("request_metrics.throughput.per_gpu.output_tput_tps", 25),
		"a dashboard row": september.Result(p, speed),
		"a dashboard row that divides by all GPUs": september.Result(p, speed).
			With("metrics.output_tput_per_gpu", 25).With("metrics.output_tput_tps", 800),
	} {
		if got := rt.Parse(t, []rt.Row{row}).Samples[0].Values[results.OutputThroughput]; got != 100 {
			t.Errorf("%s: %g, want 100", name, got)
		}
	}
}

func BenchmarkCompare(b *testing.B) {
	var family measure.Selection
	for conc := range 1000 {
		p := rt.Family(rt.OldImage).Points[0]
		p.Conc = conc + 1
		family.Points = append(family.Points, p)
	}
	rows := rt.Parse(b, september.Publish(family))
	for b.Loop() {
		results.Compare(rows, rows, results.DefaultPolicy())
	}
}
