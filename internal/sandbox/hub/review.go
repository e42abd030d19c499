package hub

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/nightbump/nightbump/internal/lists"
	"github.com/nightbump/nightbump/internal/sandbox/gitstore"
)

type review struct {
	id          int64
	author      *user
	body, state string
	commit      string
	submitted   time.Time
}

func (p *pull) approved() bool {
	for _, r := range slices.Backward(p.reviews) {
		if r.state != "COMMENTED" {
			return r.state == "APPROVED"
		}
	}
	return false
}

func (v view) review(p *pull, r *review) object {
	html, pull := v.web("/pull/%d#pullrequestreview-%d", p.number, r.id), v.api("/pulls/%d", p.number)
	return object{
		"id": r.id, "node_id": nodeID("PRR", r.id), "user": v.account(r.author), "author_association": v.association(r.author),
		"body": r.body, "state": r.state, "commit_id": r.commit, "submitted_at": v.stamp(r.submitted),
		"html_url": html, "pull_request_url": pull,
		"_links": object{"html": object{"href": html}, "pull_request": object{"href": pull}},
	}
}

func (h *Hub) listReviews(c *call, p *pull) (any, error) {
	return lists.Map(page(c, p.reviews), func(r *review) object { return c.review(p, r) }), nil
}

func (h *Hub) createReview(c *call, p *pull) (any, error) {
	var in struct{ Body, Event string }
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	state := map[string]string{"APPROVE": "APPROVED", "REQUEST_CHANGES": "CHANGES_REQUESTED", "COMMENT": "COMMENTED"}[in.Event]
	switch {
	case state == "":
		return nil, invalidField("PullRequestReview", "event")
	case state != "COMMENTED" && c.user == p.author:
		return nil, invalid("PullRequestReview", "Can not approve or request changes on your own pull request")
	}
	r := &review{id: h.nextID(), author: c.user, body: in.Body, state: state, commit: p.headSHA, submitted: time.Now()}
	p.reviews = append(p.reviews, r)
	p.touch()
	h.announce("pull_request_review", c.user, func(v view) object {
		return object{"action": "submitted", "review": v.review(p, r), "pull_request": v.simplePull(p)}
	})
	return c.review(p, r), nil
}

func (h *Hub) mergePull(c *call, p *pull) (any, error) {
	var in struct {
		Title   string `json:"commit_title"`
		Message string `json:"commit_message"`
		Method  string `json:"merge_method"`
		SHA     string
	}
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	if in.SHA != "" && in.SHA != p.headSHA {
		return nil, refuse(http.StatusConflict, "Head branch was modified. Review and try the merge again.")
	}
	tree, err := h.treeToMerge(c.user, p)
	if err != nil {
		return nil, err
	}
	commit := gitstore.Commit{
		Tree: tree, Parents: []string{h.tip(p.base)}, Author: p.author.signature(), Committer: webFlow(),
		Message: cmp.Or(in.Title, fmt.Sprintf("%s (#%d)", p.title, p.number)) + "\n\n" + in.Message,
	}
	switch in.Method {
	case "squash":
	case "merge", "":
		commit.Parents, commit.Author = append(commit.Parents, p.headSHA), c.user.signature()
	default:
		return nil, refuse(http.StatusMethodNotAllowed, "Only squash merges and merge commits are allowed on this repository.")
	}
	if commit, err = h.Git.WriteCommit(commit); err != nil {
		return nil, err
	}
	if err := h.push(c.user, heads+p.base, commit.SHA); err != nil {
		return nil, err
	}
	if p.open() { // a squash leaves the head outside the base
		h.markMerged(c.user, p, commit.SHA)
	}
	return object{"sha": commit.SHA, "merged": true, "message": "Pull Request successfully merged"}, nil
}

func (h *Hub) treeToMerge(by *user, p *pull) (string, error) {
	notAllowed := func(reason string) error { return refuse(http.StatusMethodNotAllowed, "%s", reason) }
	switch {
	case !p.open():
		return "", notAllowed("Pull Request is not mergeable")
	case p.draft:
		return "", notAllowed("Pull Request is still a draft")
	case !by.Admin:
		return "", notAllowed("You're not authorized to push to this branch.")
	}
	tree, err := h.Git.Merge(h.tip(p.base), p.headSHA)
	if errors.Is(err, gitstore.ErrConflict) {
		return "", notAllowed("Pull Request is not mergeable")
	}
	if err != nil || h.CheckMerge == nil {
		return tree, err
	}
	if err := h.CheckMerge(fmt.Sprintf("%s/pull/%d", WebURL(h.Repo), p.number), h.tip(p.base), tree); err != nil {
		return "", notAllowed(err.Error())
	}
	return tree, nil
}

// markMerged records a merge, which closes the pull request too.
func (h *Hub) markMerged(by *user, p *pull, sha string) {
	p.mergedBy, p.mergeSHA = by, sha
	h.record(by, p, "merged", object{"commit_id": sha})
	h.closePull(by, p)
}

func (p *pull) mergedAt() time.Time {
	if p.mergedBy == nil {
		return time.Time{}
	}
	return p.closed
}

// webFlow is the committer of what GitHub itself commits.
func webFlow() gitstore.Signature {
	return gitstore.Signature{Name: "GitHub", Email: "noreply@github.com", Date: time.Now().UTC()}
}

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
	return lists.Map(page(c, p.inline), func(m *inlineComment) object { return c.inlineComment(p, m) }), nil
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
