package cli

import (
	"cmp"
	"context"
	"net/url"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nightbump/nightbump/internal/config"
	"github.com/nightbump/nightbump/internal/files/checkout"
	"github.com/nightbump/nightbump/internal/files/input"
	"github.com/nightbump/nightbump/internal/target"
	"github.com/nightbump/nightbump/internal/target/generic"
	"github.com/nightbump/nightbump/internal/target/generic/scan"
	"github.com/nightbump/nightbump/internal/target/inferencex"
	"github.com/nightbump/nightbump/internal/target/selector"
)

// checkoutFlag adds --dir.
func checkoutFlag(cmd *cobra.Command, dir *string) {
	cmd.Flags().StringVar(dir, "dir", ".", "the repository's `CHECKOUT`")
	_ = cmd.MarkFlagDirname("dir")
}

// workTree is a checkout, with the settings of the target that serves it.
type workTree struct {
	dir      checkout.Dir
	settings config.Config
}

func (a *app) openWorkTree(cmd *cobra.Command, path string) (workTree, error) {
	settings, err := a.settings(cmd)
	if err != nil {
		return workTree{}, err
	}
	return newWorkTree(settings, path)
}

func newWorkTree(settings config.Config, path string) (workTree, error) {
	dir, err := checkout.Open(path)
	if err != nil {
		return workTree{}, err
	}
	return workTree{dir, selector.Settle(settings, dir.FS())}, nil
}

func (w workTree) isGeneric() bool { return w.settings.Target == config.Generic }

// scan reads a generic work tree, with the pins in its docs and source code, which are all left.
func (w workTree) scan(ctx context.Context) (*generic.Repo, error) {
	return generic.New(w.settings).Scan(ctx, w.dir.FS(), scan.Options{Mentions: true, Folder: string(w.dir)})
}

// load reads the work tree, and names the files that were skipped.
func (a *app) load(ctx context.Context, w workTree) (target.Repo, error) {
	if !w.isGeneric() {
		return selector.New(w.settings).Load(w.dir.FS())
	}
	repo, err := w.scan(ctx)
	if err != nil {
		return nil, err
	}
	a.printSkippedFiles(repo)
	return repo, nil
}

// printSkippedFiles names the files that a scan skipped or could not parse.
func (a *app) printSkippedFiles(repo target.Repo) {
	for _, problem := range problemsOf(repo) {
		a.printError((*input.Error)(&problem).Error())
	}
}

// listedProblem is an element of "problems" in the JSON of pins and plan.
type listedProblem struct {
	File    string `json:"file"`
	Line    int    `json:"line"`
	Message string `json:"message"`
}

// problemsOf returns nil for a target that stops at a file's fault.
func problemsOf(repo target.Repo) []listedProblem {
	scanned, isGeneric := repo.(*generic.Repo)
	if !isGeneric {
		return nil
	}
	problems := []listedProblem{}
	for _, problem := range scanned.Problems() {
		problems = append(problems, listedProblem(*problem))
	}
	return problems
}

// pullRequestFlags adds --pr, and --repo for the rest of its URL.
func pullRequestFlags(cmd *cobra.Command, number *int) {
	cmd.Flags().IntVar(number, "pr", 0, "the pull request's `NUMBER`; required in InferenceX")
	settingFlag(cmd, "repo", "repo", "the pull request's repository, `OWNER/NAME` (default: from the remote upstream, the changelog or origin)")
}

func requireFlags(cmd *cobra.Command, names ...string) {
	for _, name := range names {
		_ = cmd.MarkFlagRequired(name) // fails only for a flag that was never added
	}
}

// validPullRequest lets a generic repository do without a number, as it has no changelog to link from.
func validPullRequest(cmd *cobra.Command, w workTree, number int) error {
	if number < 1 && (cmd.Flags().Changed("pr") || !w.isGeneric()) {
		return input.Errorf("--pr must be the number of a pull request; open it as a draft first")
	}
	return nil
}

// repositoryURL returns the page of the repository that pull requests go to, or
// "". The changelog's links come before origin, which may be a fork.
func repositoryURL(ctx context.Context, settings config.Config, dir checkout.Dir, repo *inferencex.Repo) (string, error) {
	if api, err := url.Parse(string(settings.GitHub.URL)); settings.Repo != "" && err == nil {
		return api.Scheme + "://" + strings.TrimPrefix(api.Host, "api.") + "/" + settings.Repo, nil
	}
	linked, err := repo.LinkedURL()
	if err != nil {
		return "", err
	}
	upstream := dir.WebURL(ctx, "upstream")
	// A remote's host may be an SSH alias, which the links then spell out.
	if page, err := url.Parse(upstream); err == nil && page.Path != "" && strings.HasSuffix(strings.ToLower(linked), strings.ToLower(page.Path)) {
		return linked, nil
	}
	return cmp.Or(upstream, linked, dir.WebURL(ctx, "origin")), nil
}
