package resultstest

import (
	"os"
	"slices"
	"testing"

	"github.com/nightbump/nightbump/internal/measure"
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
	for _, pin := range repo.Pins() {
		i := slices.IndexFunc(families, func(f RealFamily) bool { return f.Name == pin.Family })
		if i < 0 {
			i, families = len(families), append(families, RealFamily{Name: pin.Family})
		}
		families[i].Keys = append(families[i].Keys, pin.Key)
	}
	for i, family := range families {
		matrix, err := repo.Matrix(family.Keys, inferencex.Filter{})
		if err != nil {
			tb.Fatal(err)
		}
		families[i].Sweep = matrix.Selection()
	}
	return families
}
