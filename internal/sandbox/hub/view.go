package hub

import (
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"strings"
	"time"
)

const (
	webOrigin = "https://github.com"
	repoID    = 7001
)

type object = map[string]any

// view renders replies for one origin, so that their URLs lead back through
// whatever proxy the request came by. Only the web's URLs are fixed.
type view struct {
	hub    *Hub
	origin string
}

func (v view) api(format string, args ...any) string {
	return v.origin + "/repos/" + v.hub.Repo + fmt.Sprintf(format, args...)
}

func (v view) web(format string, args ...any) string {
	return WebURL(v.hub.Repo) + fmt.Sprintf(format, args...)
}

// WebURL returns a repository's html_url.
func WebURL(repo string) string { return webOrigin + "/" + repo }

// renderOnce renders a part that never changes, and keeps it. Such parts are most of a list's bytes.
func (v view) renderOnce(name string, render func() object) json.RawMessage {
	key := v.origin + " " + name
	if v.hub.rendered[key] == nil {
		v.hub.rendered[key], _ = json.Marshal(render()) // it holds only text, numbers and booleans
	}
	return v.hub.rendered[key]
}

// account is null for nobody.
func (v view) account(u *user) json.RawMessage {
	if u == nil {
		return nil
	}
	return v.renderOnce("user "+u.Login, func() object { return v.accountFields(u) })
}

func (v view) accountFields(u *user) object {
	if u.installation {
		return v.login(u.Login, u.id, "Bot")
	}
	return v.login(u.Login, u.id, "User")
}

func (v view) organization() object { return v.login(v.hub.owner(), 100, "Organization") }

func (v view) login(login string, id int64, kind string) object {
	url := v.origin + "/users/" + login
	return with(links(url, "events followers following gists organizations received_events repos starred subscriptions"), object{
		"login": login, "id": id, "node_id": nodeID("U", id), "type": kind, "site_admin": false,
		"url": url, "html_url": webOrigin + "/" + login, "avatar_url": webOrigin + "/" + login + ".png", "gravatar_id": "",
	})
}

const repositoryLinks = `archive assignees blobs branches collaborators comments commits compare contents
	contributors deployments downloads events forks git_commits git_refs git_tags hooks issue_comment issue_events
	issues keys labels languages merges milestones notifications pulls releases stargazers statuses subscribers
	subscription tags teams trees`

func (v view) minimalRepository() object {
	return with(links(v.api(""), repositoryLinks), object{
		"id": repoID, "node_id": nodeID("R", repoID), "name": path.Base(v.hub.Repo), "full_name": v.hub.Repo,
		"owner": v.organization(), "private": v.hub.traps.Private, "fork": false, "description": nil,
		"url": v.api(""), "html_url": v.web(""),
	})
}

func (v view) repository() object {
	created := v.stamp(v.hub.created)
	return with(v.minimalRepository(), object{
		"default_branch": DefaultBranch, "archived": false, "disabled": false,
		"clone_url": v.web(".git"), "git_url": v.web(".git"), "ssh_url": "git@github.com:" + v.hub.Repo + ".git", "svn_url": v.web(""),
		"homepage": nil, "language": nil, "license": nil, "mirror_url": nil,
		"has_issues": true, "has_projects": false, "has_wiki": false, "has_pages": false, "has_discussions": false, "has_downloads": false,
		"forks": 0, "forks_count": 0, "open_issues": 0, "open_issues_count": 0, "size": 0,
		"stargazers_count": 0, "watchers": 0, "watchers_count": 0,
		"created_at": created, "updated_at": created, "pushed_at": created,
	})
}

// links returns the NAME_url fields that the schema requires and no client of
// one repository follows.
func links(base, names string) object {
	o := object{}
	for name := range strings.FieldsSeq(names) {
		o[name+"_url"] = base + "/" + name
	}
	return o
}

func with(o, more object) object {
	maps.Copy(o, more)
	return o
}

// stamp renders a time as GitHub does, to the second; the zero time is null.
func (v view) stamp(t time.Time) any {
	if t.IsZero() {
		return nil
	}
	return t.Add(v.hub.traps.ClockSkew).UTC().Format(time.RFC3339)
}

func orNull[T ~string](text T) any {
	if text == "" {
		return nil
	}
	return text
}

func nodeID(kind string, id any) string { return fmt.Sprintf("%s_kwDO%v", kind, id) }
