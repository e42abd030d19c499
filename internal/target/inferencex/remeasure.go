package inferencex

import (
	"slices"

	"github.com/nightbump/nightbump/internal/files/input"
	"github.com/nightbump/nightbump/internal/lists"
	"github.com/nightbump/nightbump/internal/measure"
)

// Remeasure returns the narrowest runs that measure some points and evals again:
// one where a single command can yield them all.
//
// Outside inferencex-e2e/ the smoke workflow never starts the evals of a single
// node at a fixed length. Those are left out, so there may be no run at all.
func (r *Repo) Remeasure(points []measure.Point, evals []measure.Eval) ([]measure.Dispatch, error) {
	if !r.layout.e2e {
		evals = slices.DeleteFunc(slices.Clone(evals), func(e measure.Eval) bool { return !e.Multinode && !e.Agentic })
	}
	wanted := measure.Selection{Points: points, Evals: evals}
	matrix, err := r.Matrix(commandFor(wanted, nil, throughputOnly).keys, Filter{})
	if err != nil {
		return nil, err
	}
	all := matrix.Selection().Points

	var runs []measure.Dispatch
	for _, part := range []struct {
		measure.Selection
		mode mode
	}{{measure.Selection{Points: points}, throughputOnly}, {measure.Selection{Evals: evals}, evalsOnly}} {
		found, err := r.runsHolding(part.Selection, all, part.mode)
		if err != nil {
			return nil, err
		}
		runs = append(runs, found...)
	}
	if len(runs) < 2 {
		return runs, nil
	}
	if builtIn, err := r.hasSmokeFlag(); !builtIn {
		return runs, err
	}
	// --smoke is the one flag that yields both kinds of job.
	joint, err := r.dispatch(commandFor(wanted, all, smokeOfBoth))
	var hours float64
	for _, run := range runs {
		hours += run.Expected.GPUHours()
	}
	if err == nil && includes(joint.Expected, wanted) && joint.Expected.GPUHours() <= hours {
		return []measure.Dispatch{joint}, nil
	}
	return runs, err
}

// runsHolding halves the selection until each command yields its part. Evals
// need that: the generator picks among whatever concurrencies it is left with.
func (r *Repo) runsHolding(wanted measure.Selection, all []measure.Point, m mode) ([]measure.Dispatch, error) {
	if len(wanted.Points)+len(wanted.Evals) == 0 {
		return nil, nil
	}
	cmd := commandFor(wanted, all, m)
	run, err := r.dispatch(cmd)
	if err != nil {
		return nil, err
	}
	if includes(run.Expected, wanted) {
		return []measure.Dispatch{run}, nil
	}
	if len(wanted.Evals) < 2 {
		return nil, input.Errorf("the config of %s no longer yields what has to be measured again", cmd.keys[0])
	}
	half := len(wanted.Evals) / 2
	first, err := r.runsHolding(measure.Selection{Evals: wanted.Evals[:half]}, all, m)
	if err != nil {
		return nil, err
	}
	rest := slices.DeleteFunc(slices.Clone(wanted.Evals[half:]), func(e measure.Eval) bool {
		return slices.ContainsFunc(first, func(run measure.Dispatch) bool { return slices.ContainsFunc(run.Expected.Evals, e.Same) })
	})
	second, err := r.runsHolding(measure.Selection{Evals: rest}, all, m)
	return append(first, second...), err
}

// commandFor returns the tightest command that admits the selection, of all points.
func commandFor(s measure.Selection, all []measure.Point, m mode) command {
	targets := slices.Concat(
		lists.Map(s.Points, func(p measure.Point) target { return target{p.Key, p.Identity} }),
		lists.Map(s.Evals, func(e measure.Eval) target { return target{e.Key, e.Identity} }))
	return covering(targets, all, m)
}

func includes(s, other measure.Selection) bool {
	hash := func(p measure.Point) string { return p.Hash }
	lacks := func(e measure.Eval) bool { return !slices.ContainsFunc(s.Evals, e.Same) }
	return containsAll(lists.Map(s.Points, hash), lists.Map(other.Points, hash)) &&
		!slices.ContainsFunc(other.Evals, lacks)
}
