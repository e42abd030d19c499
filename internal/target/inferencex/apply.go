package inferencex

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/nightbump/nightbump/internal/files/input"
	"github.com/nightbump/nightbump/internal/files/yamledit"
	"github.com/nightbump/nightbump/internal/pin"
	"github.com/nightbump/nightbump/registry"
)

// Apply returns the master configs and recipes that a change alters, with only
// the bytes of its images replaced. It gives an *input.Error when a pin is no
// longer the move's From, or when the edit would move another key too.
func (r *Repo) Apply(c pin.Change) (map[string][]byte, error) {
	plan := edits{}
	users := r.recipeUsers()
	for _, move := range c.Moves {
		e, err := r.usable(move.Key)
		if err != nil {
			return nil, err
		}
		if e.Image != move.From {
			return nil, input.At(e.File, e.Line, "%s now pins %s, not %s", e.Key, e.Image, move.From)
		}
		plan.add(e.File, yamledit.Field(e.node, "image"), move.To)
		if err := r.planRecipes(plan, move, users); err != nil {
			return nil, err
		}
	}
	files, err := plan.write(r.files)
	if err != nil {
		return nil, err
	}
	// Aliases, merge keys and shared recipes tie keys together in more ways than
	// are worth predicting, so the result is read back and compared.
	after, err := r.With(files)
	if err != nil {
		return nil, err
	}
	if err := r.verify(after, c, users, files); err != nil {
		return nil, err
	}
	return files, nil
}

// edits are new values for nodes, by file.
type edits map[string]map[*yaml.Node]string

// add keeps the first value given for a node; verify reports whoever lost.
func (p edits) add(file string, node *yaml.Node, value string) {
	if p[file] == nil {
		p[file] = map[*yaml.Node]string{}
	}
	if p[file][node] == "" {
		p[file][node] = value
	}
}

func (p edits) write(files tree) (map[string][]byte, error) {
	written := map[string][]byte{}
	for _, path := range slices.Sorted(maps.Keys(p)) {
		values := p[path]
		// An alias stays one where its anchor gets the same value.
		maps.DeleteFunc(values, func(node *yaml.Node, value string) bool { return values[node.Alias] == value })
		f, err := files.read(path)
		if err != nil {
			return nil, err
		}
		if written[path], err = yamledit.Replace(path, f.data, values); err != nil {
			return nil, err
		}
	}
	return written, nil
}

// recipeUse is one key's use of a recipe.
type recipeUse struct {
	*entry
	ref recipeRef
}

// recipeUsers returns the uses of each recipe file. It reads none of them.
func (r *Repo) recipeUsers() map[string][]recipeUse {
	users := map[string][]recipeUse{}
	for _, e := range r.entries {
		for _, ref := range r.recipes(e) {
			users[ref.path] = append(users[ref.path], recipeUse{e, ref})
		}
	}
	return users
}

// planRecipes rewrites the fields of a key's recipes that hold its old image,
// except those in variants that only other keys run.
func (r *Repo) planRecipes(plan edits, move pin.Move, users map[string][]recipeUse) error {
	for _, path := range r.RecipeFiles(move.Key) {
		ours, theirs := map[*yaml.Node]bool{}, map[*yaml.Node]bool{}
		for _, use := range users[path] {
			images, err := r.imagesOf(use.ref)
			if err != nil {
				return err
			}
			for _, image := range images {
				if use.Key == move.Key {
					ours[image.node] = true
				} else {
					theirs[image.node] = true
				}
			}
		}
		all, err := r.imagesOf(recipeRef{path: path})
		if err != nil {
			return err
		}
		for _, image := range all {
			to := spelledLike(move, image.Image)
			if registry.SameImage(image.Image, move.From) && to != image.Image && (ours[image.node] || !theirs[image.node]) {
				plan.add(path, image.node, to)
			}
		}
	}
	return nil
}

// spelledLike returns To for a field that holds From, with or without enroot's #
// after the host as that field has it.
func spelledLike(m pin.Move, field string) string {
	enroot := strings.Contains(field, "#")
	if enroot == strings.Contains(m.From, "#") {
		return m.To
	}
	if !enroot {
		return strings.Replace(m.To, "#", "/", 1)
	}
	host, _, _ := strings.Cut(field, "#")
	if rest, found := strings.CutPrefix(m.To, host+"/"); found {
		return host + "#" + rest
	}
	return m.To
}

// verify requires that the keys of a change have moved, and no others.
func (r *Repo) verify(after *Repo, c pin.Change, users map[string][]recipeUse, files map[string][]byte) error {
	moves := map[string]pin.Move{}
	for _, move := range c.Moves {
		moves[move.Key] = move
	}
	for _, e := range r.entries {
		want := e.Image
		if move, moved := moves[e.Key]; moved {
			want = move.To
		}
		if got, _ := after.Pin(e.Key); got.Image != want && e.err == nil {
			return input.At(e.File, e.Line, "%s shares its image with %s through a YAML alias or merge key; "+
				"move them together to one image, or give each its own image line", e.Key, othersMoved(c, e))
		}
	}
	for _, path := range slices.Sorted(maps.Keys(files)) {
		for _, use := range users[path] {
			if err := r.verifyRecipe(after, c, use, moves[use.Key]); err != nil {
				return err
			}
		}
	}
	return nil
}

// verifyRecipe checks one key's view of an edited recipe. The move is zero for
// a key that stays.
func (r *Repo) verifyRecipe(after *Repo, c pin.Change, use recipeUse, move pin.Move) error {
	was, err := r.imagesOf(use.ref)
	if err != nil {
		return err
	}
	now, err := after.imagesOf(use.ref)
	if err != nil {
		return err
	}
	pinned, _ := after.Pin(use.Key)
	for i, image := range was {
		mayStay := move.Key == "" || !registry.SameImage(image.Image, move.From)
		if i < len(now) && (registry.SameImage(now[i].Image, pinned.Image) || mayStay && now[i].Image == image.Image) {
			continue
		}
		return input.At(image.File, image.Line, "%s shares this recipe with %s; "+
			"move them together to one image, or give each its own recipe", use.Key, othersMoved(c, use.entry))
	}
	return nil
}

// othersMoved names the moved keys that could have dragged an entry along.
func othersMoved(c pin.Change, e *entry) string {
	var all, fromSameImage []string
	for _, move := range c.Moves {
		if move.Key == e.Key {
			continue
		}
		all = append(all, move.Key)
		if registry.SameImage(move.From, e.Image) {
			fromSameImage = append(fromSameImage, move.Key)
		}
	}
	if fromSameImage != nil {
		all = fromSameImage
	}
	return strings.Join(all, ", ")
}

// EditsMore reports whether an edited tree, which differs from this one in some
// files, holds anything in them but a change's moves.
func (r *Repo) EditsMore(edited *Repo, c pin.Change, files []string) (bool, error) {
	moved, err := r.Apply(c)
	if input.IsError(err) {
		return true, nil // Apply would not have made this tree
	} else if err != nil {
		return false, err
	}
	for _, path := range files {
		if moved[path] == nil {
			return true, nil
		}
		f, err := edited.files.read(path)
		if err != nil && !absent(err) {
			return false, err
		}
		if f == nil || !bytes.Equal(f.data, moved[path]) {
			return true, nil
		}
	}
	return false, nil
}
