package results_test

import (
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/nightbump/nightbump/internal/results"
	rt "github.com/nightbump/nightbump/internal/results/resultstest"
)

func near(a, b float64) bool { return math.Abs(a-b) < 1e-9 }

func breaches(a results.Assessment) []string {
	var found []string
	for _, p := range a.Points {
		for _, b := range p.Breaches {
			if b.Rule == results.LatencyLoss {
				found = append(found, fmt.Sprint("c", p.Conc, " ", b.Metric))
			} else {
				found = append(found, fmt.Sprint("c", p.Conc, " ", b.Rule))
			}
		}
	}
	for _, e := range a.Evals {
		for _, b := range e.Breaches {
			found = append(found, fmt.Sprint(e.Task, " ", b.Rule))
		}
	}
	return found
}

// releasedPolicy is the policy that a bump begun by the first release has stored.
func releasedPolicy(t *testing.T) results.Policy {
	t.Helper()
	const stored = `{
		"Gate": {"ThroughputLoss": 0.3, "LatencyLoss": 0.1, "RequestErrors": 0.05, "EvalLoss": 0.5, "EvalFloor": 0.5,
			"EvalFloors": {"gsm8k": 0.9, "dsv4/gsm8k": 0.91}},
		"Noise": {"ThroughputFloor": 0.02, "LatencyFloor": 0.05, "MinChange": 0.02, "FalseAlarms": 0.005}}`
	var policy results.Policy
	if err := json.Unmarshal([]byte(stored), &policy); err != nil {
		t.Fatal(err)
	}
	return policy
}

func TestAStoredPolicyGatesEveryPoint(t *testing.T) {
	const output, latency = "request_metrics.throughput.per_gpu.output_tput_tps", "request_metrics.latency."
	first := rt.Typical(rt.Family(rt.NewImage).Points[0])
	score := func(value float64) func(*sweep) {
		return func(s *sweep) { s.evals[0] = rt.Score(s.expected.Evals[0], value) }
	}
	for name, c := range map[string]spoiler{
		"throughput on the limit":   {point(0, output, first.Output*0.7), nil},
		"throughput over the limit": {point(0, output, first.Output*0.699), []string{"c1 throughput-loss"}},
		"TTFT on the limit":         {point(0, latency+"ttft.p90", first.TTFT*1.5*1.1), nil},
		"TTFT over the limit":       {point(0, latency+"ttft.p90", first.TTFT*1.5*1.101), []string{"c1 p90_ttft"}},
		"end-to-end latency":        {point(0, latency+"e2el.p90", 100), []string{"c1 p90_e2el"}},
		"interactivity falls":       {point(0, latency+"intvty.p90", 1), []string{"c1 p90_intvty"}},
		"interactivity rises":       {point(0, latency+"intvty.p90", 1000), nil},
		"normalised interactivity": {
			func(s *sweep) {
				published(0, "metrics.p90_e2e_norm_intvty", 50)(s)
				point(0, latency+"e2e_norm_intvty", rt.Row{"p90": 44})(s)
			},
			[]string{"c1 p90_e2e_norm_intvty"}},
		"full-response interactivity meets only its like": {
			func(s *sweep) {
				s.published[0] = s.published[0].With("metrics.p90_full_response_itl", 0.001).With("metrics.p90_intvty", 1000)
				s.published[1] = s.published[1].With("metrics.p90_full_response_itl", 0.001)
				point(1, latency+"full_response_intvty", rt.Row{"p90": 800})(s)
			},
			[]string{"c4 p90_full_response_intvty"}},
		"a mean, where there is a tail": {point(0, latency+"ttft.mean", 100), nil},
		"a mean, where there is none":   {point(0, latency+"ttft", rt.Row{"mean": 100}), []string{"c1 mean_ttft"}},
		"errors on the limit":           {point(0, "request_accounting.records_dropped_total", 60), nil},
		"errors over the limit":         {point(0, "request_accounting.records_dropped_total", 61), []string{"c1 request-errors"}},
		"errors with no baseline": {
			func(s *sweep) { s.published = nil; point(0, "request_accounting.records_dropped_total", 500)(s) },
			[]string{"c1 request-errors"}},
		"a score on the model's floor":    {score(0.91), nil},
		"a score under the model's floor": {score(0.905), []string{"gsm8k eval-floor"}},
		"a score of nothing":              {score(0), []string{"gsm8k eval-floor", "gsm8k eval-loss"}},
		"another task under the general floor": {
			func(s *sweep) { s.evals = append(s.evals, rt.Score(s.expected.Evals[0], 0.49).With("task", "calls")) },
			[]string{"calls eval-floor"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSweep()
			c.spoil(s)
			trial := s.trial(t)
			trial.Policy = releasedPolicy(t)
			a := results.Assess(trial)
			failing := a.Failing()
			if diff := cmp.Diff(c.want, breaches(a)); diff != "" {
				t.Errorf("breaches (-want +got):\n%s", diff)
			}
			if want := min(len(c.want), 1); a.GatePassed != (want == 0) || len(failing.Points)+len(failing.Evals) != want || !a.Complete {
				t.Errorf("GatePassed = %t, Complete = %t, Failing = %+v", a.GatePassed, a.Complete, failing)
			}
		})
	}
}

