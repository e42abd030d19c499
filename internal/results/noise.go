package results

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mathext"
)

// minFreedom is how many degrees of freedom it takes to trust an estimate over
// the floor. With fewer, Student's t is so wide that nothing could be called.
const minFreedom = 10

// Spread is the scatter of repeated measurements, pooled over points, in
// natural logarithms.
type Spread struct {
	Squares float64 // about each point's own mean
	Freedom int     // degrees of freedom: measurements less points
}

func (s Spread) plus(t Spread) Spread { return Spread{s.Squares + t.Squares, s.Freedom + t.Freedom} }

func (s Spread) sigma() float64 {
	if s.Freedom == 0 {
		return 0
	}
	return math.Sqrt(s.Squares / float64(s.Freedom))
}

// Spreads holds a Spread for each metric.
type Spreads [metricCount]Spread

// add pools the repeats of one point.
func (s *Spreads) add(repeats ...Values) {
	for m := range metricCount {
		var n, mean, squares float64
		for _, values := range repeats {
			if values[m] > 0 {
				x := math.Log(values[m])
				n++
				step := x - mean
				mean += step / n
				squares += step * (x - mean)
			}
		}
		if n > 1 {
			s[m] = s[m].plus(Spread{squares, int(n) - 1})
		}
	}
}

// of returns a metric's spread. The dashboard's history omits means, so there
// the noisier of the median and the tail stands in.
func (s *Spreads) of(m Metric) Spread {
	var median, tail Spread
	switch {
	case s[m].Freedom > 0:
		return s[m]
	case m == MeanTTFT:
		median, tail = s[MedianTTFT], s[P90TTFT]
	case m == MeanTPOT:
		median, tail = s[MedianTPOT], s[P90Interactivity]
	}
	if tail.sigma() > median.sigma() {
		return tail
	}
	return median
}

// historySpreads pools the rows that measured one recipe on one image in
// different runs. The dashboard lists a run's rows again for each later
// snapshot that carries them forward, and those count once.
func historySpreads(history []Sample) Spreads {
	type experiment struct {
		identity           identity
		image, fingerprint string
	}
	var known []*Sample
	for i := range history {
		if s := &history[i]; s.Flaw.IsZero() && s.Image != "" && s.run() != "" {
			known = append(known, s)
		}
	}
	var spreads Spreads
	for _, group := range groupBy(known, func(s *Sample) experiment { return experiment{s.Identity, s.Image, s.Fingerprint} }) {
		var repeats []Values
		for _, run := range groupBy(group, (*Sample).run) {
			// Unlike values in one run are two recipes that look alike, not repeats.
			if !slices.ContainsFunc(run, func(s *Sample) bool { return s.Values != run[0].Values }) {
				repeats = append(repeats, run[0].Values)
			}
		}
		spreads.add(repeats...)
	}
	return spreads
}

// rerunSpreads pools the points that both runs measured. A point that failed
// the gate is suspect, and would hide itself in its own noise.
func rerunSpreads(earlier *Assessment, later Assessment) Spreads {
	var spreads Spreads
	if earlier == nil || earlier.Run.ID == later.Run.ID {
		return spreads
	}
	sound := func(p PointResult) bool { return p.Verified() && len(p.Breaches) == 0 && p.NoDelta.Reason != Ambiguous }
	unused := indexBy(filter(earlier.Points, sound), func(p PointResult) pointID { return idOf(p.Point) })
	for _, p := range filter(later.Points, sound) {
		if first := unused[idOf(p.Point)]; len(first) > 0 {
			spreads.add(first[0].New, p.New)
			unused[idOf(p.Point)] = first[1:]
		}
	}
	return spreads
}

// NoiseSource says where an estimate of noise came from.
type NoiseSource string

// The sources.
const (
	FromHistory     NoiseSource = "history"
	FromReruns      NoiseSource = "smoke-and-sweep"
	FromBoth        NoiseSource = "history-and-smoke"
	FromFloor       NoiseSource = "floor"
	FromRaisedFloor NoiseSource = "raised-floor" // the few repeats that there are scatter more than the floor
)

// Noise is how much one run of one point scatters.
type Noise struct {
	Sigma   float64 // the standard deviation of the logarithm, so about a fraction
	Freedom int     // 0 when Sigma is taken as known
	Source  NoiseSource
}

func estimateNoise(history, reruns Spread, floor float64) Noise {
	const leastSigma = 1e-4 // identical repeats show only that values are rounded
	pooled := history.plus(reruns)
	measured := Noise{Sigma: max(pooled.sigma(), leastSigma), Freedom: pooled.Freedom, Source: FromBoth}
	switch {
	case pooled.Freedom < minFreedom && measured.Sigma > floor:
		return Noise{Sigma: measured.Sigma, Source: FromRaisedFloor}
	case pooled.Freedom < minFreedom:
		return Noise{Sigma: floor, Source: FromFloor}
	case reruns.Freedom == 0:
		measured.Source = FromHistory
	case history.Freedom == 0:
		measured.Source = FromReruns
	}
	return measured
}

// chance is the two-sided probability that noise alone moves the mean log
// ratio of n points as far as gain. Both sides of a ratio are noisy.
func (n Noise) chance(gain float64, points int) float64 {
	t := gain / (n.Sigma * math.Sqrt(2/float64(points)))
	if n.Freedom == 0 {
		return normalTails(t)
	}
	freedom := float64(n.Freedom)
	return mathext.RegIncBeta(freedom/2, 0.5, freedom/(freedom+t*t))
}

// reach is the gain of one point at which chance falls to the one given.
func (n Noise) reach(chance float64) float64 {
	t := math.Sqrt2 * math.Erfcinv(chance)
	if freedom := float64(n.Freedom); freedom > 0 {
		t = math.Sqrt(freedom/mathext.InvRegIncBeta(freedom/2, 0.5, chance) - freedom)
	}
	const widest = 10 // JSON has no infinity, which a chance of zero would give
	return min(t*n.Sigma*math.Sqrt2, widest)
}

func normalTails(z float64) float64 { return math.Erfc(math.Abs(z) / math.Sqrt2) }

// samplingChance is the two-sided probability that two samples of one
// accuracy differ as much as these.
func samplingChance(a, b Grade) float64 {
	if a.Value == b.Value {
		return 1
	}
	na, nb := float64(a.Samples), float64(b.Samples)
	pooled := (a.Value*na + b.Value*nb) / (na + nb)
	return normalTails((a.Value - b.Value) / math.Sqrt(pooled*(1-pooled)*(1/na+1/nb)))
}
