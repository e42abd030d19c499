package hub

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/nightbump/nightbump/internal/lists"
	"github.com/nightbump/nightbump/internal/sandbox/gitstore"
)

// wrapped encodes content as GitHub does: base64, in lines of 60.
func wrapped(data []byte) string {
	var text strings.Builder
	for chunk := range slices.Chunk(data, 45) {
		text.WriteString(base64.StdEncoding.EncodeToString(chunk) + "\n")
	}
	return text.String()
}

func (h *Hub) getBlob(c *call) (any, error) {
	sha := c.PathValue("sha")
	if len(sha) != 40 {
		return nil, unprocessable("The sha parameter must be exactly 40 characters and contain only [0-9a-f].")
	}
	data, err := h.Git.Blob(sha)
	if err != nil {
		return nil, ifMissing(err, errNotFound)
	}
	if c.wantsRaw() {
		return raw(data), nil
	}
	return object{
		"sha": sha, "node_id": nodeID("B", sha), "url": c.api("/git/blobs/%s", sha),
		"size": len(data), "content": wrapped(data), "encoding": "base64",
	}, nil
}

func (h *Hub) createBlob(c *call) (any, error) {
	var in struct {
		Content  *string
		Encoding string
	}
	err := c.decode(&in)
	if err != nil {
		return nil, err
	}
	if in.Content == nil {
		return nil, notSupplied("content")
	}
	data := []byte(*in.Content)
	switch in.Encoding {
	case "", "utf-8":
	case "base64":
		if data, err = base64.StdEncoding.DecodeString(*in.Content); err != nil {
			return nil, invalidField("Blob", "content")
		}
	default:
		return nil, unprocessable("encoding must be 'utf-8' or 'base64'")
	}
	sha, err := h.Git.WriteBlob(data)
	if err != nil {
		return nil, err
	}
	return c.created(object{"sha": sha, "url": c.api("/git/blobs/%s", sha)})
}

// treeOf returns the SHA of the tree that a ref, commit or tree names.
func (h *Hub) treeOf(name string) (string, error) {
	if commit, err := h.resolve(name); err == nil {
		return commit.Tree, nil
	}
	return name, h.requireObject("tree", name)
}

func (h *Hub) getTree(c *call) (any, error) {
	sha, err := h.treeOf(c.PathValue("ref"))
	if err != nil {
		return nil, ifMissing(err, errNotFound)
	}
	return c.tree(sha, c.URL.Query().Has("recursive")) // even recursive=false recurses
}

func (v view) tree(sha string, recursive bool) (object, error) {
	entries, err := v.hub.Git.Entries(sha)
	if !recursive {
		entries = children(entries, ".")
	}
	list := lists.Map(entries, func(e gitstore.Entry) object {
		o := object{"path": e.Path, "mode": e.Mode, "type": e.Kind, "sha": e.SHA, "url": v.api("/git/%ss/%s", e.Kind, e.SHA)}
		if e.Kind == "blob" {
			o["size"] = e.Size
		}
		return o
	})
	return object{"sha": sha, "url": v.api("/git/trees/%s", sha), "tree": list, "truncated": false}, err
}

func children(entries []gitstore.Entry, dir string) []gitstore.Entry {
	return slices.DeleteFunc(entries, func(e gitstore.Entry) bool { return path.Dir(e.Path) != dir })
}

type treeEdit struct {
	Path, Mode, Type string
	SHA              json.RawMessage // null, which deletes, is not the same as absent
	Content          *string
}

func (h *Hub) createTree(c *call) (any, error) {
	var in struct {
		BaseTree string `json:"base_tree"`
		Tree     []treeEdit
	}
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	if len(in.Tree) == 0 {
		return nil, unprocessable("Invalid tree info")
	}
	files := map[string]gitstore.Entry{} // without base_tree, every other file is gone
	if in.BaseTree != "" {
		base, err := h.treeOf(in.BaseTree)
		if err != nil {
			return nil, ifMissing(err, unprocessable("base_tree is not a valid tree oid"))
		}
		if files, err = h.Git.Files(base); err != nil {
			return nil, err
		}
	}
	for _, edit := range in.Tree {
		if err := h.applyEdit(files, edit); err != nil {
			return nil, err
		}
	}
	sha, err := h.Git.WriteTree(files)
	if err != nil {
		return nil, err
	}
	tree, err := c.tree(sha, false)
	if err != nil {
		return nil, err
	}
	return c.created(tree)
}

