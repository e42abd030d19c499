package hub

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/nightbump/nightbump/internal/lists"
	"github.com/nightbump/nightbump/internal/sandbox/gitstore"
)

const heads = "refs/heads/"

// badRefName is what git-check-ref-format(1) refuses.
var badRefName = regexp.MustCompile(`[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{|//|/\.|\.lock(/|$)|[./]$`)

func (h *Hub) tip(branch string) string { return h.refs[heads+branch] }

func (h *Hub) anyRef(name string) string { return cmp.Or(h.refs[name], h.pullRefs[name]) }

// lookUp returns the SHA of a branch or tag, however much of its name is given.
func (h *Hub) lookUp(name string) string {
	return cmp.Or(h.anyRef(name), h.anyRef("refs/"+name), h.refs["refs/tags/"+name], h.tip(name))
}

// resolve returns the commit that a branch, tag or SHA names.
func (h *Hub) resolve(name string) (gitstore.Commit, error) {
	if name == "HEAD" {
		name = DefaultBranch
	}
	return h.Git.Commit(cmp.Or(h.lookUp(name), name))
}

// requireObject reads an object that must be named by its whole SHA.
func (h *Hub) requireObject(kind, sha string) error {
	object, err := h.Git.Object(sha)
	if err == nil && (object.Kind != kind || object.SHA != sha) {
		return gitstore.ErrMissing
	}
	return err
}

func (v view) ref(name string) object {
	sha := v.hub.anyRef(name)
	return object{
		"ref": name, "node_id": nodeID("REF", name), "url": v.api("/git/%s", name),
		"object": object{"type": "commit", "sha": sha, "url": v.api("/git/commits/%s", sha)},
	}
}

func (h *Hub) getRef(c *call) (any, error) {
	name := "refs/" + c.PathValue("ref")
	if h.anyRef(name) == "" {
		return nil, errNotFound
	}
	return c.ref(name), nil
}

func (h *Hub) listRefs(c *call) (any, error) {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(h.refs)), func(name string) bool {
		return !strings.HasPrefix(name, "refs/"+c.PathValue("ref"))
	})
	return lists.Map(names, c.ref), nil
}

func (h *Hub) createRef(c *call) (any, error) {
	var in struct{ Ref, SHA string }
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	switch {
	case !strings.HasPrefix(in.Ref, "refs/") || strings.Count(in.Ref, "/") < 2:
		return nil, unprocessable("Reference name must start with 'refs/' and have at least two slashes.")
	case badRefName.MatchString(in.Ref):
		return nil, unprocessable("%s is not a valid ref name.", in.Ref)
	case h.refs[in.Ref] != "":
		return nil, unprocessable("Reference already exists")
	}
	if err := h.requireObject("commit", in.SHA); err != nil {
		return nil, ifMissing(err, unprocessable("Object does not exist"))
	}
	if err := h.push(c.user, in.Ref, in.SHA); err != nil {
		return nil, err
	}
	return c.created(c.ref(in.Ref))
}

func (h *Hub) updateRef(c *call) (any, error) {
	var in struct {
		SHA   string
		Force bool
	}
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	name := "refs/" + c.PathValue("ref")
	if h.refs[name] == "" {
		return nil, unprocessable("Reference does not exist")
	}
	if err := h.requireObject("commit", in.SHA); err != nil {
		return nil, ifMissing(err, unprocessable("Object does not exist"))
	}
	forward, err := h.Git.Contains(in.SHA, h.refs[name])
	if err != nil {
		return nil, err
	}
	if !forward && !in.Force {
		return nil, unprocessable("Update is not a fast forward")
	}
	if err := h.push(c.user, name, in.SHA); err != nil {
		return nil, err
	}
	return c.ref(name), nil
}

func (h *Hub) deleteRef(c *call) (any, error) {
	name := "refs/" + c.PathValue("ref")
	switch {
	case h.refs[name] == "":
		return nil, unprocessable("Reference does not exist")
	case name == heads+DefaultBranch:
		return nil, unprocessable("Cannot delete the default branch")
	}
	if err := h.push(c.user, name, ""); err != nil {
		return nil, err
	}
	return c.noContent()
}

