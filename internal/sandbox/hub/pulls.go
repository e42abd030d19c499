package hub

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/nightbump/nightbump/internal/lists"
	"github.com/nightbump/nightbump/internal/sandbox/gitstore"
)

const (
	longestTitle  = 256
	longestBody   = 65536
	mostPullFiles = 3000
)

// pull is a pull request or, without branches, a plain issue.
type pull struct {
	id               int64
	number           int
	author           *user
	title, body      string
	head, base       string // branch names
	headSHA, baseSHA string
	draft            bool
	labels           []string
	comments         []*comment
	inline           []*inlineComment
	reviews          []*review
	events           []issueEvent

	created, updated, closed time.Time
	mergedBy                 *user
	mergeSHA                 string
	askedAbout               [2]string // the base and head whose mergeability is known
}

func (p *pull) open() bool  { return p.closed.IsZero() }
func (p *pull) plain() bool { return p.head == "" }
func (p *pull) touch()      { p.updated = time.Now() }

func (p *pull) state() string {
	if p.open() {
		return "open"
	}
	return "closed"
}

func checkText(title, body string) error {
	switch {
	case strings.TrimSpace(title) == "":
		return validationFailed(object{"resource": "PullRequest", "code": "missing_field", "field": "title"})
	case utf8.RuneCountInString(title) > longestTitle:
		return invalid("Issue", "title is too long (maximum is %d characters)", longestTitle)
	case utf8.RuneCountInString(body) > longestBody:
		return invalid("Issue", "body is too long (maximum is %d characters)", longestBody)
	}
	return nil
}

// checkOpenable refuses branches between which no pull request can be open.
func (h *Hub) checkOpenable(base, head string) error {
	switch {
	case h.tip(base) == "":
		return invalidField("PullRequest", "base")
	case h.tip(head) == "":
		return invalidField("PullRequest", "head")
	case slices.ContainsFunc(h.pulls, func(p *pull) bool { return p.open() && p.head == head && p.base == base }):
		return invalid("PullRequest", "A pull request already exists for %s:%s.", h.owner(), head)
	}
	fork, err := h.Git.MergeBase(h.tip(base), h.tip(head))
	if fork == h.tip(head) {
		return invalid("PullRequest", "No commits between %s and %s", base, head)
	}
	return ifMissing(err, invalid("PullRequest", "The %s branch has no history in common with %s", head, base))
}

func (h *Hub) createPull(c *call) (any, error) {
	var in struct {
		Title, Body, Head, Base string
		Draft                   bool
	}
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	head := strings.TrimPrefix(in.Head, h.owner()+":")
	if err := cmp.Or(checkText(in.Title, in.Body), h.checkOpenable(in.Base, head)); err != nil {
		return nil, err
	}
	p := &pull{
		id: h.nextID(), number: len(h.pulls) + 1, author: c.user, created: time.Now(),
		title: in.Title, body: in.Body, head: head, base: in.Base, draft: in.Draft,
	}
	if err := h.followHead(p); err != nil {
		return nil, err
	}
	h.pulls = append(h.pulls, p)
	if err := h.pullEvent(c.user, p, "opened", ""); err != nil {
		return nil, err
	}
	c.status = http.StatusCreated
	return c.fullPull(p)
}

func (h *Hub) listPulls(c *call) (any, error) {
	owner, branch, qualified := strings.Cut(c.query("head"), ":") // a bare branch is silently ignored
	pulls, err := h.selectPulls(c, func(p *pull) bool {
		return !p.plain() && (!qualified || strings.EqualFold(owner, h.owner()) && branch == p.head) && p.base == cmp.Or(c.query("base"), p.base)
	})
	return lists.Map(pulls, c.simplePull), err
}

// selectPulls applies the parameters that the lists of issues and pulls share.
func (h *Hub) selectPulls(c *call, keep func(*pull) bool) ([]*pull, error) {
	state := cmp.Or(c.query("state"), "open")
	if !slices.Contains([]string{"open", "closed", "all"}, state) {
		return nil, invalidField("Issue", "state")
	}
	pulls := slices.DeleteFunc(slices.Clone(h.pulls), func(p *pull) bool {
		return state != "all" && state != p.state() || !keep(p)
	})
	direction := "desc"
	if c.query("sort") == "updated" {
		slices.SortStableFunc(pulls, func(a, b *pull) int { return a.updated.Compare(b.updated) })
		if strings.HasSuffix(c.URL.Path, "/pulls") {
			direction = "asc"
		}
	}
	if cmp.Or(c.query("direction"), direction) == "desc" {
		slices.Reverse(pulls)
	}
	return page(c, pulls), nil
}

// getPull answers "not known yet" the first time that it is asked whether two
// commits merge, which is when GitHub starts to work it out.
func (h *Hub) getPull(c *call, p *pull) (any, error) {
	reply, err := c.fullPull(p)
	p.askedAbout = [2]string{h.tip(p.base), p.headSHA}
	return reply, err
}

func (h *Hub) editPull(c *call, p *pull) (any, error) {
	if err := h.edit(c, p); err != nil {
		return nil, err
	}
	return c.fullPull(p)
}