func TestOnlyTheGateDecides(t *testing.T) {
	s := newSweep()
	s.points, _ = rt.Measure(s.expected, 0.93)
	if a := s.assess(t); a.Verdict != results.Regressed || !a.GatePassed {
		t.Errorf("verdict %s, GatePassed = %t; want a regression within the gate", a.Verdict, a.GatePassed)
	}
	trial := s.trial(t)
	trial.Policy.Gate.ThroughputLoss = 0.05
	if results.Assess(trial).GatePassed {
		t.Error("a stricter gate passed")
	}
}

func TestConfirm(t *testing.T) {
	slow := func(s *sweep) { s.setSpeed(3, rt.Typical(s.expected.Points[3]).Times(0.5)) }
	s := newSweep()
	slow(s)
	first := s.assess(t)

	for name, c := range map[string]struct {
		second func(*sweep)
		want   results.Retest
	}{
		"passes":                  {func(*sweep) {}, results.Cleared},
		"another point fails":     {point(0, "request_metrics.latency.e2el.p90", 100), results.Cleared},
		"fails again":             {slow, results.Held},
		"fails in another way":    {point(3, "request_accounting.records_dropped_total", 900), results.Held},
		"is missing":              {func(s *sweep) { s.points = s.points[4:] }, results.Untested},
		"is on the old image":     {point(3, "image", rt.OldImage), results.Untested},
		"cannot be compared":      {point(3, "dataset", nil), results.Untested},
		"lacks a gated statistic": {point(3, "request_metrics.latency.e2el", nil), results.Untested},
	} {
		t.Run(name, func(t *testing.T) {
			again := newSweep()
			c.second(again)
			a := first.Confirm(again.assess(t))
			if got := a.Points[3].Retest; got != c.want || a.GatePassed != (c.want == results.Cleared) {
				t.Errorf("retest %q, GatePassed = %t; want %q", got, a.GatePassed, c.want)
			}
		})
	}
	if first.Confirm().GatePassed || first.Points[3].Retest != "" {
		t.Error("Confirm passed without a second measurement, or changed its receiver")
	}

	s = newSweep()
	s.evals[0] = rt.Score(s.expected.Evals[0], 0.8)
	if low := s.assess(t); low.Confirm(low).GatePassed || !low.Confirm(newSweep().assess(t)).GatePassed {
		t.Error("an eval's breach must hold when it recurs, and only then")
	}
}

func TestPolicyValidate(t *testing.T) {
	if err := results.DefaultPolicy().Validate(); err != nil {
		t.Fatal(err)
	}
	for key, spoil := range map[string]func(*results.Policy){
		"gate.throughput-loss":   func(p *results.Policy) { p.Gate.ThroughputLoss = 30 },
		"gate.latency-loss":      func(p *results.Policy) { p.Gate.LatencyLoss = 10 },
		"gate.request-errors":    func(p *results.Policy) { p.Gate.RequestErrors = math.NaN() },
		"gate.eval-floors.gsm8k": func(p *results.Policy) { p.Gate.EvalFloors["gsm8k"] = 90 },
		"gate.eval-floors.GSM8K": func(p *results.Policy) { p.Gate.EvalFloors["GSM8K"] = 0.9 },
		"noise.latency-floor":    func(p *results.Policy) { p.Noise.LatencyFloor = 0 },
	} {
		policy := results.DefaultPolicy()
		spoil(&policy)
		if err := policy.Validate(); err == nil || !strings.HasPrefix(err.Error(), key+": must ") {
			t.Errorf("%s: got %v", key, err)
		}
	}
}
