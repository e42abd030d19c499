package inferencex_test

import (
	"bytes"
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/nightbump/nightbump/internal/measure"
	"github.com/nightbump/nightbump/internal/pin"
	"github.com/nightbump/nightbump/internal/target/inferencex"
	"github.com/nightbump/nightbump/internal/testkit/sharedtest"
)

func realRepo(tb testing.TB) *inferencex.Repo {
	tb.Helper()
	return must(inferencex.Load(os.DirFS(sharedtest.Path(tb, "inferencex/checkout"))))(tb)
}

func TestRealMatrixEqualsTheGenerators(t *testing.T) {
	repo := realRepo(t)
	keys := 0
	for line := range bytes.Lines(must(os.ReadFile(sharedtest.Path(t, "inferencex/matrix-aug.jsonl")))(t)) {
		var want, got struct {
			Key               string
			Throughput, Evals []any
		}
		if err := json.Unmarshal(line, &want); err != nil {
			t.Fatal(err)
		}
		got.Key = want.Key
		matrix := must(repo.Matrix([]string{want.Key}, inferencex.Filter{}))(t)
		if err := json.Unmarshal(must(json.Marshal(matrix))(t), &got); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s (-generator +ours):\n%s", want.Key, diff)
		}
		keys++
	}
	if keys != 208 || len(repo.Pins()) != keys {
		t.Errorf("compared %d of %d keys, want 208", keys, len(repo.Pins()))
	}
}

func TestRealBlockedKeys(t *testing.T) {
	repo := realRepo(t)
	reasons := map[string]int{}
	for _, pinned := range repo.Pins() {
		reason := must(repo.Blocked(pinned.Key))(t)
		for _, kind := range []string{"not in this repository", "has staged", "instead of the pinned image"} {
			if strings.Contains(reason, kind) {
				reasons[kind]++
			}
		}
	}
	equal(t, map[string]int{"not in this repository": 18, "has staged": 6, "instead of the pinned image": 2}, reasons)
}

func TestRealSmokeRunsStartEveryNewImage(t *testing.T) {
	repo := realRepo(t)
	families := map[string][]pin.Move{}
	for _, pinned := range repo.Pins() {
		// The pins stand in for the new images, which spares 133 edits.
		families[pinned.Family] = append(families[pinned.Family], pin.Move{Key: pinned.Key, To: pinned.Image})
	}
	var narrowed int
	var smokeHours, sweepHours float64
	for _, moves := range families {
		c := must(repo.NewJointChange(moves))(t)
		smoke, sweep := must(repo.Smoke(c))(t), must(repo.Sweep(c))(t)
		equal(t, generated(t, repo, smoke.Command), smoke.Expected)
		for _, move := range moves {
			if !slices.ContainsFunc(smoke.Expected.Points, func(p measure.Point) bool { return p.Image == move.To }) {
				t.Errorf("%s never starts %s", smoke.Command, move.To)
			}
		}
		must(repo.Remeasure(sweep.Points, sweep.Evals))(t)
		if smoke.Narrowed {
			narrowed++
		}
		smokeHours += smoke.Expected.GPUHours()
		sweepHours += sweep.GPUHours()
	}
	equal(t, 133, len(families))
	t.Logf("%d narrowed; smoke runs cost %.1f%% of the sweeps", narrowed, 100*smokeHours/sweepHours)
}

// BenchmarkLoad is a plan's share of this package.
func BenchmarkLoad(b *testing.B) {
	for b.Loop() {
		repo := realRepo(b)
		for _, pinned := range repo.Pins() {
			must(repo.Blocked(pinned.Key))(b)
			repo.TakesDigest(pinned.Key)
		}
	}
}
