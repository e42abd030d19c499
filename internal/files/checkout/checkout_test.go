package checkout

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func tree(t *testing.T) Dir {
	t.Helper()
	dir, err := Open(t.TempDir())
	succeed(t, err, os.WriteFile(dir.at("a"), []byte("old"), 0o400), os.WriteFile(dir.at("b"), []byte("old"), 0o600))
	return dir
}

func (d Dir) at(name string) string { return filepath.Join(string(d), name) }

func succeed(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// holds requires exactly these files, so a stray temporary one fails too.
func holds(t *testing.T, d Dir, want map[string]string) {
	t.Helper()
	entries, err := os.ReadDir(string(d))
	succeed(t, err)
	got := map[string]string{}
	for _, entry := range entries {
		data, err := os.ReadFile(d.at(entry.Name()))
		succeed(t, err)
		got[entry.Name()] = string(data)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestReplaceKeepsModesAndLinks(t *testing.T) {
	d := tree(t)
	succeed(t, os.Symlink("b", d.at("link")), d.Replace(map[string][]byte{"a": []byte("new"), "link": []byte("newer")}))
	holds(t, d, map[string]string{"a": "new", "b": "newer", "link": "newer"})
	if info, err := os.Stat(d.at("a")); err != nil || info.Mode() != 0o400 {
		t.Errorf("a is now %v, %v", info, err)
	}
}

func TestReplaceWritesNothingUnlessAllIsReady(t *testing.T) {
	d, outside := tree(t), tree(t)
	succeed(t, os.Symlink(outside.at("b"), d.at("link")))
	for _, bad := range []string{"missing", "link"} {
		if err := d.Replace(map[string][]byte{"a": []byte("new"), bad: []byte("new")}); err == nil {
			t.Errorf("%s was accepted", bad)
		}
		holds(t, d, map[string]string{"a": "old", "b": "old", "link": "old"})
	}
}

func TestAFailedRenameRestoresTheFilesBeforeIt(t *testing.T) {
	d := tree(t)
	first, err1 := d.prepare("a", []byte("new"))
	second, err2 := d.prepare("b", []byte("new"))
	succeed(t, err1, err2, os.Remove(second.staged))
	if err := commit([]swap{first, second}); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
	holds(t, d, map[string]string{"a": "old", "b": "old"})
}

func TestLockExcludesAnotherEdit(t *testing.T) {
	d := tree(t)
	unlock, err := d.Lock(t.Context())
	succeed(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := d.Lock(ctx); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a second lock gave %v", err)
	}
	unlock()
	unlock, err = d.Lock(t.Context())
	succeed(t, err)
	unlock()
}

func TestWebURL(t *testing.T) {
	const page = "https://github.com/acme/bench.v2"
	for remote, want := range map[string]string{
		page + "/":                         page,
		"git@github.com:acme/bench.v2.git": page,
		"ssh://git@ssh.github.com:443/acme/bench.v2.git": page,
		"https://bot:" + "word@github.com/acme/bench.v2": page,
		"/srv/git/bench.git":                             "",
		"../acme/bench":                                  "",
		"work:acme/bench":                                "",
	} {
		if got := webURL(remote); got != want {
			t.Errorf("%s gave %q, want %q", remote, got, want)
		}
	}
}
