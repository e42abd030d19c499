package web

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/nightbump/nightbump/internal/lists"
	"github.com/nightbump/nightbump/internal/results"
	"github.com/nightbump/nightbump/internal/web/api"
)

// plots are a run's results, laid out. Positions are percentages of a plot's
// box, so that it stretches with the page while its text keeps its size.
type plots struct {
	Charts   []chart
	Strips   []strip
	Columns  []column
	Points   []point
	Faulty   [][]point // by what is wrong with them
	Measured bool      // some point has a value
	Breached bool      // a point or an eval fails the gate
}

// column is a metric of the table.
type column struct{ Metric, Unit string }

// point is one measurement, with what the plots need of it.
type point struct {
	Label    string
	Conc     int
	Unmoved  bool
	Cause    *results.Cause
	Rules    []results.Rule // that it breaks
	MedianOf int            // how many points it stands for, where their median breaks a rule
	Readings []reading      // by Columns

	chart, curve string
	metrics      map[string]reading
}

// reading has zero for a value that is unknown.
type reading struct {
	Old, New float64
	Change   float64 // in percent
	Signal   string
}

func newPlots(r api.Results) *plots {
	p := &plots{Points: pointsOf(r)}
	throughput := firstMeasured(p.Points, results.OutputThroughput, results.TotalThroughput)
	if len(r.Trends) > 0 && strings.HasSuffix(r.Trends[0].Metric, results.TotalThroughput.String()) {
		throughput = r.Trends[0].Metric
	}
	p.Columns = []column{{throughput, "tok/s/GPU"}, {results.MeanTTFT.String(), "ms"}, {results.MeanTPOT.String(), "ms"}}

	for i := range p.Points {
		point := &p.Points[i]
		for _, column := range p.Columns {
			value := point.metrics[column.Metric]
			if column.Unit == "ms" {
				value.Old, value.New = value.Old*1000, value.New*1000
			}
			point.Readings = append(point.Readings, value)
		}
	}
	faulty := lists.Filter(p.Points, func(p point) bool { return len(p.Rules) > 0 || p.Cause != nil })
	p.Faulty = lists.GroupBy(faulty, func(p point) string { return fmt.Sprint(p.Rules, p.MedianOf, p.Cause, p.Unmoved) })
	p.Measured = slices.ContainsFunc(p.Points, func(p point) bool { return len(p.metrics) > 0 })
	p.Breached = slices.ContainsFunc(p.Points, func(p point) bool { return len(p.Rules) > 0 })
	for _, eval := range r.Evals {
		p.Breached = p.Breached || len(eval.Breaches) > 0
	}
	p.Breached = p.Breached && !r.GatePassed // a second measurement may have cleared it
	for _, points := range lists.GroupBy(p.Points, func(p point) string { return p.chart }) {
		if c, drawn := newChart(points, throughput); drawn {
			p.Charts = append(p.Charts, c)
		}
	}
	for i, trend := range r.Trends {
		s := newStrip(p.Points, r.Bands[i])
		s.Noise, s.NoiseSource = trend.NoisePercent, string(trend.NoiseSource)
		p.Strips = append(p.Strips, s)
	}
	return p
}

func pointsOf(r api.Results) (points []point) {
	for _, source := range r.Points {
		p := point{Label: source.Label, Conc: source.Conc, Unmoved: source.Unmoved, Cause: source.Cause, metrics: map[string]reading{}}
		for _, breach := range source.Breaches {
			if breach.MedianOf > 1 {
				p.MedianOf = breach.MedianOf
			}
			if !slices.Contains(p.Rules, breach.Rule) {
				p.Rules = append(p.Rules, breach.Rule)
			}
		}
		for name, m := range source.Metrics {
			value := reading{New: m.Value, Signal: string(m.Signal)}
			if m.Baseline != nil && m.DeltaPercent != nil {
				value.Old, value.Change = *m.Baseline, *m.DeltaPercent
			}
			p.metrics[name] = value
		}
		workload := "AgentX"
		if source.ISL > 0 {
			workload = strconv.Itoa(source.ISL) + "/" + strconv.Itoa(source.OSL)
		}
		p.chart = strings.Join([]string{source.Model, source.Precision, source.Hardware, source.Framework, workload}, " · ")
		// A label is what the chart's points share, the concurrency, then what sets the curve apart.
		_, apart, _ := strings.Cut(" "+source.Label+" ", " c"+strconv.Itoa(source.Conc)+" ")
		p.curve = strings.TrimSpace(apart)
		if !strings.HasPrefix(p.curve, source.Topology) {
			p.curve = strings.TrimSpace(source.Topology + " " + p.curve)
		}
		points = append(points, p)
	}
	return points
}

// firstMeasured prefers a metric that both images have.
func firstMeasured(points []point, metrics ...results.Metric) string {
	for _, side := range []func(reading) float64{reading.old, reading.new} {
		for _, m := range metrics {
			if slices.ContainsFunc(points, func(p point) bool { return side(p.metrics[m.String()]) > 0 }) {
				return m.String()
			}
		}
	}
	return metrics[0].String()
}

func (r reading) old() float64 { return r.Old }
func (r reading) new() float64 { return r.New }

// strip is one metric's changes, against the band that noise alone would fill.
type strip struct {
	Metric            string
	HigherIsBetter    bool
	Noise             float64
	NoiseSource       string
	Band              api.Band
	BandAt, BandWidth float64
	Marks             []mark
}

type mark struct {
	Label string
	reading
	At float64
}

func newStrip(points []point, band api.Band) strip {
	s := strip{Metric: band.Metric, Band: band, HigherIsBetter: strings.HasSuffix(band.Metric, results.TotalThroughput.String())}
	// A band can be far wider than any change, so it is cut at the strip's ends and does not set the scale.
	const mostReachForBand = 25 // percent
	reach := min(max(-band.Low, band.High), mostReachForBand)
	for _, p := range points {
		if value := p.metrics[band.Metric]; value.Old > 0 && !p.Unmoved {
			s.Marks = append(s.Marks, mark{Label: p.Label, reading: value})
			reach = max(reach, math.Abs(value.Change))
		}
	}
	at := func(change float64) float64 { return min(max(50+45*change/cmp.Or(reach, 1), 0), 100) }
	s.BandAt, s.BandWidth = at(band.Low), at(band.High)-at(band.Low)
	for i, m := range s.Marks {
		s.Marks[i].At = at(m.Change)
	}
	return s
}
