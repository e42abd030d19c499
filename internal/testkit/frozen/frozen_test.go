package frozen

import (
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

// complaints counts what would have failed a test.
type complaints struct {
	testing.TB
	count int
}

func (c *complaints) Errorf(string, ...any) { c.count++ }

func TestLinesMayOnlyBeAdded(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := writeNew("testdata/flags-1.txt", []string{"--dir string\r", "--json bool"}); err != nil {
		t.Fatal(err)
	}
	if writeNew("testdata/flags-1.txt", nil) == nil {
		t.Error("a list was replaced")
	}
	for name, c := range map[string]struct {
		topic   string
		current []string
		want    int
	}{
		"added":   {"flags", []string{"--json bool", "--new int", "--dir string"}, 0},
		"removed": {"flags", []string{"--json bool"}, 1},
		"changed": {"flags", []string{"--json string", "--dir int"}, 2},
		"no list": {"routes", []string{"GET /"}, 1},
	} {
		got := &complaints{TB: t}
		Require(got, c.topic, c.current)
		if got.count != c.want {
			t.Errorf("%s: %d complaints, want %d", name, got.count, c.want)
		}
	}
}

func TestJSONPathsAreThoseOfTheEncoder(t *testing.T) {
	type left struct{ Clash, Kept int }
	type right struct{ Clash int }
	type node struct {
		left
		right
		Share    *float64 `json:"share,omitempty"`
		Seen     map[string][]time.Time
		Skipped  bool `json:"-"`
		Children []node
	}
	got := JSONPaths(t, "n", reflect.TypeFor[node]())
	slices.Sort(got)
	want := []string{"n.Children[].Kept integer", "n.Kept integer", "n.Seen.*[] time", "n.share number"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
