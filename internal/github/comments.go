package github

import (
	"context"
	"regexp"
	"slices"
	"strconv"

	gh "github.com/google/go-github/v62/github"

	"github.com/nightbump/nightbump/internal/github/resource"
)

// Only its page tells a comment on a pull request from one on an issue.
var pullCommentURL = regexp.MustCompile(`/pull/(\d+)(#|$)`)

func commentOf(wire *gh.IssueComment) resource.Comment {
	comment := resource.Comment{
		ID: wire.GetID(), Author: wire.GetUser().GetLogin(), Association: wire.GetAuthorAssociation(),
		Body: wire.GetBody(), Created: wire.GetCreatedAt().Time, URL: wire.GetHTMLURL(),
	}
	if match := pullCommentURL.FindStringSubmatch(comment.URL); match != nil {
		comment.PR, _ = strconv.Atoi(match[1])
	}
	return comment
}

// Comments lists a pull request's comments, oldest first.
func (c *Client) Comments(ctx context.Context, number int) ([]resource.Comment, error) {
	return collect(pages(ctx, c, c.path("issues/%d/comments", number), each(commentOf)))
}

// CommentsAfter lists the whole repository's comments that are newer than one,
// oldest first. After 0, it gives only the newest, from which to go on.
func (c *Client) CommentsAfter(ctx context.Context, id int64) ([]resource.Comment, error) {
	var comments []resource.Comment
	for comment, err := range pages(ctx, c, c.path("issues/comments?sort=created&direction=desc"), each(commentOf)) {
		switch {
		case err != nil:
			return nil, err
		case id == 0:
			return []resource.Comment{comment}, nil
		}
		if comment.ID <= id {
			break
		}
		// A comment posted between two pages pushes another onto both.
		if !slices.ContainsFunc(comments, func(seen resource.Comment) bool { return seen.ID == comment.ID }) {
			comments = append(comments, comment)
		}
	}
	slices.Reverse(comments)
	return comments, nil
}

// AddComment posts a comment.
func (c *Client) AddComment(ctx context.Context, number int, body string) error {
	_, _, err := c.api.Issues.CreateComment(ctx, c.owner, c.name, number, &gh.IssueComment{Body: &body})
	return err
}

// EditComment replaces a comment's text.
func (c *Client) EditComment(ctx context.Context, id int64, body string) error {
	_, _, err := c.api.Issues.EditComment(ctx, c.owner, c.name, id, &gh.IssueComment{Body: &body})
	return err
}

// DeleteComment deletes a comment, if it is there.
func (c *Client) DeleteComment(ctx context.Context, id int64) error {
	_, err := c.api.Issues.DeleteComment(ctx, c.owner, c.name, id)
	return unlessMissing(err)
}
