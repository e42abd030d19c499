package scan_test

import (
	"encoding/json"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/nightbump/nightbump/internal/target/generic/scan"
	"github.com/nightbump/nightbump/internal/testkit/sharedtest"
)

// label is one model-labelled line of the reference corpus.
type label struct {
	File, Image, Optional string
	Line                  int
	Floating, Fixture     bool
}

func TestPinsOfPublicRepositories(t *testing.T) {
	corpus := os.DirFS(sharedtest.Path(t, "data/pins"))
	read := func(name string) []byte {
		data, err := fs.ReadFile(corpus, name)
		must(t, err)
		return data
	}
	var expected, nonPins []label
	must(t, json.Unmarshal(read("expected.json"), &expected))
	must(t, json.Unmarshal(read("non-pins.json"), &nonPins))
	names, err := fs.Glob(corpus, "*__*")
	must(t, err)
	result := scanned(t, corpus)
	// The labels name images too, and are no part of any repository.
	pins := slices.DeleteFunc(slices.Clone(result.Pins), func(p scan.Pin) bool {
		repository, _, _ := strings.Cut(p.File, "/")
		return !slices.Contains(names, repository)
	})
	for _, want := range expected {
		i := slices.IndexFunc(pins, func(p scan.Pin) bool { return p.File == want.File && p.Line == want.Line && p.Image == want.Image })
		switch {
		case i < 0 && want.Optional == "":
			t.Errorf("missed %+v", want)
		case i >= 0 && (want.Floating || want.Fixture) && pins[i].Left == "":
			t.Errorf("would move %+v", want)
		}
	}
	moves := movesOfAll(&scan.Result{Pins: pins}, func(tag string) string { return strings.Replace(tag, "0.", "7.", 1) })
	for _, p := range pins {
		if p.Left == "" && !slices.ContainsFunc(expected, func(l label) bool { return l.File == p.File && l.Line == p.Line }) {
			t.Errorf("would move %s at line %d, which is no pin", p.Key, p.Line)
		}
	}
	edited, _, err := result.Edit(moves)
	must(t, err)
	for _, l := range nonPins {
		data, changed := edited[l.File]
		if changed && strings.Split(string(data), "\n")[l.Line-1] != strings.Split(string(read(l.File)), "\n")[l.Line-1] {
			t.Errorf("changed %s:%d", l.File, l.Line)
		}
	}
	t.Logf("%d pins, %d moved in %d files; problems: %v", len(pins), len(moves), len(edited), result.Problems)
}
