package lists

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestListsKeepTheOrderOfTheirInput(t *testing.T) {
	words := []string{"bb", "a", "cc", "a", "ddd"}
	length := func(word string) int { return len(word) }
	for name, c := range map[string][2]any{
		"Distinct":        {Distinct(words), []string{"bb", "a", "cc", "ddd"}},
		"Distinct of nil": {Distinct([]string(nil)), []string(nil)},
		"DistinctBy":      {DistinctBy(words, length), []string{"bb", "a", "ddd"}},
		"GroupBy":         {GroupBy(words, length), [][]string{{"bb", "cc"}, {"a", "a"}, {"ddd"}}},
		"IndexBy":         {IndexBy(words, length)[2], []string{"bb", "cc"}},
		"the input":       {words, []string{"bb", "a", "cc", "a", "ddd"}},
	} {
		if diff := cmp.Diff(c[1], c[0]); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
