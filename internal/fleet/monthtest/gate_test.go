package monthtest

import (
	"fmt"
	"slices"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/engine/triage"
	"github.com/nightbump/nightbump/internal/measure"
	"github.com/nightbump/nightbump/internal/results"
	"github.com/nightbump/nightbump/internal/sandbox/bench"
)

// releasedPolicy has the first release's gate, whose only limits on speed are on single points.
func releasedPolicy() results.Policy {
	return results.Policy{
		Gate:  results.Gate{ThroughputLoss: 0.30, LatencyLoss: 0.10, RequestErrors: 0.05},
		Noise: results.DefaultPolicy().Noise,
	}
}

// sample is one run of a point on an image that has lost a share of the pin's speed.
func (w world) sample(family string, p measure.Point, loss float64, run string) results.Sample {
	noise := bench.Noise{Throughput: 1, TTFT: 1, TPOT: 1}
	if w.noisy {
		noise = bench.RealNoise(fmt.Sprint(w.seed, " ", family), p.Hash, run)
	}
	speed := 1 - loss
	return results.Sample{
		Identity: p.Identity, Runner: p.Runner, Model: p.Model, Image: p.Image, Fingerprint: p.Fingerprint,
		Dataset: bench.Dataset, Requests: 1000,
		Values: results.Values{
			results.OutputThroughput: speed * noise.Throughput,
			results.MeanTTFT:         noise.TTFT / speed,
			results.MeanTPOT:         noise.TPOT / speed,
		},
	}
}

// readBaseline gives the real matching what the dashboard holds of the family's
// pins. Until a pin moves, every bump of it meets the same runs, lucky or not.
func (c *course) readBaseline() results.Baseline {
	pinned := measure.Selection{Points: slices.Clone(c.spec.sweep.Points)}
	var published results.Published
	for i := range pinned.Points {
		p := &pinned.Points[i]
		if _, moved := bump.MoveOf(c.Change, p.Key); moved {
			p.Image = "pinned/image:v1"
		}
		for repeat := range publishedRuns {
			s := c.world.sample(c.Change.Family, *p, 0, fmt.Sprint("published ", c.pins[p.Key].day, repeat))
			s.Run = fmt.Sprint(repeat + 1)
			published.History = append(published.History, s)
		}
		published.Current = append(published.Current, published.History[len(published.History)-1])
	}
	return results.NewBaseline(pinned, published)
}

// assess puts the run that has just ended to the real gate. An eval with wrong
// answers has already failed its job, so only the points are left to judge.
func (c *course) assess() results.Assessment {
	expected := measure.Selection{Points: selectionOf(c.jobs).Points}
	if len(expected.Points) == 0 {
		return results.Assessment{Measured: true, GatePassed: true}
	}
	if c.baseline == nil {
		c.baseline = new(c.readBaseline())
	}
	exposure, upload := c.exposure(), results.Upload{Name: "bmk_all"}
	// The name leaves out what differs among the arms, so that they meet the same noise where they can.
	run := fmt.Sprint(c.Change.Moves[0].Digest, c.stage, c.today(), c.requests)
	for _, j := range slices.DeleteFunc(slices.Clone(c.jobs), job.isEval) {
		var loss float64
		if f := exposure.on(j); f != nil {
			loss = f.loss
		}
		upload.Samples = append(upload.Samples, c.world.sample(c.Change.Family, j.of.Points[0], loss, run))
	}
	return results.Assess(results.Trial{
		Expected: expected, Evidence: results.Evidence{Uploads: []results.Upload{upload}},
		Baseline: *c.baseline, Policy: c.Settings.Policy,
	})
}

// doubt is a failure of the gate that is being measured again.
type doubt struct {
	first   results.Assessment
	plans   []measure.Selection // still to run
	repeats []results.Assessment
}

func (c *course) applyGate(assessment results.Assessment) {
	if !assessment.GatePassed && c.doubt == nil {
		c.doubt = &doubt{first: assessment, plans: c.remeasure(c.spec, assessment.Failing())}
	}
	if c.doubt != nil && len(c.doubt.plans) > 0 {
		next := c.doubt.plans[0]
		c.doubt.plans = c.doubt.plans[1:]
		c.plan(bump.Remeasure, next)
		return
	}
	c.doubt = nil
	if assessment.GatePassed {
		c.proceed()
	} else {
		c.regress(assessment)
	}
}

func (c *course) regress(assessment results.Assessment) {
	if c.exposure().spoiler() == nil {
		c.noteFalseRegression()
	}
	worst, _ := bump.WorstRegression(assessment)
	if !c.bisect(worst, bump.Regressed, triage.Diagnosis{}) {
		c.blame(worst, triage.Diagnosis{})
		c.end(bump.Regressed)
	}
}

// noteFalseRegression writes off what the bump has spent on a good image that it now gives up.
func (c *course) noteFalseRegression() {
	c.misled = true
	c.falseRegressions++
	for i := range c.runs {
		r := &c.runs[i]
		if r.pr == c.pr && r.request.Stage != bump.Probe && slices.Equal(r.change.Moves, c.Change.Moves) {
			r.needless = true
		}
	}
}
