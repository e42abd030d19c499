package check

import (
	"context"

	"github.com/nightbump/nightbump/internal/engine/preflight"
	"github.com/nightbump/nightbump/internal/target/finding"
	"github.com/nightbump/nightbump/internal/target/inferencex/holds"
	"github.com/nightbump/nightbump/registry"
)

// checkHolds warns of what sign-off would reject. Blocked keys are checkPins's to report.
func (r *review) checkHolds() error {
	if len(r.moves) == 0 {
		return nil
	}
	held, err := holds.Find(r.head, r.change)
	for _, hold := range held {
		switch at := (place{hold.File, hold.Line}); hold.Kind {
		case preflight.EnginePatch:
			r.warn(at, hold.Detail, "drop the patch if the new image has the fix; if not, sign-off needs a waiver")
		case preflight.RetiredModel:
			r.warn(at, hold.Detail, "ask the maintainers before spending GPU time on it")
		case preflight.BrokenPin:
			r.warn(at, hold.Detail, "move Dynamo to a version that supports the new engine, in the same pull request")
		}
	}
	return err
}

func (r *review) checkCautions() error {
	cautions, err := r.head.Cautions(r.change)
	for _, caution := range cautions {
		r.warn(place{caution.File, caution.Line}, caution.String(), caution.Fix())
	}
	return err
}

// Preflight holds the launch files of the bumped keys to the engine's source.
// Source that cannot be read gives a warning.
func Preflight(ctx context.Context, b Bump, client *registry.Client, checker *preflight.Checker) ([]finding.Finding, error) {
	r, err := newReview(b)
	if err != nil {
		return nil, err
	}
	change := r.change
	report, err := checker.Check(ctx, r.head, change, preflight.Pairs(ctx, client, r.head, change))
	return finding.OfPreflight(report, r.head, change), err
}
