package hub

import (
	"cmp"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/nightbump/nightbump/internal/lists"
)

const longestLabel = 50

// conversation is what a pull request and its issue have in common.
func (v view) conversation(p *pull) object {
	return object{
		"id": p.id, "node_id": nodeID("PR", p.id), "number": p.number, "state": p.state(), "draft": p.draft, "locked": false,
		"title": p.title, "body": orNull(p.body), "labels": lists.Map(p.labels, v.label), "assignee": nil, "milestone": nil,
		"user": v.account(p.author), "author_association": v.association(p.author),
		"html_url": v.webPage(p), "comments_url": v.api("/issues/%d/comments", p.number),
		"created_at": v.stamp(p.created), "updated_at": v.stamp(p.updated), "closed_at": v.stamp(p.closed),
	}
}

func (v view) issue(p *pull) object {
	self, html := v.api("/issues/%d", p.number), v.webPage(p)
	o := with(v.conversation(p), object{
		"url": self, "events_url": self + "/events", "labels_url": self + "/labels", "repository_url": v.api(""),
		"comments": len(p.comments),
	})
	if p.plain() {
		delete(o, "draft")
		return with(o, object{"node_id": nodeID("I", p.id)})
	}
	return with(o, object{"pull_request": object{
		"url": v.api("/pulls/%d", p.number), "html_url": html, "diff_url": html + ".diff", "patch_url": html + ".patch",
		"merged_at": v.stamp(p.mergedAt()),
	}})
}

func (v view) webPage(p *pull) string {
	if p.plain() {
		return v.web("/issues/%d", p.number)
	}
	return v.web("/pull/%d", p.number)
}

func (h *Hub) createIssue(c *call) (any, error) {
	var in struct{ Title, Body string }
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	if err := checkText(in.Title, in.Body); err != nil {
		return nil, err
	}
	now := time.Now()
	p := &pull{id: h.nextID(), number: len(h.pulls) + 1, author: c.user, created: now, updated: now, title: in.Title, body: in.Body}
	h.pulls = append(h.pulls, p)
	h.announcePull(c.user, p, "opened", "")
	return c.created(c.issue(p))
}

func (h *Hub) getIssue(c *call, p *pull) (any, error) { return c.issue(p), nil }

func (h *Hub) editIssue(c *call, p *pull) (any, error) {
	if err := h.edit(c, p); err != nil {
		return nil, err
	}
	return c.issue(p), nil
}

func (h *Hub) listIssues(c *call) (any, error) {
	since, err := c.instant("since")
	if err != nil {
		return nil, err
	}
	pulls, err := h.selectPulls(c, func(p *pull) bool {
		for name := range strings.SplitSeq(c.query("labels"), ",") {
			if name != "" && indexFold(p.labels, name) < 0 {
				return false
			}
		}
		return !p.updated.Before(since) && strings.EqualFold(p.author.Login, cmp.Or(c.query("creator"), p.author.Login))
	})
	return lists.Map(pulls, c.issue), err
}

type issueEvent struct {
	id    int64
	actor *user
	name  string
	at    time.Time
	more  object
}

func (h *Hub) record(by *user, p *pull, name string, more object) {
	p.touch()
	p.events = append(p.events, issueEvent{id: h.nextID(), actor: by, name: name, at: p.updated, more: more})
}

func (h *Hub) listEvents(c *call, p *pull) (any, error) {
	return lists.Map(page(c, p.events), func(e issueEvent) object {
		return with(object{
			"id": e.id, "node_id": nodeID("E", e.id), "url": c.api("/issues/events/%d", e.id),
			"event": e.name, "actor": c.account(e.actor), "created_at": c.stamp(e.at),
			"commit_id": nil, "commit_url": nil, "performed_via_github_app": nil,
		}, e.more)
	}), nil
}

func indexFold(names []string, name string) int {
	return slices.IndexFunc(names, func(other string) bool { return strings.EqualFold(name, other) })
}

const labelColor = "ededed"

func (v view) label(name string) object {
	id := slices.Index(v.hub.labels, name) + 1
	return object{
		"id": id, "node_id": nodeID("LA", id), "url": v.api("/labels/%s", url.PathEscape(name)),
		"name": name, "color": labelColor, "description": "", "default": false, "archived_at": nil, "archived_by": nil,
	}
}

func (h *Hub) listRepoLabels(c *call) (any, error) { return lists.Map(page(c, h.labels), c.label), nil }

func (h *Hub) getLabel(c *call) (any, error) {
	at := indexFold(h.labels, c.PathValue("name"))
	if at < 0 {
		return nil, errNotFound
	}
	return c.label(h.labels[at]), nil
}

func (h *Hub) listLabels(c *call, p *pull) (any, error) {
	return lists.Map(page(c, p.labels), c.label), nil
}

func (h *Hub) addLabels(c *call, p *pull) (any, error) {
	var in struct{ Labels []string }
	if json.Unmarshal(c.body, &in.Labels) != nil { // a bare array will do
		if err := c.decode(&in); err != nil {
			return nil, err
		}
	}
	if len(in.Labels) == 0 {
		return nil, notSupplied("labels")
	}
	if slices.ContainsFunc(in.Labels, func(name string) bool { return name == "" || utf8.RuneCountInString(name) > longestLabel }) {
		return nil, invalidField("Label", "name")
	}
	var added []string
	for _, name := range in.Labels {
		if indexFold(h.labels, name) < 0 {
			h.labels = append(h.labels, name)
		}
		name = h.labels[indexFold(h.labels, name)]
		if !slices.Contains(p.labels, name) {
			p.labels, added = append(p.labels, name), append(added, name)
		}
	}
	for _, name := range added {
		if err := h.labelEvent(c.user, p, "labeled", name); err != nil {
			return nil, err
		}
	}
	return lists.Map(p.labels, c.label), nil
}

func (h *Hub) removeLabel(c *call, p *pull) (any, error) {
	at := indexFold(p.labels, c.PathValue("name"))
	if at < 0 {
		return nil, refuse(http.StatusNotFound, "Label does not exist")
	}
	name := p.labels[at]
	p.labels = slices.Delete(p.labels, at, at+1)
	return lists.Map(p.labels, c.label), h.labelEvent(c.user, p, "unlabeled", name)
}

func (h *Hub) labelEvent(by *user, p *pull, action, name string) error {
	h.record(by, p, action, object{"label": object{"name": name, "color": labelColor}})
	return h.pullEvent(by, p, action, name)
}
