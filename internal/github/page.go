package github

import (
	"context"
	"fmt"
	"strings"

	"github.com/nightbump/nightbump/internal/github/resource"
)

// Page is a pull request as a person reads it.
type Page struct {
	resource.Pull
	Diff     string
	Comments []resource.Comment
}

// Page reads a pull request with its diff and comments.
func (c *Client) Page(ctx context.Context, number int) (page Page, err error) {
	if page.Pull, err = c.Pull(ctx, number); err != nil {
		return Page{}, err
	}
	if page.Diff, err = c.Diff(ctx, number); err != nil {
		return Page{}, err
	}
	page.Comments, err = c.Comments(ctx, number)
	return page, err
}

// Diff returns a pull request's change as a unified diff.
func (c *Client) Diff(ctx context.Context, number int) (string, error) {
	files, err := c.PullFiles(ctx, number)
	var diff strings.Builder
	for _, file := range files {
		fmt.Fprintf(&diff, "--- a/%[1]s\n+++ b/%[1]s\n%s\n", file.Path, strings.TrimSuffix(file.Patch, "\n"))
	}
	return diff.String(), err
}
