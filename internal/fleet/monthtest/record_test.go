package monthtest

import (
	"slices"
	"time"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/pin"
)

// record is what happened in a month.
type record struct {
	bumps    int
	firsts   map[string]exposure // of each family's first bump, before any edit
	runs     []run
	outcomes map[bump.OutcomeName]int
	behind   [][]float64 // days, of each pin at the end of each day

	falseRegressions int // good images that failed the gate even when measured again
	slowValidated    int // slow images that the gate let through
}

type run struct {
	pr           int
	change       pin.Change
	request      bump.Request
	began, ended time.Time
	gpuHours     float64
	spoiler      *fault // nil on a good image
	needless     bool   // on a good image, it is the cost of a false alarm
}

func (r record) gpuHours(counts func(run) bool) (total float64) {
	for _, run := range r.runs {
		if counts(run) {
			total += run.gpuHours
		}
	}
	return total
}

func (r record) total() float64 { return r.gpuHours(func(run) bool { return true }) }

// onBadImages is every hour on an image that should fail the sweep as the branch
// then stood, be the run a probe or a smoke run that passed.
func (r record) onBadImages() float64 {
	return r.gpuHours(func(run run) bool { return run.spoiler != nil })
}

// onFalseAlarms is the hours on good images that noise alone has cost: second
// measurements, the runs of an image that was then given up, and the probes that followed.
func (r record) onFalseAlarms() float64 {
	return r.gpuHours(func(run run) bool { return run.spoiler == nil && run.needless })
}

func (r record) wasted() float64 { return r.onBadImages() + r.onFalseAlarms() }

func (r record) onBadSweeps() float64 {
	return r.gpuHours(func(run run) bool { return run.spoiler != nil && run.request.Stage == bump.Sweep })
}

// onBadImagesAgain is the hours on faults that had spoilt an earlier bump of the same family.
func (r record) onBadImagesAgain() float64 {
	return r.gpuHours(func(later run) bool {
		return later.spoiler != nil && slices.ContainsFunc(r.runs, func(earlier run) bool {
			sameFamily := earlier.pr < later.pr && earlier.change.Family == later.change.Family
			return sameFamily && earlier.spoiler != nil && earlier.spoiler.name == later.spoiler.name
		})
	})
}

// onSafeguards is what smoke runs, retests and probes take on good images, where that is not waste.
func (r record) onSafeguards() float64 {
	return r.gpuHours(func(run run) bool { return run.spoiler == nil && !run.needless && run.request.Stage != bump.Sweep })
}

func (r record) validated() float64    { return float64(r.outcomes[bump.Validated]) }
func (r record) medianBehind() float64 { return median(r.behind[days-1]) }
func (r record) meanBehind() float64   { return mean(slices.Concat(r.behind...)) }

// met returns the share of the families' first bumps that began with drift, or else with a fault of the image.
func (r record) met(drift bool) float64 {
	count := 0
	for _, e := range r.firsts {
		for _, faults := range e.faults {
			if slices.ContainsFunc(faults, func(f *fault) bool { return f.drift == drift }) {
				count++
				break
			}
		}
	}
	return float64(count) / float64(len(r.firsts))
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func mean(values []float64) (total float64) {
	for _, value := range values {
		total += value
	}
	return total / float64(len(values))
}
