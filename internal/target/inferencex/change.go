package inferencex

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/nightbump/nightbump/internal/files/input"
	"github.com/nightbump/nightbump/internal/pin"
	"github.com/nightbump/nightbump/registry"
)

// NewChange returns the change that makes moves, which must be of one family.
func (r *Repo) NewChange(moves []pin.Move) (pin.Change, error) {
	c, err := r.NewJointChange(moves)
	if err == nil && c.Family == "" {
		return pin.Change{}, input.Errorf("the keys of one bump must be of one family; these are of several: %s", strings.Join(movedKeys(c), ", "))
	}
	return c, err
}

// NewJointChange is NewChange for moves of any families. Where there are
// several, Family is empty and Keys holds the keys of them all.
func (r *Repo) NewJointChange(moves []pin.Move) (pin.Change, error) {
	if len(moves) == 0 {
		return pin.Change{}, input.Errorf("a change needs at least one image to move")
	}
	c := pin.Change{Agentic: true, Moves: slices.Clone(moves)}
	slices.SortStableFunc(c.Moves, func(a, b pin.Move) int { return cmp.Compare(a.Key, b.Key) })
	families := map[string]bool{}
	for i, move := range c.Moves {
		e, err := r.usable(move.Key)
		if err != nil {
			return pin.Change{}, err
		}
		if _, err := registry.ParseRef(move.To); err != nil {
			return pin.Change{}, input.Errorf("%s: %v", move.Key, err)
		}
		if move.To == move.From || i > 0 && c.Moves[i-1].Key == move.Key {
			return pin.Change{}, input.Errorf("%s must move once, and to another image", move.Key)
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
	unswept, err := r.EvalOnlyKeys(c)
	c.Unswept = unswept
	return c, err
}

func movedKeys(c pin.Change) []string {
	keys := make([]string, len(c.Moves))
	for i, move := range c.Moves {
		keys[i] = move.Key
	}
	return keys
}

// smokedKeys are the moved keys that the sweep will run.
func smokedKeys(c pin.Change) []string {
	return slices.DeleteFunc(movedKeys(c), func(key string) bool { return slices.Contains(c.Unswept, key) })
}

// maxSentence is the length that InferenceX's changelog convention allows.
const maxSentence = 120

// Description returns the changelog entry's sentences: one for each pair of images.
func Description(c pin.Change) []string {
	var sentences []string
	for _, move := range c.Moves {
		sentences = append(sentences, sentence(move))
	}
	return distinct(sentences)
}

// sentence is the fullest account of a move that fits. Without From it names
// only the new image.
func sentence(m pin.Move) string {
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

func splitImage(image string) shortImage {
	ref, err := registry.ParseRef(image)
	if err != nil {
		return shortImage{tag: image}
	}
	return shortImage{ref.Repository(), pin.ShortHashes(cmp.Or(ref.Tag(), ref.Digest())), pin.ShortHashes(ref.Digest())}
}
