package registry

import (
	"encoding/json"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestVersionOrder(t *testing.T) {
	var previous version
	for text := range strings.FieldsSeq(`0.5.9 0.5.10-dev.2 0.5.10-dev.10 0.5.10a1 0.5.10-beta.1 0.5.10rc0 0.5.10-rc0.pre3
		0.5.10rc9 0.5.10rc9.post1 0.5.10rc24 0.5.10 0.5.10.post1 0.5.10.post10 0.5.10.1 0.6 1`) {
		v, ok := parseVersion(text)
		if !ok || v.compare(previous) <= 0 {
			t.Errorf("%s (%v) does not follow %v", text, v, previous)
		}
		previous = v
	}
	if v, ok := parseVersion("0.99999999999999999999.0"); ok {
		t.Errorf("an overflowing version reads as %v", v)
	}
}

func TestTrimKeepsTheNewestAndWhatIsNotItsOwn(t *testing.T) {
	c := &cache{dir: t.TempDir()}
	notes := filepath.Join(c.dir, "notes.txt")
	if err := os.WriteFile(notes, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	c.write([]byte("old"))
	c.write([]byte("new"))
	for _, path := range []string{notes, c.path(digestOf([]byte("old")))} {
		if err := os.Chtimes(path, time.Time{}, time.Now().Add(-time.Hour)); err != nil {
			t.Fatal(err)
		}
	}
	c.trim(1)
	_, old := c.read(digestOf([]byte("old")))
	_, recent := c.read(digestOf([]byte("new")))
	if _, err := os.Stat(notes); old || !recent || err != nil {
		t.Errorf("old kept: %v, new kept: %v, notes: %v", old, recent, err)
	}
}

func FuzzTag(f *testing.F) {
	for _, seed := range []string{"v0.5.8.post1-cu130-runtime", "nightly_202608201032", "1.3.0-dev.1-cuda13", "v1.0.0-rocm10-mi35x-20260229"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, name string) {
		stack(name, imageConfig{})
		parseVersion(name)
		if date, ok := parseDate(name); ok && date.Location() != time.UTC {
			t.Errorf("%q reads as %s", name, date)
		}
		for _, r := range builtIn() {
			parsed, ok := r.parse(name)
			if ok && (!validTag(name) || compareRank(parsed, parsed) != 0 || !parsed.criteria(r.Channel).matches(parsed)) {
				t.Errorf("%q reads as %+v", name, parsed)
			}
		}
	})
}

func FuzzNextPage(f *testing.F) {
	at := &url.URL{Scheme: "https", Host: "registry.test", Path: "/v2/a/tags/list"}
	f.Add(`</first>; rel="prev", </v2/a/tags/list?last=b>; rel="next"`)
	f.Add(`<//other.test/>; rel=next`)
	f.Fuzz(func(t *testing.T, header string) {
		if next, _ := nextPage(at, header); next != nil && next.Host != at.Host {
			t.Errorf("%q leads to %s", header, next)
		}
	})
}

func FuzzConfig(f *testing.F) {
	f.Add(`{"created":"2026-01-01T00:00:00Z","config":{"Env":["CUDA_VERSION=13"]},"history":[{"created_by":"ARG ROCM_VERSION=7"}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		var file configFile
		if json.Unmarshal([]byte(text), &file) != nil {
			return
		}
		for name, value := range stack("", file.summary()) {
			if strings.ContainsAny(value, " \n<>[]|`@") {
				t.Errorf("%s is %q, which is no plain text", name, value)
			}
		}
	})
}
