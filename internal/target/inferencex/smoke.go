package inferencex

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/nightbump/nightbump/internal/files/input"
	"github.com/nightbump/nightbump/internal/lists"
	"github.com/nightbump/nightbump/internal/measure"
	"github.com/nightbump/nightbump/internal/pin"
)

// maxSmokeShare is how much of a sweep's GPU hours a smoke run may take before
// it is narrowed.
const maxSmokeShare = 1.0 / 3

// Sweep returns what the full sweep of a change must measure: every key of the
// family, moved or not, on the images that this Repo pins.
func (r *Repo) Sweep(c pin.Change) (measure.Selection, error) {
	matrix, err := r.Matrix(c.SweptKeys(), Filter{})
	return matrix.Selection(), err
}

// Smoke returns the run that first tries a change's images: the repository's
// own selection for the moved keys, or, where that is too dear, the cheapest
// one that still starts each new image. The Repo must have the change applied.
func (r *Repo) Smoke(c pin.Change) (measure.Dispatch, error) {
	sweep, err := r.Sweep(c)
	if err != nil {
		return measure.Dispatch{}, err
	}
	if len(c.Moves) == 0 {
		return measure.Dispatch{}, input.Errorf("%s has no moved key to smoke-test", c.Family)
	}
	own, err := r.ownSmoke(c)
	if err != nil || own.Expected.GPUHours() <= sweep.GPUHours()*maxSmokeShare {
		return own, err
	}
	moved := command{keys: smokedKeys(c)}
	narrow, err := r.dispatch(cheapestStart(moved.among(sweep.Points)))
	if err != nil || narrow.Expected.GPUHours() >= own.Expected.GPUHours() {
		return own, err
	}
	narrow.Narrowed = true
	return narrow, nil
}

func (r *Repo) ownSmoke(c pin.Change) (measure.Dispatch, error) {
	cmd := command{keys: smokedKeys(c), mode: smokeOfBoth}
	builtIn, err := r.hasSmokeFlag()
	if err != nil {
		return measure.Dispatch{}, err
	}
	if builtIn {
		if c.Agentic {
			cmd.Scenarios = []string{agenticScenario}
		}
		return r.dispatch(cmd)
	}
	lowest, err := r.Matrix(cmd.keys, Filter{Smoke: true})
	if err != nil {
		return measure.Dispatch{}, err
	}
	cmd.Concs = lists.SortedSet(lists.FlatMap(lowest.Throughput, func(row Row) []int { return row.concs }))
	cmd.mode = throughputOnly
	return r.dispatch(cmd)
}

// hasSmokeFlag asks the generator's source where the tree holds it.
func (r *Repo) hasSmokeFlag() (bool, error) {
	if !r.layout.e2e {
		return false, nil
	}
	source, err := r.files.read(r.layout.project + "infx/matrix/generate.py")
	if absent(err) {
		return true, nil
	}
	return err == nil && bytes.Contains(source.data, []byte(smokeOfBoth)), err
}

// cheapestStart returns the cheapest command with a point on each image. A
// command runs every pairing of its keys and concurrencies, so the best point
// of one image depends on those chosen for the others. The search keeps a beam
// of the cheapest partial choices, which is exhaustive for one image.
func cheapestStart(points []measure.Point) command {
	const beamWidth = 32
	type choice struct {
		targets []target
		command command
		hours   float64
	}
	beam := []choice{{}}
	for _, onImage := range lists.GroupBy(points, func(p measure.Point) string { return p.Image }) {
		options := lists.Map(onImage, func(p measure.Point) target { return target{p.Key, p.Identity} })
		var next []choice
		for _, option := range cheapestAlone(lists.Distinct(options)) {
			for _, partial := range beam {
				targets := append(slices.Clone(partial.targets), option)
				cmd := covering(targets, points, throughputOnly)
				next = append(next, choice{targets, cmd, measure.Selection{Points: cmd.among(points)}.GPUHours()})
			}
		}
		slices.SortStableFunc(next, func(a, b choice) int { return cmp.Compare(a.hours, b.hours) })
		beam = next[:min(len(next), beamWidth)]
	}
	return beam[0].command
}

// cheapestAlone orders targets by size and then concurrency, so that a tie in
// cost goes to the lightest load, and bounds the search on an outsize config.
func cheapestAlone(targets []target) []target {
	const most = 256
	slices.SortStableFunc(targets, func(a, b target) int {
		return cmp.Or(cmp.Compare(a.GPUs(), b.GPUs()), cmp.Compare(a.Conc, b.Conc))
	})
	return targets[:min(len(targets), most)]
}