func (h *Hub) edit(c *call, p *pull) error {
	in := struct{ Title, Body, State, Base string }{p.title, p.body, p.state(), p.base} // draft cannot be set here
	if err := c.decode(&in); err != nil {
		return err
	}
	if err := checkText(in.Title, in.Body); err != nil {
		return err
	}
	reopening := in.State == "open" && !p.open()
	switch {
	case in.State != "open" && in.State != "closed":
		return invalidField("PullRequest", "state")
	case p.plain():
	case reopening && p.mergedBy != nil:
		return invalid("PullRequest", "state cannot be changed. The pull request has been merged.")
	case reopening && h.tip(p.head) == "":
		return invalid("PullRequest", "state cannot be changed. The %s branch has been deleted.", p.head)
	case reopening || in.Base != p.base:
		if err := h.checkOpenable(in.Base, p.head); err != nil {
			return err
		}
	}

	if in.Title != p.title || in.Body != p.body || in.Base != p.base {
		p.title, p.body = in.Title, in.Body
		if in.Base != p.base {
			h.changeBase(c.user, p, in.Base)
		}
		p.touch()
		if err := h.pullEvent(c.user, p, "edited", ""); err != nil {
			return err
		}
	}
	if in.State == "closed" && p.open() {
		h.closePull(c.user, p)
	}
	if !reopening {
		return nil
	}
	p.closed = time.Time{}
	h.record(c.user, p, "reopened", nil)
	if !p.plain() {
		if err := h.followHead(p); err != nil {
			return err
		}
	}
	return h.pullEvent(c.user, p, "reopened", "")
}

// closePull leaves the pull request's runs running, as GitHub does.
func (h *Hub) closePull(by *user, p *pull) {
	p.closed = time.Now()
	h.record(by, p, "closed", nil)
	h.announcePull(by, p, "closed", "")
}

// pullEvent tells the webhooks and the workflows what happened to a pull request.
func (h *Hub) pullEvent(by *user, p *pull, action, label string) error {
	h.announcePull(by, p, action, label)
	if err := h.startChecks(p, action); err != nil {
		return err
	}
	return h.trigger(by, p, action, label)
}

func (h *Hub) announcePull(by *user, p *pull, action, label string) {
	if p.plain() {
		h.announce("issues", by, func(v view) object { return object{"action": action, "issue": v.issue(p)} })
		return
	}
	h.announce("pull_request", by, func(v view) object {
		payload := object{"action": action, "number": p.number, "pull_request": with(v.simplePull(p), object{"merged": p.mergedBy != nil})}
		if label != "" {
			payload["label"] = v.label(label)
		}
		return payload
	})
}

func (h *Hub) listPullFiles(c *call, p *pull) (any, error) {
	changes, err := h.proposed(p.baseSHA, p.headSHA)
	if err != nil {
		return nil, err
	}
	return c.files(p.headSHA, page(c, capped(changes, mostPullFiles)))
}

func (h *Hub) listPullCommits(c *call, p *pull) (any, error) {
	commits, err := h.history(p.baseSHA, p.headSHA)
	slices.Reverse(commits)
	return lists.Map(page(c, capped(commits, mostCommitsListed)), c.commit), err
}

// simplePull is a pull request as lists show it: without merged and mergeable.
func (v view) simplePull(p *pull) object {
	self, issue, html := v.api("/pulls/%d", p.number), v.api("/issues/%d", p.number), v.web("/pull/%d", p.number)
	side := func(branch, sha string) object {
		return object{"label": v.hub.owner() + ":" + branch, "ref": branch, "sha": sha, "repo": v.renderOnce("repository", v.repository), "user": v.renderOnce("organization", v.organization)}
	}
	o := with(v.conversation(p), object{
		"url": self, "diff_url": html + ".diff", "patch_url": html + ".patch", "issue_url": issue,
		"commits_url": self + "/commits", "review_comments_url": self + "/comments", "review_comment_url": self + "/comments",
		"statuses_url": v.api("/statuses/%s", p.headSHA),
		"head":         side(p.head, p.headSHA), "base": side(p.base, p.baseSHA),
		"merged_at": v.stamp(p.mergedAt()), "merge_commit_sha": orNull(p.mergeSHA), "auto_merge": nil,
	})
	related := object{"self": object{"href": self}}
	for name := range strings.FieldsSeq("html issue comments commits statuses review_comments review_comment") {
		related[name] = object{"href": o[name+"_url"]}
	}
	return with(o, object{"_links": related})
}

func (v view) fullPull(p *pull) (object, error) {
	h := v.hub
	commits, errLog := h.Git.Log(p.baseSHA, p.headSHA)
	changes, errChanges := h.proposed(p.baseSHA, p.headSHA)
	if err := errors.Join(errLog, errChanges); err != nil {
		return nil, err
	}
	var additions, deletions int
	for _, change := range changes {
		patch, err := h.Git.Patch(change)
		if err != nil {
			return nil, err
		}
		additions, deletions = additions+len(patch.Added), deletions+len(patch.Removed)
	}
	o := with(v.simplePull(p), object{
		"commits": len(commits), "changed_files": len(changes), "additions": additions, "deletions": deletions,
		"comments": len(p.comments), "review_comments": len(p.inline), "maintainer_can_modify": false,
		"merged": p.mergedBy != nil, "merged_by": v.account(p.mergedBy), "mergeable": nil, "mergeable_state": "unknown",
	})
	if p.open() && h.traps.StaleMergeable {
		return with(o, object{"mergeable": false, "mergeable_state": "dirty"}), nil
	}
	if !p.open() || p.askedAbout != [2]string{h.tip(p.base), p.headSHA} {
		return o, nil
	}
	switch _, err := h.Git.Merge(h.tip(p.base), p.headSHA); {
	case errors.Is(err, gitstore.ErrConflict):
		return with(o, object{"mergeable": false, "mergeable_state": "dirty"}), nil
	case err != nil:
		return nil, err
	case p.approved():
		return with(o, object{"mergeable": true, "mergeable_state": "clean"}), nil
	default:
		return with(o, object{"mergeable": true, "mergeable_state": "blocked"}), nil
	}
}
