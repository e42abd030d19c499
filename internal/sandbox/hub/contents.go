package hub

import (
	"cmp"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/nightbump/nightbump/internal/lists"
	"github.com/nightbump/nightbump/internal/sandbox/gitstore"
)

const (
	largestInlineFile = 1 << 20
	longestDirectory  = 1000
)

func (h *Hub) getContents(c *call) (any, error) {
	ref := cmp.Or(c.query("ref"), DefaultBranch)
	commit, err := h.resolve(ref)
	if err != nil {
		return nil, ifMissing(err, refuse(http.StatusNotFound, "No commit found for the ref %s", ref))
	}
	entries, err := h.Git.Entries(commit.Tree)
	if err != nil {
		return nil, err
	}
	name := cmp.Or(strings.Trim(c.PathValue("path"), "/"), ".")
	at := slices.IndexFunc(entries, func(e gitstore.Entry) bool { return e.Path == name })
	switch {
	case name == "." || at >= 0 && entries[at].Kind == "tree":
		inside := capped(children(entries, name), longestDirectory)
		return lists.Map(inside, func(e gitstore.Entry) object { return c.content(commit.SHA, e) }), nil
	case at < 0:
		return nil, errNotFound
	}

	data, err := h.Git.Blob(entries[at].SHA)
	switch file := c.content(commit.SHA, entries[at]); {
	case err != nil:
		return nil, ifMissing(err, errNotFound)
	case c.wantsRaw():
		return raw(data), nil
	case len(data) > largestInlineFile:
		return with(file, object{"content": "", "encoding": "none"}), nil
	default:
		return with(file, object{"content": wrapped(data), "encoding": "base64"}), nil
	}
}

func (v view) content(commit string, e gitstore.Entry) object {
	kind := "file"
	if e.Kind == "tree" {
		kind = "dir"
	}
	self, git, html := v.api("/contents/%s?ref=%s", e.Path, commit), v.api("/git/%ss/%s", e.Kind, e.SHA), v.web("/%s/%s/%s", e.Kind, commit, e.Path)
	return object{
		"type": kind, "name": path.Base(e.Path), "path": e.Path, "sha": e.SHA, "size": e.Size,
		"url": self, "git_url": git, "html_url": html, "download_url": nil,
		"_links": object{"self": self, "git": git, "html": html},
	}
}

func capped[T any](items []T, most int) []T { return items[:min(len(items), most)] }
