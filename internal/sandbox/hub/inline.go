package hub

import "time"

// inlineComment is a review comment: one on a file of a pull request's diff.
type inlineComment struct {
	id                 int64
	author             *user
	body, path, commit string
	created            time.Time
}

func (v view) inlineComment(p *pull, m *inlineComment) object {
	self, pull := v.api("/pulls/comments/%d", m.id), v.api("/pulls/%d", p.number)
	html := v.web("/pull/%d#discussion_r%d", p.number, m.id)
	return object{
		"id": m.id, "node_id": nodeID("PRRC", m.id), "pull_request_review_id": nil, "body": m.body,
		"path": m.path, "diff_hunk": "", "commit_id": m.commit, "original_commit_id": m.commit,
		"user": v.account(m.author), "author_association": v.association(m.author),
		"created_at": v.stamp(m.created), "updated_at": v.stamp(m.created),
		"url": self, "html_url": html, "pull_request_url": pull,
		"_links": object{"self": object{"href": self}, "html": object{"href": html}, "pull_request": object{"href": pull}},
	}
}

func (h *Hub) listInlineComments(c *call, p *pull) (any, error) {
	return each(page(c, p.inline), func(m *inlineComment) object { return c.inlineComment(p, m) }), nil
}

func (h *Hub) createInlineComment(c *call, p *pull) (any, error) {
	body, err := c.commentBody()
	if err != nil {
		return nil, err
	}
	var in struct{ Path string }
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	if in.Path == "" {
		return nil, notSupplied("path")
	}
	m := &inlineComment{id: h.nextID(), author: c.user, body: body, path: in.Path, commit: p.headSHA, created: time.Now()}
	p.inline = append(p.inline, m)
	p.touch()
	h.announce("pull_request_review_comment", c.user, func(v view) object {
		return object{"action": "created", "comment": v.inlineComment(p, m), "pull_request": v.simplePull(p)}
	})
	return c.created(c.inlineComment(p, m))
}
