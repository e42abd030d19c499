package activities

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/inferencex"
	"github.com/nightbump/nightbump/internal/input"
	"github.com/nightbump/nightbump/internal/report"
	"github.com/nightbump/nightbump/internal/results"
	"github.com/nightbump/nightbump/registry"
)

// Prepare works out, from the default branch as it is now, all that a bump
// will edit and measure. It writes nothing.
func (a *Activities) Prepare(ctx context.Context, proposal bump.Proposal) (bump.Prepared, error) {
	prepared, err := a.prepare(ctx, proposal)
	if cause, ok := errors.AsType[*input.Error](err); ok {
		a.Log.Info("passed over a family", "family", proposal.Change.Family, "reason", cause)
		return bump.Prepared{Skip: cause.Error()}, nil
	}
	if err == nil {
		for _, pair := range prepared.Spec.Images {
			a.Log.Info("starting a bump", "family", proposal.Change.Family, "from", pair.From, "to", pair.To)
		}
	}
	return prepared, err
}

func (a *Activities) prepare(ctx context.Context, proposal bump.Proposal) (prepared bump.Prepared, err error) {
	spec, change := &prepared.Spec, proposal.Change
	spec.Change, spec.Branch = change, bump.Branch(proposal.BranchPrefix, change)
	if spec.EarlierPR, err = a.precedent(ctx, proposal, spec.Branch); err != nil {
		return prepared, err
	}
	tip, repo, err := a.tip(ctx)
	if err != nil {
		return prepared, err
	}
	keys, _ := bump.LiveKeys(repo, a.Config.Keys) // discovery warns of the others
	selected, err := repo.Select(keys)
	if err != nil {
		return prepared, err
	}
	files, edited, err := bump.Apply(repo, change)
	if err != nil {
		return prepared, err
	}
	spec.Base, spec.Files = tip.Commit, slices.Sorted(maps.Keys(files))
	if spec.Contract, err = repo.Contract(); err != nil {
		return prepared, err
	}
	if prepared.Published, err = repo.Sweep(change); err != nil {
		return prepared, err
	}
	if spec.Sweep, err = edited.Sweep(change); err != nil {
		return prepared, err
	}
	if spec.Smoke, err = edited.Smoke(change); err != nil {
		return prepared, err
	}
	spec.Images, err = a.imagePairs(ctx, change, selected)
	return prepared, err
}

// precedent asks GitHub, which outlives the state directory, whether the family
// has a pull request of ours open, or this candidate has had one. It returns
// the last that was merely superseded or deferred.
func (a *Activities) precedent(ctx context.Context, proposal bump.Proposal, branch string) (int, error) {
	open, err := a.GitHub.OpenPulls(ctx)
	if err != nil {
		return 0, err
	}
	for _, pull := range open {
		if pull.Author == a.GitHub.Login && bump.IsBranchOf(pull.Branch, proposal.BranchPrefix, proposal.Change.Family) {
			return 0, input.Errorf("%s is open for it", pull.URL)
		}
	}
	earlier, err := a.GitHub.PullsFrom(ctx, branch)
	if err != nil || len(earlier) == 0 {
		return 0, err
	}
	last := earlier[0]
	comments, err := a.GitHub.Comments(ctx, last.Number)
	if err != nil {
		return 0, err
	}
	_, superseded := a.find(comments, bump.OutcomeMarker(report.Superseded))
	_, deferred := a.find(comments, bump.OutcomeMarker(report.Deferred))
	if !superseded && !deferred || last.Open {
		return 0, input.Errorf("%s has proposed this candidate already", last.URL)
	}
	return last.Number, nil
}

// imagePairs reads what the registry says of each old and new image.
func (a *Activities) imagePairs(ctx context.Context, change inferencex.Change, selected []inferencex.Pin) ([]report.ImagePair, error) {
	var pairs []report.ImagePair
	for _, move := range change.Moves {
		i := slices.IndexFunc(selected, func(pin inferencex.Pin) bool { return pin.Key == move.Key })
		if i < 0 {
			return nil, input.Errorf("%s is no longer among the configured keys", move.Key)
		}
		if slices.ContainsFunc(pairs, func(p report.ImagePair) bool { return p.From == move.From && p.To == move.To }) {
			continue
		}
		if fault, err := a.CheckImages(ctx, []inferencex.Move{move}); err != nil {
			return nil, err
		} else if fault.Reason != "" {
			return nil, input.Errorf("%s is no longer the image that was resolved", move.To)
		}
		pair, arch := report.ImagePair{From: move.From, To: move.To}, selected[i].Arch
		var err error
		if pair.New, err = a.Registry.Inspect(ctx, move.To, arch); err != nil {
			return nil, fmt.Errorf("reading %s: %w", move.To, err)
		}
		pair.Old, err = a.Registry.Inspect(ctx, move.From, arch)
		if pair.OldGone = errors.Is(err, registry.ErrNotFound); err != nil && !pair.OldGone {
			// The old image only adds to the description, which then calls its stack unknown.
			a.Log.Warn("could not read the old image", "image", move.From, "error", err)
		}
		pairs = append(pairs, pair)
	}
	return pairs, nil
}

// CheckImages holds a bump to the digests that it resolved. A tag that has
// moved matters only where the pin is written without its digest.
func (a *Activities) CheckImages(ctx context.Context, moves []inferencex.Move) (bump.ImageFault, error) {
	checked := map[string]bool{}
	for _, move := range moves {
		if checked[move.To] {
			continue
		}
		checked[move.To] = true
		ref, err := registry.ParseRef(move.To)
		if err != nil {
			return bump.ImageFault{}, input.Errorf("%v", err)
		}
		switch digest, err := a.Registry.Digest(ctx, move.To); {
		case errors.Is(err, registry.ErrNotFound):
			return bump.ImageFault{Reason: report.ReasonImageGone, Image: move.To}, nil
		case err != nil:
			return bump.ImageFault{}, err
		case digest != move.Digest && ref.Digest() == "":
			return bump.ImageFault{Reason: report.ReasonImageMoved, Image: move.To}, nil
		}
	}
	return bump.ImageFault{}, nil
}

// ReadBaseline fetches what the dashboard publishes for the old images.
func (a *Activities) ReadBaseline(ctx context.Context, published inferencex.Selection) (results.Baseline, error) {
	return a.Dashboard.Baseline(ctx, published)
}

// PlanRemeasure returns the narrowest runs that measure again what failed the gate.
func (a *Activities) PlanRemeasure(ctx context.Context, recheck bump.Recheck) ([]inferencex.Dispatch, error) {
	_, repo, err := a.repoAt(ctx, recheck.Commit)
	if err != nil {
		return nil, err
	}
	return repo.Remeasure(recheck.Failing.Points, recheck.Failing.Evals)
}