func (e treeEdit) check() error {
	modes := []string{gitstore.ModeFile, gitstore.ModeExecutable, gitstore.ModeSymlink, gitstore.ModeTree}
	switch {
	case !fs.ValidPath(e.Path), e.Path == ".", strings.ContainsRune(e.Path, 0), strings.Contains("/"+strings.ToLower(e.Path)+"/", "/.git/"):
		return unprocessable("tree.path contains a malformed path component")
	case !slices.Contains(modes, e.Mode):
		return unprocessable("Must supply a valid tree.mode")
	case (e.Content == nil) == (e.SHA == nil), e.Content != nil && e.Mode == gitstore.ModeTree:
		return unprocessable("Must supply either tree.sha or tree.content. Request will be rejected if both are present.")
	}
	return nil
}

func (h *Hub) applyEdit(files map[string]gitstore.Entry, e treeEdit) error {
	if err := e.check(); err != nil {
		return err
	}
	count := len(files)
	maps.DeleteFunc(files, func(name string, _ gitstore.Entry) bool {
		return name == e.Path || strings.HasPrefix(name, e.Path+"/")
	})
	if e.Content != nil {
		sha, err := h.Git.WriteBlob([]byte(*e.Content))
		files[e.Path] = gitstore.Entry{Mode: e.Mode, SHA: sha}
		return err
	}
	sha := strings.Trim(string(e.SHA), `"`)
	switch {
	case sha == "null" && len(files) == count:
		return unprocessable("GitRPC::BadObjectState")
	case sha == "null":
		return nil
	case e.Mode != gitstore.ModeTree:
		files[e.Path] = gitstore.Entry{Mode: e.Mode, SHA: sha}
		return ifMissing(h.requireObject("blob", sha), unprocessable("tree.sha %s is not a valid blob", sha))
	}
	if err := h.requireObject("tree", sha); err != nil {
		return ifMissing(err, unprocessable("tree.sha %s is not a valid tree", sha))
	}
	inner, err := h.Git.Files(sha)
	for name, entry := range inner {
		files[e.Path+"/"+name] = entry
	}
	return err
}

func (h *Hub) getGitCommit(c *call) (any, error) {
	commit, err := h.Git.Commit(c.PathValue("sha"))
	if err != nil {
		return nil, ifMissing(err, errNotFound)
	}
	return c.gitCommit(commit), nil
}

func (h *Hub) createCommit(c *call) (any, error) {
	var in struct {
		Message, Tree     string
		Parents           []string
		Author, Committer *gitstore.Signature
	}
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	if in.Message == "" {
		return nil, notSupplied("message")
	}
	if err := h.requireObject("tree", in.Tree); err != nil {
		return nil, ifMissing(err, unprocessable("Tree SHA does not exist"))
	}
	for _, parent := range in.Parents {
		if err := h.requireObject("commit", parent); err != nil {
			return nil, ifMissing(err, unprocessable("Parent SHA does not exist or is not a commit object"))
		}
	}
	// GitHub signs only for an App, and only if it names nobody itself.
	signs := c.user.installation && in.Author == nil && in.Committer == nil
	if signs {
		in.Committer = new(webFlow())
		in.Author = &gitstore.Signature{Name: c.user.Login, Email: c.user.numberedEmail(), Date: in.Committer.Date}
	}
	author := cmp.Or(in.Author, new(c.user.signature()))
	committer := cmp.Or(in.Committer, author)
	for _, signature := range []*gitstore.Signature{author, committer} {
		if signature.Date.IsZero() {
			signature.Date = time.Now().UTC()
		}
		if !signature.Valid() {
			return nil, unprocessable("Invalid request.\n\nAn author or committer needs a name and an email.")
		}
	}
	commit, err := h.Git.WriteCommit(gitstore.Commit{
		Tree: in.Tree, Parents: in.Parents, Author: *author, Committer: *committer, Message: in.Message,
	})
	if err != nil {
		return nil, err
	}
	if signs {
		h.signed[commit.SHA] = true
	}
	return c.created(c.gitCommit(commit))
}

func (v view) gitCommit(c gitstore.Commit) object {
	signed, reason := v.hub.signed[c.SHA], "unsigned"
	if signed {
		reason = "valid"
	}
	return object{
		"sha": c.SHA, "node_id": nodeID("C", c.SHA), "url": v.api("/git/commits/%s", c.SHA), "html_url": v.web("/commit/%s", c.SHA),
		"author": c.Author, "committer": c.Committer, "message": strings.TrimRight(c.Message, "\n"),
		"tree": object{"sha": c.Tree, "url": v.api("/git/trees/%s", c.Tree)},
		"parents": lists.Map(c.Parents, func(sha string) object {
			return object{"sha": sha, "url": v.api("/git/commits/%s", sha), "html_url": v.web("/commit/%s", sha)}
		}),
		"verification": object{"verified": signed, "reason": reason, "signature": nil, "payload": nil, "verified_at": nil},
	}
}
