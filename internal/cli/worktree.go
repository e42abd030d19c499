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
	"github.com/nightbump/nightbump/internal/target/inferencex"
)

// checkoutFlag adds --dir.
func checkoutFlag(cmd *cobra.Command, dir *string) {
	cmd.Flags().StringVar(dir, "dir", ".", "the InferenceX `CHECKOUT`")
	_ = cmd.MarkFlagDirname("dir")
}

// pullRequestFlags adds --pr, and --repo for the rest of its URL.
func pullRequestFlags(cmd *cobra.Command, number *int) {
	cmd.Flags().IntVar(number, "pr", 0, "the pull request's `NUMBER`")
	settingFlag(cmd, "repo", "repo", "the pull request's repository, `OWNER/NAME` (default: from the remote upstream, the changelog or origin)")
	requireFlags(cmd, "pr")
}

func requireFlags(cmd *cobra.Command, names ...string) {
	for _, name := range names {
		_ = cmd.MarkFlagRequired(name) // fails only for a flag that was never added
	}
}

func validPullRequest(number int) error {
	if number < 1 {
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
