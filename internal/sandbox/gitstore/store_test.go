package gitstore

import (
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

var author = Signature{Name: "maintainer", Email: "m@example.com", Date: time.Unix(1_790_000_000, 0).UTC()}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newStore(t *testing.T, files map[string]File) (*Store, string) {
	t.Helper()
	s := must(Init(filepath.Join(t.TempDir(), "repo.git"), "main"))
	t.Cleanup(func() { _ = s.Close() })
	if err := s.Import("main", "Start", author, files); err != nil {
		t.Fatal(err)
	}
	return s, must(s.Refs())["refs/heads/main"]
}

func TestIgnoresTheUsersGit(t *testing.T) {
	home := t.TempDir()
	if err := os.WriteFile(filepath.Join(home, ".gitconfig"), []byte("[broken"), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("HOME", home)
	t.Setenv("GIT_OBJECT_DIRECTORY", filepath.Join(home, "absent"))
	t.Setenv("GIT_DEFAULT_HASH", "sha256")
	const name = "a \"folder\"/新\\.txt"
	s, head := newStore(t, map[string]File{name: {Mode: ModeFile, Data: []byte("a\r\n")}})
	if got := must(fs.ReadFile(must(s.FS(head)), name)); string(got) != "a\r\n" {
		t.Errorf("read %q", got)
	}
}

func TestRefsLooseOrPacked(t *testing.T) {
	s, first := newStore(t, nil)
	second := must(s.WriteCommit(Commit{Tree: must(s.Commit(first)).Tree, Author: author, Committer: author, Message: "Second"})).SHA
	err := s.MoveRef("refs/heads/a/b", "", first)
	must(s.git(nil, "pack-refs", "--all"))
	if err := errors.Join(err, s.MoveRef("refs/heads/main", first, second)); err != nil {
		t.Fatal(err)
	}
	if s.MoveRef("refs/heads/main", first, "") == nil || s.MoveRef("refs/heads/a/b", "", second) == nil {
		t.Error("moved a ref from where it was not")
	}
	if diff := cmp.Diff(map[string]string{"refs/heads/main": second, "refs/heads/a/b": first}, must(s.Refs())); diff != "" {
		t.Error(diff)
	}
}

func TestMerge(t *testing.T) {
	const text = "1\n2\n3\n4\n5\n"
	s, base := newStore(t, map[string]File{"f": {Mode: ModeFile, Data: []byte(text)}})
	commit := func(content string) string {
		files := map[string]Entry{}
		if content != "" {
			files["f"] = Entry{Mode: ModeFile, SHA: must(s.WriteBlob([]byte(content)))}
		}
		return must(s.WriteCommit(Commit{Tree: must(s.WriteTree(files)), Parents: []string{base}, Author: author, Committer: author})).SHA
	}
	for _, c := range []struct{ ours, theirs, want string }{
		{"0\n" + text, text + "6\n", "0\n" + text + "6\n"},
		{text, "new\n", "new\n"},
		{text + "6\n", text + "7\n", "conflict"},
		{"", text + "6\n", "conflict"},
	} {
		got := "conflict"
		if tree, err := s.Merge(commit(c.ours), commit(c.theirs)); !errors.Is(err, ErrConflict) {
			got = string(must(fs.ReadFile(must(s.FS(must(tree, err))), "f")))
		}
		if got != c.want {
			t.Errorf("%q with %q: got %q, want %q", c.ours, c.theirs, got, c.want)
		}
	}
}

func TestSeesARefMoveAfterAQuietSpell(t *testing.T) {
	s, first := newStore(t, nil)
	for s.refs.times == nil {
		must(s.Refs())
	}
	must(s.git(nil, "update-ref", "refs/heads/pushed", first))
	if got := must(s.Refs())["refs/heads/pushed"]; got != first {
		t.Errorf("the new branch is at %q", got)
	}
}

// Random histories of random trees must read the same to git as to the store.
func TestAgreesWithGit(t *testing.T) {
	s, root := newStore(t, map[string]File{"a/kept": {Mode: ModeFile, Data: []byte("kept")}})
	random := rand.New(rand.NewPCG(1, 1)) //nolint:gosec // it must be repeatable
	names := []string{"a.b", "a/b", "a/c/d", "a-b/c", "a0", "b/新", "z"}
	commits := []string{root}
	pick := func() string { return commits[random.IntN(len(commits))] }
	for i := range 20 {
		files := must(s.Files(root))
		for _, name := range names {
			if size := random.IntN(4); size > 0 {
				files[name] = Entry{Mode: []string{ModeFile, ModeExecutable}[size%2], SHA: must(s.WriteBlob(make([]byte, size-1)))}
			}
		}
		who := Signature{Name: "m", Email: "m@example.com", Date: author.Date.Add(time.Duration(i+1) * time.Minute)}
		commit := must(s.WriteCommit(Commit{Tree: must(s.WriteTree(files)), Parents: slices.Compact([]string{pick(), pick()}), Author: who, Committer: who}))
		commits = append(commits, commit.SHA)

		unaided := &Store{dir: s.dir}
		if err := unaided.loadTrees(commit.Tree); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(unaided.appendEntries(nil, commit.Tree, ""), must(s.Entries(commit.SHA))); diff != "" {
			t.Fatal(diff)
		}
		a, b := pick(), pick()
		if got, want := must(s.MergeBase(a, b)), strings.Fields(string(must(s.git(nil, "merge-base", "--all", a, b)))); !slices.Contains(want, got) {
			t.Errorf("merge base %s, want one of %v", got, want)
		}
	}
	must(s.git(nil, "fsck", "--strict"))
}

func FuzzCommitRoundTrip(f *testing.F) {
	f.Add("maintainer", "m@example.com", "Subject\n\nparent x\n")
	f.Fuzz(func(t *testing.T, name, email, message string) {
		who := Signature{Name: name, Email: email, Date: author.Date}
		c := Commit{Tree: "t", Parents: []string{"a", "b"}, Author: who, Committer: author, Message: message}
		if diff := cmp.Diff(c, parseCommit(c.encode())); who.Valid() && diff != "" {
			t.Error(diff)
		}
	})
}
