package report

import (
	"github.com/nightbump/nightbump/internal/inferencex"
	"github.com/nightbump/nightbump/internal/results"
)

// rehearse writes every message about a made-up bump, so that a misspelt field
// in an override stops start-up and not a bump that has spent GPU hours.
func (r *Renderer) rehearse() error {
	sample := func(conc int, throughput float64) results.Sample {
		return results.Sample{
			Identity: inferencex.Identity{Conc: conc}, Image: "engine:1", Requests: 100, Errors: 1,
			Values: results.Values{results.OutputThroughput: throughput, results.MeanTTFT: 1},
		}
	}
	scores := []results.Score{{Task: "gsm8k", Name: "em_strict", Value: 0.95, Samples: 100}}
	before := results.Rows{Samples: []results.Sample{sample(1, 100), sample(2, 100)}, Scores: scores}
	after := results.Rows{Samples: []results.Sample{sample(1, 100), sample(2, 50), sample(4, 100)}, Scores: scores}
	a := results.Compare(before, after, results.DefaultPolicy())

	b := Bump{Change: inferencex.Change{Moves: []inferencex.Move{{Key: "key", From: "engine:1", To: "engine:2"}}}}
	b.Sweep.Points = mapped(a.Points, func(p results.PointResult) inferencex.Point { return p.Point })
	b.Baseline = results.NewBaseline(b.Sweep, results.Published{Current: before.Samples})

	var first error
	try := func(_ any, err error) {
		if first == nil {
			first = err
		}
	}
	try(r.Title(b))
	try(r.Body(b))
	try(r.Comparison(a))
	for _, kind := range []CommitKind{CommitImage, CommitChangelog, CommitSync} {
		try(r.Commit(kind, b))
	}
	for _, kind := range []EventKind{Opened, Parked, Resumed, SweepRetried, Ended} {
		e := Event{Kind: kind, Stage: Smoke, RunID: 1}
		try(r.Event(e))
		try(r.Status([]Event{e}))
	}
	for _, next := range []Next{NextSweep, NextRemeasure, NextReview, NextDecision, NextStop} {
		try(r.Report(b, RunReport{Stage: Sweep, Assessment: a, Next: next, Passed: true}))
		try(r.Report(b, RunReport{Stage: Smoke, Next: next, Failures: []Failure{{Job: "job"}}}))
	}
	for _, name := range []OutcomeName{Validated, Regressed, Failed, ClosedByMaintainer, Superseded, Deferred, HandedOff} {
		try(r.Outcome(b, Outcome{Name: name}))
		try(r.Outcome(b, Outcome{Name: name, Reason: ReasonError, Final: &a, Runs: []results.Run{{ID: 1}}, Reuse: "/use 1"}))
	}
	return first
}
