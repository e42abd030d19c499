package activities

import (
	"context"
	"errors"
	"fmt"

	"github.com/nightbump/nightbump/internal/bump"
)

// Observe reads a bump's pull request, and what else it is watching.
func (a *Activities) Observe(ctx context.Context, watched bump.ObserveInput) (seen bump.Observation, err error) {
	if seen.Pull, err = a.GitHub.Pull(ctx, watched.PR); err != nil || !seen.Pull.Open {
		return seen, err
	}
	if seen.Pull.Base != a.GitHub.Identity().DefaultBranch {
		// When the default branch is renamed, GitHub moves its pull requests along.
		now, err := a.GitHub.ReadIdentity(ctx)
		if err != nil {
			return seen, err
		}
		seen.BaseChanged = seen.Pull.Base != now.DefaultBranch
	}
	if watched.Main {
		if seen.Main, err = a.mainTip(ctx); err != nil {
			return seen, err
		}
	}
	if watched.Checks {
		if seen.Checks, err = a.tallyChecks(ctx, seen.Pull.Head); err != nil {
			return seen, err
		}
	}
	if watched.RunID != 0 {
		seen.Run, err = a.GitHub.Run(ctx, watched.RunID)
	}
	return seen, err
}

// mainTip returns the commit of the default branch, which cannot be missing, only renamed.
func (a *Activities) mainTip(ctx context.Context) (string, error) {
	branch := a.GitHub.Identity().DefaultBranch
	tip, err := a.GitHub.Head(ctx, branch)
	if err != nil || tip != "" {
		return tip, err
	}
	_, err = a.GitHub.ReadIdentity(ctx) // for the next try
	return "", errors.Join(fmt.Errorf("GitHub does not show the default branch %s", branch), err)
}
