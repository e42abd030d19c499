package results_test

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/nightbump/nightbump/internal/inferencex"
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
	p.Prefill = inferencex.Role{Workers: 3, TP: 8, PP: 1, PCP: 1, EP: 1}
	p.Decode = inferencex.Role{Workers: 1, TP: 8, PP: 1, PCP: 1, EP: 8}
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
	var family inferencex.Selection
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
