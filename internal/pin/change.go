package pin

import "slices"

// Move takes one key to a new image.
type Move struct {
	Key    string
	From   string // as written in the master config
	To     string // exactly as it will be written
	Digest string // of To's index; empty only for an image given by hand
	Engine string // such as "vLLM"; empty for a custom image
}

// Change is a bump's whole edit. The diff, the changelog entry, the title and
// the body all derive from it, so they cannot disagree.
type Change struct {
	Family  string
	Keys    []string // every key of the family, moved or not, sorted
	Agentic bool
	Moves   []Move // sorted by key
	// Unswept are those of Keys that the sweep leaves out, as another key measures their points.
	Unswept []string `json:",omitempty"`
}

// SweptKeys returns the keys that the change's sweep runs.
func (c Change) SweptKeys() []string {
	return slices.DeleteFunc(slices.Clone(c.Keys), func(key string) bool { return slices.Contains(c.Unswept, key) })
}
