package inferencex_test

import (
	"bytes"
	"encoding/json"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/nightbump/nightbump/internal/inferencex"
	"github.com/nightbump/nightbump/internal/sharedtest"
)

func realRepo(tb testing.TB) *inferencex.Repo {
	tb.Helper()
	return must(inferencex.Load(os.DirFS(sharedtest.Path(tb, "inferencex/checkout"))))(tb)
}

// must unwraps a result: must(f())(t).
func must[T any](value T, err error) func(testing.TB) T {
	return func(tb testing.TB) T {
		tb.Helper()
		if err != nil {
			tb.Fatal(err)
		}
		return value
	}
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
