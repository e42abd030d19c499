// Package merge joins two edits of a text file.
package merge

import (
	"slices"

	udiff "github.com/aymanbagabas/go-udiff"
)

// Lines joins two edits of a file, unless they touch the same line.
func Lines(base, ours, theirs []byte) ([]byte, bool) {
	edits := udiff.Lines(string(base), string(theirs))
	theirEdits := len(edits)
	for _, our := range udiff.Lines(string(base), string(ours)) {
		if slices.Contains(edits[:theirEdits], our) {
			continue
		}
		if slices.ContainsFunc(edits[:theirEdits], func(their udiff.Edit) bool { return collide(our, their) }) {
			return nil, false
		}
		edits = append(edits, our)
	}
	merged, err := udiff.ApplyBytes(base, edits)
	return merged, err == nil
}

// collide also holds for two insertions at one place, whose order nobody knows.
func collide(a, b udiff.Edit) bool {
	return a.Start < b.End && b.Start < a.End || a.Start == b.Start && a.End == b.End
}
