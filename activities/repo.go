package activities

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/nightbump/nightbump/internal/files/input"
	"github.com/nightbump/nightbump/internal/github"
	"github.com/nightbump/nightbump/internal/target/inferencex"
)

// cachedRepos is few, as a parsed repository takes tens of megabytes. Bumps
// that start together share their commit of the default branch.
const cachedRepos = 3

// repoCache holds the commits of the default branch that were parsed last.
type repoCache struct {
	sync.Mutex
	latest []parsed
}

type parsed struct {
	snapshot *github.Snapshot
	repo     *inferencex.Repo
}

func (a *Activities) tip(ctx context.Context) (*github.Snapshot, *inferencex.Repo, error) {
	snapshot, err := a.GitHub.Tip(ctx)
	if err != nil {
		return nil, nil, err
	}
	return a.repos.parse(snapshot)
}

// mendedTip is tip for a bump that has spent GPU hours, and so waits for someone to mend a broken main.
func (a *Activities) mendedTip(ctx context.Context) (*github.Snapshot, *inferencex.Repo, error) {
	snapshot, repo, err := a.tip(ctx)
	if fault, ok := errors.AsType[*input.Error](err); ok {
		err = errors.New("the default branch is broken: " + fault.Error()) // not wrapped, so that it is retried
	}
	return snapshot, repo, err
}

// repoAt returns a commit of the default branch.
func (a *Activities) repoAt(ctx context.Context, commit string) (*github.Snapshot, *inferencex.Repo, error) {
	snapshot, err := a.GitHub.Snapshot(ctx, commit)
	if err != nil {
		return nil, nil, err
	}
	return a.repos.parse(snapshot)
}

// branchAt returns a commit of a bump's branch, which no other bump will want.
func (a *Activities) branchAt(ctx context.Context, commit string) (*github.Snapshot, *inferencex.Repo, error) {
	snapshot, err := a.GitHub.Snapshot(ctx, commit)
	if err != nil {
		return nil, nil, err
	}
	repo, err := inferencex.Load(snapshot.Files)
	return snapshot, repo, err
}

func (c *repoCache) parse(snapshot *github.Snapshot) (*github.Snapshot, *inferencex.Repo, error) {
	c.Lock()
	defer c.Unlock()
	found := parsed{snapshot: snapshot}
	if i := slices.IndexFunc(c.latest, func(p parsed) bool { return p.snapshot.Commit == snapshot.Commit }); i >= 0 {
		found = c.latest[i]
		c.latest = slices.Delete(c.latest, i, i+1)
	} else {
		var err error
		if found.repo, err = inferencex.Load(snapshot.Files); err != nil {
			return nil, nil, err
		}
	}
	c.latest = append([]parsed{found}, c.latest[:min(len(c.latest), cachedRepos-1)]...)
	return found.snapshot, found.repo, nil
}

func short(commit string) string { return commit[:min(len(commit), 12)] }
