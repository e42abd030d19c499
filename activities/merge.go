package activities

import (
	"context"
	"errors"
	"io/fs"
	"net/http"
	"slices"
	"unicode/utf8"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/github"
	"github.com/nightbump/nightbump/internal/github/resource"
	"github.com/nightbump/nightbump/internal/pin"
	"github.com/nightbump/nightbump/internal/target/inferencex"
)

// CommitMerge writes a commit that holds the default branch as it is now, the
// branch's edits and the changelog entry. InferenceX compares the changelog
// with that branch's tip, so this is a merge when the tip has moved.
func (a *Activities) CommitMerge(ctx context.Context, edit bump.CommitInput) (merge bump.MergeResult, err error) {
	tip, repo, err := a.mendedTip(ctx)
	if err != nil {
		return merge, err
	}
	was, skips := edit.Head, edit.Kind == bump.CommitUpkeep
	commit := github.NewCommit{Over: tip, Parents: []string{was.SHA}, Files: map[string][]byte{}}
	switch {
	case tip.Commit != was.Synced:
		commit.Parents = append(commit.Parents, tip.Commit)
	case was.HasChangelogEntry && (skips || !was.SkipsSweep):
		return bump.MergeResult{Head: was}, nil
	}
	if merge.Main, err = a.compareMain(ctx, was.Synced, repo, edit.Spec.Change); err != nil || merge.Main.Superseded != "" {
		return merge, err
	}
	if edit.Spec.Change, err = bump.Renew(repo, edit.Spec.Change); err != nil {
		return merge, err
	}
	if merge.Conflict, err = a.carryEdits(ctx, edit, repo, &commit); err != nil || merge.Conflict != "" {
		return merge, err
	}
	if !was.HasChangelogEntry && !skips {
		edit.Kind = bump.CommitChangelog
	}
	edit.Head.HasChangelogEntry = true
	merge.Head = bump.Head{Synced: tip.Commit, HasChangelogEntry: true, SkipsSweep: skips}
	merge.Head.SHA, err = a.commit(ctx, edit, commit, repo)
	return merge, err
}

func (a *Activities) compareMain(ctx context.Context, synced string, now *inferencex.Repo, change pin.Change) (bump.MainChange, error) {
	_, before, err := a.repoAt(ctx, synced)
	if err != nil || before == now {
		return bump.MainChange{}, err
	}
	return bump.CompareMain(before, now, change)
}

// carryEdits puts into a commit over the tip all that the branch has changed,
// and returns a file for which that cannot be done.
func (a *Activities) carryEdits(ctx context.Context, edit bump.CommitInput, tip *inferencex.Repo, commit *github.NewCommit) (conflict string, err error) {
	base, err := a.GitHub.Snapshot(ctx, edit.Head.Synced)
	if err != nil {
		return "", err
	}
	if commit.From, err = a.GitHub.Snapshot(ctx, edit.Head.SHA); err != nil {
		return "", err
	}
	onMain, changelog := commit.Over.Differences(base), tip.ChangelogPath()
	for _, path := range commit.From.Differences(base) {
		merge := bump.MergeLines
		switch {
		case path == changelog && !edit.Foreign:
			continue
		case path == changelog:
			merge = bump.CarryEntry // a person may have reworded it
		case !slices.Contains(onMain, path):
			commit.Take = append(commit.Take, path)
			continue
		}
		var sides [3][]byte
		for i, side := range []*github.Snapshot{base, commit.From, commit.Over} {
			if sides[i], err = fs.ReadFile(side.Files, path); errors.Is(err, fs.ErrNotExist) {
				return path, nil
			} else if err != nil {
				return "", err
			}
		}
		merged, clean := merge(sides[0], sides[1], sides[2])
		if !clean || !utf8.Valid(merged) {
			return path, nil
		}
		commit.Files[path] = merged
	}
	if commit.Files[changelog] == nil {
		commit.Files[changelog], err = tip.AppendEntry(edit.Spec.Change, edit.Pull.URL)
	}
	return "", err
}

// ReadStanding finds whether a pull request that has been swept needs a push, and may have one.
func (a *Activities) ReadStanding(ctx context.Context, upkeep bump.ReadStandingInput) (standing bump.ReadStandingResult, err error) {
	tip, repo, err := a.mendedTip(ctx)
	if err != nil {
		return standing, err
	}
	if standing.MainChange, err = a.compareMain(ctx, upkeep.Head.Synced, repo, upkeep.Spec.Change); err != nil {
		return standing, err
	}
	base, err := a.GitHub.Snapshot(ctx, upkeep.Head.Synced)
	if err != nil {
		return standing, err
	}
	standing.Behind = slices.Contains(tip.Differences(base), repo.ChangelogPath())
	if standing.MainChange == (bump.MainChange{}) && !standing.Behind && !upkeep.Wanted {
		return standing, nil
	}
	if standing.SignedOffBy, err = a.signedOffBy(ctx, upkeep); err != nil {
		return standing, err
	}
	standing.Sweeping, err = a.sweeping(ctx, upkeep)
	return standing, err
}

func (a *Activities) signedOffBy(ctx context.Context, upkeep bump.ReadStandingInput) (string, error) {
	approvers, err := a.GitHub.Approvers(ctx, upkeep.PR)
	if err != nil {
		return "", err
	}
	if len(approvers) > 0 {
		return approvers[0], nil
	}
	comments, err := a.GitHub.Comments(ctx, upkeep.PR)
	reuser := ""
	if upkeep.PostsReuse {
		reuser = a.GitHub.Login
	}
	return bump.SignedOffBy(comments, reuser), err
}

// sweeping looks for a sweep that people have started or run again.
func (a *Activities) sweeping(ctx context.Context, upkeep bump.ReadStandingInput) (bool, error) {
	for _, id := range upkeep.Sweeps {
		if run, err := a.GitHub.Run(ctx, id); github.Status(err) != http.StatusNotFound && (err != nil || !run.Ended) {
			return true, err
		}
	}
	own := bump.Ownership{Branch: upkeep.Spec.Branch}
	runs, err := a.GitHub.RunsSince(ctx, upkeep.Spec.Contract.SweepWorkflow, upkeep.Since.Add(-clockSkew), func(run resource.Run) bool {
		noOp := upkeep.Head.SkipsSweep && run.Head == upkeep.Head.SHA
		return own.Triggered(run) && !run.Ended && !noOp && !slices.Contains(upkeep.Sweeps, run.ID)
	})
	for _, run := range runs {
		if jobs, err := a.GitHub.Jobs(ctx, run.ID); err != nil || bump.MaySweep(jobs) {
			return true, err
		}
	}
	return false, err
}
