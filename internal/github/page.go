package github

import (
	"context"
	"fmt"
	"strings"

	gh "github.com/google/go-github/v62/github"
)

// Page is a pull request as a person reads it.
type Page struct {
	Pull
	Title    string
	Body     string
	Diff     string
	Comments []Comment
}

// Page reads a pull request with its text, diff and comments.
func (c *Client) Page(ctx context.Context, number int) (Page, error) {
	pr, _, err := c.api.PullRequests.Get(ctx, c.owner, c.name, number)
	if err != nil {
		return Page{}, err
	}
	patches, err := collect(pages(func(page gh.ListOptions) ([]*gh.CommitFile, *gh.Response, error) {
		return c.api.PullRequests.ListFiles(ctx, c.owner, c.name, number, &page)
	}), func(file *gh.CommitFile) string {
		return fmt.Sprintf("--- a/%[1]s\n+++ b/%[1]s\n%s\n", file.GetFilename(), strings.TrimSuffix(file.GetPatch(), "\n"))
	})
	if err != nil {
		return Page{}, err
	}
	comments, err := c.Comments(ctx, number)
	return Page{Pull: pullOf(pr), Title: pr.GetTitle(), Body: pr.GetBody(), Diff: strings.Join(patches, ""), Comments: comments}, err
}