// push moves a ref for a user; an empty SHA deletes it.
func (h *Hub) push(by *user, name, sha string) error {
	switch {
	case strings.HasPrefix(name, gitstore.PullRefs):
		return unprocessable("refs/pull/* is read-only.")
	case name == heads+DefaultBranch && !by.Admin:
		return unprocessable("Changes must be made through a pull request.")
	case h.refs[name] == sha:
		return nil
	}
	if err := h.checkRules(by, name, sha); err != nil {
		return err
	}
	if err := h.checkWorkflowsPermission(by, sha); err != nil {
		return err
	}
	if err := h.Git.MoveRef(name, h.refs[name], sha); err != nil {
		return refuse(http.StatusUnprocessableEntity, "Reference update failed")
	}
	before := h.refs[name]
	h.refs[name] = sha
	if sha == "" {
		delete(h.refs, name)
	}
	return h.pushed(by, name, before)
}

// noticePushes acts on what was pushed straight to the bare repository.
func (h *Hub) noticePushes() error {
	now, err := h.Git.Refs()
	if err != nil || maps.Equal(now, h.refs) {
		return err
	}
	before := h.refs
	h.refs = now
	either := maps.Clone(before)
	maps.Copy(either, now)
	for _, name := range slices.Sorted(maps.Keys(either)) {
		if strings.HasPrefix(name, heads) && before[name] != now[name] {
			if err := h.pushed(h.maintainer, name, before[name]); err != nil {
				return err
			}
		}
	}
	return nil
}

// pushed does all that follows from a ref having moved.
func (h *Hub) pushed(by *user, name, before string) error {
	after, absent := h.refs[name], strings.Repeat("0", 40)
	h.announce("push", by, func(view) object {
		return object{"ref": name, "before": cmp.Or(before, absent), "after": cmp.Or(after, absent), "created": before == "", "deleted": after == ""}
	})
	for _, p := range h.pulls {
		var err error
		switch name {
		case heads + p.head:
			err = h.headMoved(by, p)
		case heads + p.base:
			err = h.baseMoved(by, p)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (h *Hub) headMoved(by *user, p *pull) error {
	tip := h.tip(p.head)
	switch {
	case tip == "":
		if p.open() {
			h.closePull(by, p)
		}
		h.record(by, p, "head_ref_deleted", nil)
		return nil
	case !p.open():
		return nil
	}
	forward, err := h.Git.Contains(tip, p.headSHA)
	if err != nil {
		return err
	}
	if !forward {
		h.record(by, p, "head_ref_force_pushed", object{"commit_id": tip})
	}
	if err := h.followHead(p); err != nil {
		return err
	}
	return h.pullEvent(by, p, "synchronize", "")
}

// baseMoved marks a pull request as merged once its base holds its head.
func (h *Hub) baseMoved(by *user, p *pull) error {
	tip := h.tip(p.base)
	switch {
	case !p.open():
		return nil
	case tip == "":
		h.closePull(by, p)
		return nil
	}
	forward, err := h.Git.Contains(tip, p.baseSHA)
	if err != nil {
		return err
	}
	if !forward {
		// What a forced push has dropped from the base now shows as the pull request's own.
		p.baseSHA = tip
		h.record(by, p, "base_ref_force_pushed", object{"commit_id": tip})
	}
	merged, err := h.Git.Contains(tip, p.headSHA)
	if merged {
		h.markMerged(by, p, tip)
	}
	return err
}

// followHead takes a pull request to the tip of its branch. As on GitHub, an ordinary
// push to the base does not refresh its base.sha, which therefore lags.
func (h *Hub) followHead(p *pull) error {
	p.headSHA, p.baseSHA = h.tip(p.head), h.tip(p.base)
	p.touch()
	name := fmt.Sprintf("%s%d/head", gitstore.PullRefs, p.number)
	if err := h.Git.MoveRef(name, h.pullRefs[name], p.headSHA); err != nil {
		return err
	}
	h.pullRefs[name] = p.headSHA
	return nil
}
