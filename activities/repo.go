package activities

import (
	"context"
	"errors"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/singleflight"

	"github.com/nightbump/nightbump/internal/files/input"
	"github.com/nightbump/nightbump/internal/github"
	"github.com/nightbump/nightbump/internal/target"
)

// cachedRepos is few, as a parsed repository takes tens of megabytes. Bumps
// that start together share their commit of the default branch.
const cachedRepos = 3

// repoCache holds the commits of the default branch that were parsed last.
type repoCache struct {
	create  sync.Once
	commits *lru.Cache[string, parsed]
	parsing singleflight.Group
}

type parsed struct {
	snapshot *github.Snapshot
	repo     target.Repo
}

func (a *Activities) tip(ctx context.Context) (*github.Snapshot, target.Repo, error) {
	snapshot, err := a.GitHub.Tip(ctx)
	if err != nil {
		return nil, nil, err
	}
	return a.parse(snapshot)
}

// tipOnceFixed is tip for a bump that has spent GPU hours, and so retries until someone fixes a broken main.
func (a *Activities) tipOnceFixed(ctx context.Context) (*github.Snapshot, target.Repo, error) {
	snapshot, repo, err := a.tip(ctx)
	if fault, ok := errors.AsType[*input.Error](err); ok {
		err = errors.New("the default branch is broken: " + fault.Error()) // not wrapped, so that it is retried
	}
	return snapshot, repo, err
}

// repoAt returns a commit of the default branch.
func (a *Activities) repoAt(ctx context.Context, commit string) (*github.Snapshot, target.Repo, error) {
	snapshot, err := a.GitHub.Snapshot(ctx, commit)
	if err != nil {
		return nil, nil, err
	}
	return a.parse(snapshot)
}

// branchAt returns a commit of a bump's branch, which no other bump will want.
func (a *Activities) branchAt(ctx context.Context, commit string) (*github.Snapshot, target.Repo, error) {
	snapshot, err := a.GitHub.Snapshot(ctx, commit)
	if err != nil {
		return nil, nil, err
	}
	repo, err := a.Target.Load(snapshot.Files)
	return snapshot, repo, err
}

func (a *Activities) parse(snapshot *github.Snapshot) (*github.Snapshot, target.Repo, error) {
	cache := &a.repos
	cache.create.Do(func() { cache.commits, _ = lru.New[string, parsed](cachedRepos) }) // fails only on a bad size
	found, err, _ := cache.parsing.Do(snapshot.Commit, func() (any, error) {
		if known, cached := cache.commits.Get(snapshot.Commit); cached {
			return known, nil
		}
		repo, err := a.Target.Load(snapshot.Files)
		if err == nil {
			cache.commits.Add(snapshot.Commit, parsed{snapshot, repo})
		}
		return parsed{snapshot, repo}, err
	})
	return found.(parsed).snapshot, found.(parsed).repo, err
}

func short(commit string) string { return commit[:min(len(commit), 12)] }
