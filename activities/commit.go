package activities

import (
	"context"
	"maps"
	"slices"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/engine/repair"
	"github.com/nightbump/nightbump/internal/files/input"
	"github.com/nightbump/nightbump/internal/github"
	"github.com/nightbump/nightbump/internal/target/inferencex"
	"github.com/nightbump/nightbump/internal/target/inferencex/check"
)

// CommitImage writes a commit that holds the default branch's files with the
// pins moved. No branch holds it yet, so the workflow knows it for its own
// before anyone can see it.
func (a *Activities) CommitImage(ctx context.Context, edit bump.CommitInput) (bump.Head, error) {
	base, repo, err := a.repoAt(ctx, edit.Head.Synced)
	if err != nil {
		return bump.Head{}, err
	}
	commit := github.NewCommit{Over: base, Parents: []string{edit.Head.SHA}}
	if edit.Head.SHA == "" {
		commit.Parents[0] = base.Commit
	}
	if edit.Restore != "" {
		if commit.From, err = a.GitHub.Snapshot(ctx, edit.Restore); err != nil {
			return bump.Head{}, err
		}
		commit.Take = commit.From.Differences(base)
	} else if commit.Files, err = a.edits(repo, edit); err != nil {
		return bump.Head{}, err
	}
	head := bump.Head{Synced: base.Commit, HasChangelogEntry: edit.Head.HasChangelogEntry}
	head.SHA, err = a.commit(ctx, edit, commit, repo)
	return head, err
}

func (a *Activities) edits(repo *inferencex.Repo, edit bump.CommitInput) (files map[string][]byte, err error) {
	if files, err = repo.Apply(edit.Spec.Change); err == nil && edit.Head.HasChangelogEntry {
		files[repo.ChangelogPath()], err = repo.AppendEntry(edit.Spec.Change, edit.Pull.URL)
	}
	return files, err
}

// CommitRepair writes a commit that repairs the launch files, if the repair
// changes anything and the guard allows it.
func (a *Activities) CommitRepair(ctx context.Context, mend bump.RepairInput) (mended bump.RepairResult, err error) {
	parent, repo, err := a.branchAt(ctx, mend.Head.SHA)
	if err != nil {
		return mended, err
	}
	var patch repair.Patch
	if mend.Source == bump.FromCommand {
		patch, err = a.RepairCommand.Run(ctx, repo, mend.Spec.Change, mend.Diagnosis)
	} else {
		patch, err = repair.Mechanical(repo, mend.Spec.Change, mend.Edits)
	}
	if err != nil || len(patch.Files) == 0 {
		return bump.RepairResult{Refusal: patch.Refusal}, err
	}
	mended.Repair = bump.Repair{
		Source: mend.Source, Edits: patch.Edits, Files: slices.Sorted(maps.Keys(patch.Files)), Class: mend.Diagnosis.Class, Summary: patch.Summary,
	}
	mend.Spec.Repairs = append(mend.Spec.Repairs, mended.Repair)
	a.Log.Info("repairing the launch files", "family", mend.Spec.Change.Family, "from", mend.Source, "files", mended.Repair.Files)
	mended.SHA, err = a.commit(ctx, mend.CommitInput, github.NewCommit{Over: parent, Files: patch.Files, Parents: []string{parent.Commit}}, nil)
	return mended, err
}

// commit writes a commit and, given the default branch that it holds, checks it.
func (a *Activities) commit(ctx context.Context, edit bump.CommitInput, commit github.NewCommit, base *inferencex.Repo) (string, error) {
	message, err := a.Renderer.Commit(edit.Kind, edit.Spec.Bump)
	if err != nil {
		return "", err
	}
	commit.Message, commit.Author, commit.Date = bump.Signed(message, edit.Spec.Change), a.Config.Bot.Name, edit.Date
	sha, err := a.GitHub.Commit(ctx, commit)
	if err != nil || base == nil || edit.Foreign {
		return sha, err
	}
	return sha, a.selfCheck(ctx, edit, commit.Over, base, sha)
}

// selfCheck holds a commit, as GitHub stored it, to the checks that anyone's bump must pass.
func (a *Activities) selfCheck(ctx context.Context, edit bump.CommitInput, over *github.Snapshot, base *inferencex.Repo, sha string) error {
	head, err := a.GitHub.Snapshot(ctx, sha)
	if err != nil {
		return err
	}
	title, body, err := a.describe(edit.Spec.Bump)
	if err != nil {
		return err
	}
	findings, err := check.Offline(check.Bump{
		Base: base.FS(), Head: head.Files, PR: edit.Pull.Number, RepoURL: a.GitHub.WebURL,
		Title: title, Body: body, BeforeChangelog: !edit.Head.HasChangelogEntry, Changed: head.Differences(over),
	})
	if i := slices.IndexFunc(findings, func(f check.Finding) bool { return !f.Warning }); i >= 0 {
		return input.At(findings[i].File, findings[i].Line, "the bump fails its own check: %s", findings[i].Message)
	}
	return err
}
