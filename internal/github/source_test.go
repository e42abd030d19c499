package github

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"io/fs"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

func tarball(tb testing.TB, files map[string]string) []byte {
	var out bytes.Buffer
	zipped := gzip.NewWriter(&out)
	archive := tar.NewWriter(zipped)
	do(tb, archive.WriteHeader(&tar.Header{Typeflag: tar.TypeSymlink, Name: "root/link.py", Linkname: "a/args.py"}))
	for name, text := range files {
		do(tb, archive.WriteHeader(&tar.Header{Name: "root/" + name, Size: int64(len(text))}))
		must(archive.Write([]byte(text)))(tb)
	}
	do(tb, errors.Join(archive.Close(), zipped.Close()))
	return out.Bytes()
}

func TestSource(t *testing.T) {
	whole := string(tarball(t, map[string]string{
		"a/args.py": "--flag", "b.cu": "getenv", "logo.png": "x", "binary.py": "\x00", "../out.py": "x", "huge.py": strings.Repeat("x", maxSourceFile+1),
	}))
	client := connect(t, map[string]http.HandlerFunc{
		"/repos/up/engine/tarball/abc1234": answer(302, "", "Location", "/whole?token=signed"),
		"/repos/up/engine/tarball/v1/cut":  answer(302, "", "Location", "/cut?token=signed"),
		"/repos/up/engine/tarball/gone":    notFound,
		"/cut":                             answer(200, whole[:len(whole)-4]),
		"/whole": func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Authorization") == "" {
				answer(200, whole)(w, r)
			}
		},
	})
	files := must(client.Source(t.Context(), "https://elsewhere.example/up/engine.git", "abc1234"))(t)
	do(t, fstest.TestFS(files, "a/args.py", "b.cu"))
	if got := must(fs.Glob(files, "*"))(t); !slices.Equal(got, []string{"a", "b.cu"}) || string(must(fs.ReadFile(files, "a/args.py"))(t)) != "--flag" {
		t.Errorf("kept %q", got)
	}
	if _, err := client.Source(t.Context(), "up/engine", "v1/cut"); err == nil || errors.Is(err, fs.ErrNotExist) || strings.Contains(err.Error(), "signed") {
		t.Errorf("a cut download gave %v", err)
	}
	for _, asked := range [][2]string{{"up/engine", "gone"}, {"up/engine", ""}, {"up/engine", "x/../abc1234"}, {"up/engine", "abc1234?x"}, {"", "abc1234"}} {
		if _, err := client.Source(t.Context(), asked[0], asked[1]); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%q gave %v", asked, err)
		}
	}
}

func TestRepoOf(t *testing.T) {
	for address, want := range map[string]string{
		"o/r": "o/r", "https://git.example/o/r.js/": "o/r.js", "git@git.example:o/r.git": "o/r", "ssh://git@git.example:22/o/r": "o/r", "git.example/o/r": "o/r",
		"o/..": "", "https://git.example/o": "", "https://git.example/o/r/tree/main": "", "o/r?x": "", "r": "",
	} {
		if got, ok := RepoOf(address); got != want || ok != (want != "") {
			t.Errorf("%s: got %q", address, got)
		}
	}
}

func FuzzReadSource(f *testing.F) {
	f.Add("a/b.py", "a", []byte{})
	f.Add("a.py", "a.py/b.py", tarball(f, map[string]string{"a.py": "x"}))
	f.Fuzz(func(t *testing.T, first, second string, raw []byte) {
		if repo, ok := RepoOf(first); ok && (!fs.ValidPath(repo) || strings.Count(repo, "/") != 1) {
			t.Errorf("%q names the repository %q", first, repo)
		}
		if files, err := readSource(bytes.NewReader(raw)); (files == nil) == (err == nil) {
			t.Errorf("got %v, %v", files, err)
		}
		if strings.ContainsRune(first+second, 0) || strings.HasSuffix("/"+first, "/") || strings.HasSuffix("/"+second, "/") {
			return // tar cannot hold these
		}
		files := must(readSource(bytes.NewReader(tarball(t, map[string]string{first: "x", second: "x"}))))(t)
		if data, err := fs.ReadFile(files, first); err == nil && string(data) != "x" {
			t.Errorf("%q holds %q", first, data)
		}
	})
}
