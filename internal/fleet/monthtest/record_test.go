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
}

type run struct {
	pr           int
	change       pin.Change
	request      bump.Request
	began, ended time.Time
	gpuHours     float64
	spoiler      *fault // nil on a good image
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

// wasted is every hour on an image that would fail the sweep as the branch then
// stood, be the run a probe or a smoke run that passed.
func (r record) wasted() float64 { return r.gpuHours(func(run run) bool { return run.spoiler != nil }) }

func (r record) wastedIn(stages ...bump.Stage) float64 {
	return r.gpuHours(func(run run) bool { return run.spoiler != nil && slices.Contains(stages, run.request.Stage) })
}

func (r record) wastedOnDrift() float64 {
	return r.gpuHours(func(run run) bool { return run.spoiler != nil && run.spoiler.drift })
}

// wastedAgain is the waste on faults that had spoilt an earlier bump of the same family.
func (r record) wastedAgain() float64 {
	return r.gpuHours(func(later run) bool {
		return later.spoiler != nil && slices.ContainsFunc(r.runs, func(earlier run) bool {
			return earlier.pr < later.pr && earlier.change.Family == later.change.Family && earlier.spoiler != nil && earlier.spoiler.name == later.spoiler.name
		})
	})
}

func (r record) goodProbes() float64 {
	return r.gpuHours(func(run run) bool { return run.spoiler == nil && run.request.Stage == bump.Probe })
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
