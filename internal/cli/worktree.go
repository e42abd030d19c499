package cli

import (
	"context"
	"net/url"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nightbump/nightbump/internal/checkout"
	"github.com/nightbump/nightbump/internal/config"
	"github.com/nightbump/nightbump/internal/input"
)

// checkoutFlag adds --dir.
func checkoutFlag(cmd *cobra.Command, dir *string) {
	cmd.Flags().StringVar(dir, "dir", ".", "the InferenceX `CHECKOUT`")
	_ = cmd.MarkFlagDirname("dir")
}

// pullRequestFlags adds --pr, and --repo for the rest of its URL.
func pullRequestFlags(cmd *cobra.Command, number *int) {
	cmd.Flags().IntVar(number, "pr", 0, "the pull request's `NUMBER`")
	settingFlag(cmd, "repo", "repo", "the pull request's repository, `OWNER/NAME` (default: from the git remote or the changelog)")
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

// repositoryURL returns the page of the repo setting, else of the git remote, else "".
func repositoryURL(ctx context.Context, settings config.Config, dir checkout.Dir) string {
	api, err := url.Parse(string(settings.GitHub.URL))
	if settings.Repo == "" || err != nil {
		return dir.WebURL(ctx)
	}
	return api.Scheme + "://" + strings.TrimPrefix(api.Host, "api.") + "/" + settings.Repo
}
