package activities

import (
	"context"

	"github.com/nightbump/nightbump/internal/bump"
)

// Observe reads a bump's pull request, and what else it is watching.
func (a *Activities) Observe(ctx context.Context, target bump.ObserveInput) (seen bump.Observation, err error) {
	if seen.Pull, err = a.GitHub.Pull(ctx, target.PR); err != nil || !seen.Pull.Open {
		return seen, err
	}
	if target.Main {
		if seen.Main, err = a.GitHub.Head(ctx, a.GitHub.DefaultBranch); err != nil {
			return seen, err
		}
	}
	if target.RunID != 0 {
		seen.Run, err = a.GitHub.Run(ctx, target.RunID)
	}
	return seen, err
}
