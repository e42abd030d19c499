package inferencex

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/nightbump/nightbump/internal/files/input"
	"github.com/nightbump/nightbump/registry"
)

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
}

// NewChange returns the change that makes moves, which must be of one family.
func (r *Repo) NewChange(moves []Move) (Change, error) {
	c, err := r.NewJointChange(moves)
	if err == nil && c.Family == "" {
		return Change{}, input.Errorf("the keys of one bump must be of one family; these are of several: %s", strings.Join(c.movedKeys(), ", "))
	}
	return c, err
}

// NewJointChange is NewChange for moves of any families. Where there are
// several, Family is empty and Keys holds the keys of them all.
func (r *Repo) NewJointChange(moves []Move) (Change, error) {
	if len(moves) == 0 {
		return Change{}, input.Errorf("a change needs at least one image to move")
	}
	c := Change{Agentic: true, Moves: slices.Clone(moves)}
	slices.SortStableFunc(c.Moves, func(a, b Move) int { return cmp.Compare(a.Key, b.Key) })
	families := map[string]bool{}
	for i, move := range c.Moves {
		e, err := r.usable(move.Key)
		if err != nil {
			return Change{}, err
		}
		if _, err := registry.ParseRef(move.To); err != nil {
			return Change{}, input.Errorf("%s: %v", move.Key, err)
		}
		if move.To == move.From || i > 0 && c.Moves[i-1].Key == move.Key {
			return Change{}, input.Errorf("%s must move once, and to another image", move.Key)
		}
		families[e.Family], c.Family, c.Agentic = true, e.Family, c.Agentic && e.Agentic
	}
	if len(families) > 1 {
		c.Family = ""
	}
	for _, e := range r.entries {
		if families[e.Family] {
			c.Keys = append(c.Keys, e.Key)
		}
	}
	slices.Sort(c.Keys)
	return c, nil
}

func (c Change) movedKeys() []string {
	keys := make([]string, len(c.Moves))
	for i, move := range c.Moves {
		keys[i] = move.Key
	}
	return keys
}

// maxSentence is the length that InferenceX's changelog convention allows.
const maxSentence = 120

// Description returns the changelog entry's sentences: one for each pair of images.
func (c Change) Description() []string {
	var sentences []string
	for _, move := range c.Moves {
		sentences = append(sentences, move.sentence())
	}
	return distinct(sentences)
}

// sentence is the fullest account of a move that fits. Without From it names
// only the new image.
func (m Move) sentence() string {
	subject := strings.Join(strings.Fields("Update the "+m.Engine+" image"), " ")
	from, to := splitImage(m.From), splitImage(m.To)
	between := func(a, b string) string { return fmt.Sprintf("%s from %s to %s.", subject, a, b) }
	var forms []string
	switch {
	case m.From == "":
	case from.repository != to.repository:
		forms = []string{
			between(from.repository+":"+from.tag, to.repository+":"+to.tag),
			between(path.Base(from.repository)+":"+from.tag, path.Base(to.repository)+":"+to.tag),
			fmt.Sprintf("%s to %s:%s.", subject, to.repository, to.tag),
		}
	case from.tag != to.tag:
		forms = []string{between(from.tag, to.tag)}
	case to.digest != "":
		forms = []string{fmt.Sprintf("%s %s to the build with digest %s.", subject, to.tag, to.digest)}
	}
	forms = append(forms, fmt.Sprintf("%s to %s.", subject, to.tag))
	for _, form := range forms {
		if len(form) <= maxSentence {
			return form
		}
	}
	return forms[len(forms)-1][:maxSentence-len("...")] + "..."
}

// shortImage is a reference with its hashes cut to eight digits.
type shortImage struct{ repository, tag, digest string }

// longHash is longer than any date stamp.
var longHash = regexp.MustCompile(`([0-9a-f]{8})[0-9a-f]{12,}`)

// ShortHashes cuts each commit and digest in a text to eight digits.
func ShortHashes(text string) string { return longHash.ReplaceAllString(text, "$1") }

func splitImage(image string) shortImage {
	ref, err := registry.ParseRef(image)
	if err != nil {
		return shortImage{tag: image}
	}
	return shortImage{ref.Repository(), ShortHashes(cmp.Or(ref.Tag(), ref.Digest())), ShortHashes(ref.Digest())}
}
