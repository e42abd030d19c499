package activities

import (
	"context"

	"github.com/nightbump/nightbump/internal/github"
	"github.com/nightbump/nightbump/internal/inferencex"
)

func (a *Activities) tip(ctx context.Context) (*github.Snapshot, *inferencex.Repo, error) {
	snapshot, err := a.GitHub.Tip(ctx)
	if err != nil {
		return nil, nil, err
	}
	repo, err := inferencex.Load(snapshot.Files)
	return snapshot, repo, err
}

func (a *Activities) repoAt(ctx context.Context, commit string) (*github.Snapshot, *inferencex.Repo, error) {
	snapshot, err := a.GitHub.Snapshot(ctx, commit)
	if err != nil {
		return nil, nil, err
	}
	repo, err := inferencex.Load(snapshot.Files)
	return snapshot, repo, err
}

func short(commit string) string { return commit[:min(len(commit), 12)] }
