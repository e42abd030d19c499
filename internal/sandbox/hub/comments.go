package hub

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/nightbump/nightbump/internal/lists"
)

type comment struct {
	id               int64
	pull             *pull
	author           *user
	body             string
	created, updated time.Time
}

func (v view) comment(m *comment) object {
	return object{
		"id": m.id, "node_id": nodeID("IC", m.id), "body": m.body,
		"user": v.account(m.author), "author_association": v.association(m.author),
		"url": v.api("/issues/comments/%d", m.id), "issue_url": v.api("/issues/%d", m.pull.number),
		"html_url":   fmt.Sprintf("%s#issuecomment-%d", v.webPage(m.pull), m.id),
		"created_at": v.stamp(m.created), "updated_at": v.stamp(m.updated),
	}
}

func (c *call) commentBody() (string, error) {
	var in struct{ Body string }
	switch err := c.decode(&in); {
	case err != nil:
		return "", err
	case strings.TrimSpace(in.Body) == "":
		return "", invalid("IssueComment", "Body cannot be blank")
	case utf8.RuneCountInString(in.Body) > longestBody:
		return "", invalid("IssueComment", "Body is too long (maximum is %d characters)", longestBody)
	}
	return in.Body, nil
}

func (h *Hub) listComments(c *call, p *pull) (any, error) {
	since, err := c.instant("since")
	comments := slices.DeleteFunc(slices.Clone(p.comments), func(m *comment) bool { return m.updated.Before(since) })
	return lists.Map(page(c, comments), c.comment), err
}

// listAllComments ignores direction unless sort is given too, as GitHub does.
func (h *Hub) listAllComments(c *call) (any, error) {
	since, err := c.instant("since")
	comments := slices.DeleteFunc(h.allComments(), func(m *comment) bool { return m.updated.Before(since) })
	slices.SortFunc(comments, func(a, b *comment) int { return cmp.Compare(a.id, b.id) })
	if c.query("sort") == "updated" {
		slices.SortStableFunc(comments, func(a, b *comment) int { return a.updated.Compare(b.updated) })
	}
	if c.query("sort") != "" && c.query("direction") == "desc" {
		slices.Reverse(comments)
	}
	return lists.Map(page(c, comments), c.comment), err
}

func (h *Hub) createComment(c *call, p *pull) (any, error) {
	body, err := c.commentBody()
	if err != nil {
		return nil, err
	}
	now := time.Now()
	m := &comment{id: h.nextID(), pull: p, author: c.user, body: body, created: now, updated: now}
	p.comments = append(p.comments, m)
	h.commentEvent(c.user, m, "created")
	return c.created(c.comment(m))
}

func (h *Hub) editComment(c *call, m *comment) (any, error) {
	body, err := c.commentBody()
	if err != nil {
		return nil, err
	}
	m.body, m.updated = body, time.Now()
	h.commentEvent(c.user, m, "edited")
	return c.comment(m), nil
}

func (h *Hub) deleteComment(c *call, m *comment) (any, error) {
	m.pull.comments = slices.DeleteFunc(m.pull.comments, func(other *comment) bool { return other == m })
	h.commentEvent(c.user, m, "deleted")
	return c.noContent()
}

// onComment finds anyone's comment: write access is enough to change it.
func (h *Hub) onComment(next func(*call, *comment) (any, error)) handler {
	return func(c *call) (any, error) {
		m, found := lists.Find(h.allComments(), func(m *comment) bool { return m.id == c.number("id") })
		if !found {
			return nil, errNotFound
		}
		return next(c, m)
	}
}

func (h *Hub) allComments() []*comment {
	return lists.FlatMap(h.pulls, func(p *pull) []*comment { return p.comments })
}

func (h *Hub) commentEvent(by *user, m *comment, action string) {
	m.pull.touch()
	h.announce("issue_comment", by, func(v view) object {
		return object{"action": action, "comment": v.comment(m), "issue": v.issue(m.pull)}
	})
}
