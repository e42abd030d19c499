package resultstest

import (
	"os"
	"testing"

	"github.com/nightbump/nightbump/internal/lists"
	"github.com/nightbump/nightbump/internal/measure"
	"github.com/nightbump/nightbump/internal/pin"
	"github.com/nightbump/nightbump/internal/target/inferencex"
	"github.com/nightbump/nightbump/internal/testkit/sharedtest"
)

// RealFamily is a family of the reference checkout of InferenceX.
type RealFamily struct {
	Name  string
	Keys  []string
	Sweep measure.Selection
}

// RealFamilies returns every family of the reference checkout, or skips the test.
func RealFamilies(tb testing.TB) []RealFamily {
	tb.Helper()
	repo, err := inferencex.Load(os.DirFS(sharedtest.Path(tb, "inferencex/checkout")))
	if err != nil {
		tb.Fatal(err)
	}
	var families []RealFamily
	for _, pins := range lists.GroupBy(repo.Pins(), func(p pin.Pin) string { return p.Family }) {
		keys := lists.Map(pins, func(p pin.Pin) string { return p.Key })
		matrix, err := repo.Matrix(keys, inferencex.Filter{})
		if err != nil {
			tb.Fatal(err)
		}
		families = append(families, RealFamily{Name: pins[0].Family, Keys: keys, Sweep: matrix.Selection()})
	}
	return families
}
