package activities

import (
	"context"
	"errors"
	"slices"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/check"
	"github.com/nightbump/nightbump/internal/github"
	"github.com/nightbump/nightbump/internal/input"
	"github.com/nightbump/nightbump/internal/report"
)

// CommitImage writes the commit that moves the pins. No branch holds it yet,
// so the workflow knows it for its own before anyone can see it.
func (a *Activities) CommitImage(ctx context.Context, edit bump.Edit) (bump.Commit, error) {
	base, repo, err := a.repoAt(ctx, edit.Spec.Base)
	if err != nil {
		return bump.Commit{}, err
	}
	files, err := repo.Apply(edit.Spec.Change)
	if err != nil {
		return bump.Commit{}, err
	}
	return a.commit(ctx, edit, report.CommitImage, github.NewCommit{Over: base, Files: files, Parents: []string{base.Commit}})
}

// CommitChangelog writes the commit to sweep: the default branch as it is now,
// with the edits and the changelog entry. InferenceX compares the changelog
// with that branch's tip, so this is a merge when the tip has moved.
func (a *Activities) CommitChangelog(ctx context.Context, edit bump.Edit) (bump.Commit, error) {
	tip, repo, err := a.tip(ctx)
	if fault, ok := errors.AsType[*input.Error](err); ok {
		// Not wrapped, so that it is retried: someone will mend main, and the smoke run is paid for.
		return bump.Commit{}, errors.New("the default branch is broken: " + fault.Error())
	} else if err != nil {
		return bump.Commit{}, err
	}
	parents, kind := []string{edit.Head}, report.CommitChangelog
	switch {
	case tip.Commit != edit.Synced:
		parents = append(parents, tip.Commit)
	case edit.Logged:
		return bump.Commit{SHA: edit.Head, Synced: edit.Synced}, nil
	}
	if edit.Logged {
		kind = report.CommitSync
	}
	change := edit.Spec.Change
	files, edited, err := bump.Apply(repo, change)
	if cause, ok := errors.AsType[*input.Error](err); ok {
		return bump.Commit{Superseded: cause.Error()}, nil
	} else if err != nil {
		return bump.Commit{}, err
	}
	if sweep, err := edited.Sweep(change); err != nil {
		return bump.Commit{}, err
	} else if !bump.SameWork(sweep, edit.Spec.Sweep) {
		return bump.Commit{Superseded: "the benchmark points of " + change.Family + " have changed"}, nil
	}
	if files[repo.ChangelogPath()], err = repo.AppendEntry(change, edit.Pull.URL); err != nil {
		return bump.Commit{}, err
	}
	return a.commit(ctx, edit, kind, github.NewCommit{Over: tip, Files: files, Parents: parents})
}

func (a *Activities) commit(ctx context.Context, edit bump.Edit, kind report.CommitKind, commit github.NewCommit) (bump.Commit, error) {
	message, err := a.Renderer.Commit(kind, edit.Spec.Bump)
	if err != nil {
		return bump.Commit{}, err
	}
	commit.Message, commit.Author, commit.Date = bump.Signed(message, edit.Spec.Change), a.Config.Bot.Name, edit.Date
	sha, err := a.GitHub.Commit(ctx, commit)
	if err != nil {
		return bump.Commit{}, err
	}
	return bump.Commit{SHA: sha, Synced: commit.Over.Commit}, a.selfCheck(ctx, edit, commit.Over, sha)
}

// selfCheck holds a commit, as GitHub stored it, to the checks that anyone's bump must pass.
func (a *Activities) selfCheck(ctx context.Context, edit bump.Edit, base *github.Snapshot, sha string) error {
	head, err := a.GitHub.Snapshot(ctx, sha)
	if err != nil {
		return err
	}
	title, body, err := a.describe(edit.Spec)
	if err != nil {
		return err
	}
	findings, err := check.Offline(check.Bump{
		Base: base.Files, Head: head.Files, PR: edit.Pull.Number, RepoURL: a.GitHub.WebURL,
		Title: title, Body: body, BeforeChangelog: edit.Pull.Number == 0,
	})
	if i := slices.IndexFunc(findings, func(f check.Finding) bool { return !f.Warning }); i >= 0 {
		return input.At(findings[i].File, findings[i].Line, "the bump fails its own check: %s", findings[i].Message)
	}
	return err
}

// Push creates the branch or fast-forwards it. It fails where that would drop
// anyone's commit.
func (a *Activities) Push(ctx context.Context, push bump.Push) error {
	head, err := a.GitHub.Head(ctx, push.Branch)
	switch {
	case err != nil, head == push.To:
		return err
	case !push.Create:
		err = a.GitHub.AdvanceBranch(ctx, push.Branch, push.To)
	case head != "":
		return input.Errorf("the branch %s exists and this bump did not make it; delete it to let the bump start", push.Branch)
	default:
		err = a.GitHub.CreateBranch(ctx, push.Branch, push.To)
	}
	if err == nil {
		a.Log.Info("pushed", "branch", push.Branch, "commit", short(push.To))
	}
	return err
}

// DeleteBranch deletes the branch and reports whether it is gone. It keeps one
// that holds a person's commit, or has an open pull request.
func (a *Activities) DeleteBranch(ctx context.Context, own bump.Ownership) (bool, error) {
	head, err := a.GitHub.Head(ctx, own.Branch)
	if err != nil || head == "" {
		return err == nil, err
	}
	pulls, err := a.GitHub.PullsFrom(ctx, own.Branch)
	if err != nil || !slices.Contains(own.Commits, head) || slices.ContainsFunc(pulls, func(p github.Pull) bool { return p.Open }) {
		return false, err
	}
	if err := a.GitHub.DeleteBranch(ctx, own.Branch); err != nil {
		return false, err
	}
	a.Log.Info("deleted the branch", "branch", own.Branch)
	return true, nil
}
