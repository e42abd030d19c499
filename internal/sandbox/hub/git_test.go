package hub_test

import (
	"net/http"
	"os/exec"
	"strings"
	"testing"

	"github.com/nightbump/nightbump/internal/sandbox/gitstore"
	"github.com/nightbump/nightbump/internal/sandbox/hub"
	st "github.com/nightbump/nightbump/internal/sandbox/sandboxtest"
)

// git runs the real command in the bare repository.
func (f fixture) git(t *testing.T, args ...string) string {
	t.Helper()
	cmd := exec.Command("git", append([]string{"-c", "user.name=maintainer", "-c", "user.email=m@example.com"}, args...)...)
	cmd.Dir, cmd.Env = f.dir, gitstore.Environ()
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("git %v: %v\n%s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

func TestTrees(t *testing.T) {
	f := start(t, hub.Timing{})
	base := f.bot.Get("git/trees/main").Text("sha")
	blob := f.bot.Want(created, post, "git/blobs", st.Object{"content": "aGk=", "encoding": "base64"}).Text("sha")
	equal(t, "blob", f.bot.Get("git/blobs/%s", blob).Text("content"), "aGk=\n")
	file := func(path string, sha any) st.Object {
		return st.Object{"path": path, "mode": "100644", "type": "blob", "sha": sha}
	}
	paths := func(body st.Object) []string {
		return f.bot.Get("git/trees/%s?recursive=0", f.bot.Want(created, post, "git/trees", body).Text("sha")).Get("tree").Each("path")
	}
	equal(t, "without base_tree", paths(st.Object{"tree": []any{file("x/y", blob)}}), []string{"x", "x/y"})
	equal(t, "with a null sha", paths(st.Object{"base_tree": base, "tree": []any{file("docs/a.md", nil)}}),
		[]string{".github", ".github/workflows", ".github/workflows/test.yml", "log"})
	equal(t, "with a subtree", len(paths(st.Object{"tree": []any{st.Object{"path": "in", "mode": "040000", "sha": base}}})), 7)

	for _, entry := range []st.Object{
		file("absent", nil), file("x", base), file("../x", blob), file(".git/config", blob),
		{"path": "x", "mode": "644", "sha": blob}, {"path": "x", "mode": "100644"}, {"path": "x", "mode": "100644", "sha": blob, "content": ""},
	} {
		f.direct.Want(refused, post, "git/trees", st.Object{"base_tree": base, "tree": []any{entry}})
	}
	f.bot.Want(notFound, get, "git/blobs/"+base, nil)
}

func TestCommitsRepeat(t *testing.T) {
	f := start(t, hub.Timing{})
	main := f.bot.Get("commits/main")
	commit := func(status int, date, parent string) string {
		return f.bot.Want(status, post, "git/commits", st.Object{
			"message": "Same\n\n相同\n", "tree": main.Text("commit.tree.sha"), "parents": []string{parent},
			"author": st.Object{"name": "bot", "email": "bot@users.noreply.github.com", "date": date},
		}).Text("sha")
	}
	const noon = "2026-10-27T12:00:00Z"
	sha := commit(created, noon, main.Text("sha"))
	equal(t, "the same commit again", commit(created, noon, main.Text("sha")), sha)
	if commit(created, "2026-10-27T12:00:01Z", main.Text("sha")) == sha {
		t.Error("the date does not count")
	}
	commit(refused, noon, main.Text("sha")[:12])
	equal(t, "read back", fields(f.bot.Get("commits/%s", sha), "author.login", "commit.committer.date", "commit.message"), "bot "+noon+" Same\n\n相同")
	equal(t, "an unknown author", main.Text("author"), "null")
	f.git(t, "fsck", "--strict")
}

func TestRefs(t *testing.T) {
	f := start(t, hub.Timing{})
	main := f.bot.Get("git/ref/heads/main").Text("object.sha")
	ahead := f.bot.Commit("a/b", "Ahead", nil)
	for _, ref := range []string{"refs/heads/a/b", "refs/heads/a", "heads/x", "refs/heads/a..b", "refs/pull/1/head"} {
		f.bot.Want(refused, post, "git/refs", st.Object{"ref": ref, "sha": main})
	}
	f.bot.Want(notFound, get, "git/ref/heads/a", nil)
	equal(t, "a prefix match", f.bot.Get("git/matching-refs/heads/a").Each("ref"), []string{"refs/heads/a/b"})
	f.bot.Want(refused, patch, "git/refs/heads/main", st.Object{"sha": ahead})
	equal(t, "going back", f.bot.Want(refused, patch, "git/refs/heads/a/b", st.Object{"sha": main}).Text("message"), "Update is not a fast forward")
	f.bot.Want(ok, patch, "git/refs/heads/a/b", st.Object{"sha": main, "force": true})
	f.bot.Want(http.StatusNoContent, remove, "git/refs/heads/a/b", nil)
	f.bot.Want(refused, remove, "git/refs/heads/a/b", nil)
	f.maintainer.Want(refused, remove, "git/refs/heads/main", nil)
	equal(t, "git's branches", f.git(t, "branch"), "* main")
}

func TestContents(t *testing.T) {
	f := start(t, hub.Timing{})
	f.bot.Commit("big", "Grow", map[string]string{"docs/big": strings.Repeat("x", 1<<20+1)})
	equal(t, "a small file", fields(f.bot.Get("contents/docs/a.md"), "content", "encoding"), "YQo=\n base64")
	equal(t, "a large file", fields(f.bot.Get("contents/docs/big?ref=big"), "content", "encoding", "size"), " none 1048577")
	equal(t, "a folder", f.bot.Get("contents/docs?ref=big").Each("name"), []string{"a.md", "big"})
	f.bot.Want(notFound, get, "contents/docs/big", nil)
	f.bot.Want(notFound, get, "contents/log?ref=absent", nil)
}

func TestCompareAndMerge(t *testing.T) {
	f := start(t, hub.Timing{})
	head := f.bot.Commit("a", "Ours", map[string]string{"log": "1\n2\n"})
	main := f.maintainer.Commit("main", "Docs", map[string]string{"docs/a.md": "b\n"})
	equal(t, "compare", fields(f.bot.Get("compare/main...a"), "status", "behind_by", "commits.0.sha", "files.0.patch", "files.1"), "diverged 1 "+head+" @@ -1 +1,2 @@\n 1\n+2 null")
	equal(t, "a path's history", f.bot.Get("commits?sha=a&path=docs").Each("commit.message"), []string{"Start"})
	equal(t, "an author's commits", f.bot.Get("commits?author=maintainer").Each("sha"), []string{main})

	merge := st.Object{"base": "a", "head": "main"}
	equal(t, "parents", f.bot.Want(created, post, "merges", merge).Get("parents").Each("sha"), []string{head, main})
	equal(t, "merged files", f.bot.File("a", "log")+f.bot.File("a", "docs/a.md"), "1\n2\nb\n")
	f.bot.Want(http.StatusNoContent, post, "merges", merge)
	f.maintainer.Commit("main", "Theirs", map[string]string{"log": "1\n3\n"})
	f.bot.Want(http.StatusConflict, post, "merges", merge)
	f.bot.Want(notFound, post, "merges", st.Object{"base": "a", "head": "absent"})
}

func TestDirectPushes(t *testing.T) {
	f := start(t, hub.Timing{})
	f.pull(false)
	clone := t.TempDir()
	f.git(t, "clone", "--quiet", "--branch", "bot/a", ".", clone)
	f.git(t, "-C", clone, "commit", "--quiet", "--amend", "-m", "By hand")
	f.git(t, "-C", clone, "push", "--quiet", "--force")
	equal(t, "head", f.bot.Get("pulls/1").Text("head.sha"), f.git(t, "-C", clone, "rev-parse", "HEAD"))
	equal(t, "the run it starts", fields(f.bot.Get("actions/runs"), "total_count", "workflow_runs.0.actor.login"), "1 maintainer")

	f.git(t, "-C", clone, "push", "--quiet", "origin", "HEAD:main")
	equal(t, "events", f.bot.Get("issues/1/events").Each("event"), []string{"head_ref_force_pushed", "merged", "closed"})
}
