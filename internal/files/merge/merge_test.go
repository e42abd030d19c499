package merge

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestLinesJoinsEditsOfDifferentLines(t *testing.T) {
	sides := rapid.SliceOfN(rapid.IntRange(0, 3), 1, 30)
	for seed := range 300 {
		var base, ours, theirs, both strings.Builder
		clash := false
		for i, side := range sides.Example(seed) {
			line := func(changed bool, by string) string {
				if !changed {
					by = ""
				}
				return fmt.Sprintf("line %d%s\nkept %[1]d\n", i, by)
			}
			base.WriteString(line(false, ""))
			ours.WriteString(line(side&1 != 0, " ours"))
			theirs.WriteString(line(side&2 != 0, " theirs"))
			both.WriteString(line(side != 0, []string{"", " ours", " theirs", ""}[side]))
			clash = clash || side == 3
		}
		got, clean := Lines([]byte(base.String()), []byte(ours.String()), []byte(theirs.String()))
		if clean == clash || clean && string(got) != both.String() {
			t.Fatalf("seed %d: clean %t, clash %t:\n%s", seed, clean, clash, got)
		}
	}
}
