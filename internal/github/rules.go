package github

import (
	"context"
	"strings"

	gh "github.com/google/go-github/v62/github"
)

// Rules returns the types of the ruleset rules on a branch, such as "deletion". The branch need not exist.
func (c *Client) Rules(ctx context.Context, branch string) ([]string, error) {
	// go-github's own type refuses any rule that is newer than it.
	type rule struct{ Type string }
	path := c.path("rules/branches/%s", escapeRef(branch))
	return collect(pages(ctx, c, path, each(func(r rule) string { return r.Type })))
}

// BlockingBranch returns a branch whose name is a folder of a prefix, or "". Git can make no branch below it.
func (c *Client) BlockingBranch(ctx context.Context, prefix string) (string, error) {
	top, _, nested := strings.Cut(prefix, "/")
	if !nested {
		return "", nil
	}
	branches, err := c.branchesStarting(ctx, top)
	for _, branch := range branches {
		if strings.HasPrefix(prefix, branch.name+"/") {
			return branch.name, nil
		}
	}
	return "", err
}

type branchTip struct{ name, sha string }

func (c *Client) branchesStarting(ctx context.Context, prefix string) ([]branchTip, error) {
	path := c.path("git/matching-refs/heads/%s", escapeRef(prefix))
	branches, _, err := read(ctx, c, path, each(func(ref *gh.Reference) branchTip {
		return branchTip{strings.TrimPrefix(ref.GetRef(), "refs/heads/"), ref.GetObject().GetSHA()}
	}))
	return branches, err
}
