package web

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/nightbump/nightbump/internal/lists"
	"github.com/nightbump/nightbump/internal/report/words"
	"github.com/nightbump/nightbump/internal/results"
)

// colours is how many the style sheet has for curves.
const colours = 6

// chart is throughput against interactivity, for one workload.
type chart struct {
	Title            string
	XMetric, YMetric string
	X, Y             axis
	Curves           []curve
}

// curve is one topology, on each image.
type curve struct {
	Name     string
	Colour   int
	Old, New series
}

type series []dot

type dot struct {
	Label         string
	Conc          int
	Speed, Output float64 // the values
	X, Y          float64 // their place
	Named         bool    // there is room to write its concurrency
}

// Segments join the dots. A polyline cannot take percentages.
func (s series) Segments() (pairs [][2]dot) {
	for i := 1; i < len(s); i++ {
		pairs = append(pairs, [2]dot{s[i-1], s[i]})
	}
	return pairs
}

func newChart(points []point, throughput string) (c chart, drawn bool) {
	speed := firstMeasured(points, results.MedianTPOT, results.MeanTPOT, results.P90Interactivity, results.P90FullInteractivity)
	c = chart{Title: points[0].chart, XMetric: speed, YMetric: throughput}
	var dots []*dot
	trace := func(points []point, side func(reading) float64) (s series) {
		for _, p := range points {
			d := dot{Label: p.Label, Conc: p.Conc, Speed: side(p.metrics[speed]), Output: side(p.metrics[throughput])}
			if strings.HasSuffix(speed, "_tpot") {
				d.Speed = 1 / d.Speed
			}
			if plottable(d.Speed) && plottable(d.Output) {
				s = append(s, d)
			}
		}
		slices.SortStableFunc(s, func(a, b dot) int { return cmp.Compare(a.Conc, b.Conc) })
		for i := range s {
			dots = append(dots, &s[i])
		}
		return s
	}
	for _, group := range lists.GroupBy(points, func(p point) string { return p.curve }) {
		if line := (curve{group[0].curve, len(c.Curves) % colours, trace(group, reading.old), trace(group, reading.new)}); len(line.New) > 0 {
			c.Curves = append(c.Curves, line)
		}
	}
	if len(c.Curves) == 0 {
		return c, false
	}

	speeds := lists.Map(dots, func(d *dot) float64 { return d.Speed })
	outputs := lists.Map(dots, func(d *dot) float64 { return d.Output })
	c.X, c.Y = newAxis(slices.Min(speeds), slices.Max(speeds), 0, 100), newAxis(slices.Min(outputs), slices.Max(outputs), 100, 0)
	for _, d := range dots {
		d.X, d.Y = c.X.place(d.Speed), c.Y.place(d.Output)
	}
	c.nameDots(dots)
	return c, true
}

// plottable leaves out the unknown, and what is too absurd to share an axis.
func plottable(value float64) bool { return value > 1e-6 && value < 1e12 }

// nameDots labels each new dot that has no other dot or label where its own goes, above and to the right.
func (c chart) nameDots(all []*dot) {
	var named []dot
	for _, line := range c.Curves {
		for i, d := range line.New {
			crowds := func(other dot) bool { return math.Abs(other.X-d.X) < 7 && math.Abs(other.Y-d.Y) < 5 }
			covered := func(other *dot) bool { return other.X > d.X && other.X-d.X < 3 && other.Y < d.Y && d.Y-other.Y < 7 }
			if !slices.ContainsFunc(named, crowds) && !slices.ContainsFunc(all, covered) {
				line.New[i].Named, named = true, append(named, d)
			}
		}
	}
}

type axis struct {
	Ticks      []tick
	low, high  float64 // values
	start, end float64 // their places
}

type tick struct {
	At    float64
	Label string
}

// newAxis covers the values with a little room, in round steps.
func newAxis(least, most, start, end float64) axis {
	room := max(most-least, most/4) / 20
	least, most = max(least-room, 0), most+room
	const mostSteps = 6
	power := math.Pow(10, math.Floor(math.Log10((most-least)/mostSteps)))
	step := power
	for _, factor := range []float64{1, 2, 5, 10} {
		step = factor * power
		if (most-least)/step <= mostSteps {
			break
		}
	}
	first, last := math.Floor(least/step), math.Ceil(most/step)
	a := axis{low: first * step, high: last * step, start: start, end: end}
	for n := first; n <= last; n++ {
		label := words.Number(n * step)
		if step < 0.1 {
			label = strconv.FormatFloat(n*step, 'g', 4, 64)
		}
		a.Ticks = append(a.Ticks, tick{a.place(n * step), label})
	}
	return a
}

func (a axis) place(value float64) float64 {
	return a.start + (a.end-a.start)*(value-a.low)/(a.high-a.low)
}
