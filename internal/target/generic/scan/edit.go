package scan

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/nightbump/nightbump/internal/files/input"
	"github.com/nightbump/nightbump/internal/files/yamledit"
	"github.com/nightbump/nightbump/registry"
)

// Pin returns the pin with a key.
func (r *Result) Pin(key string) (Pin, bool) {
	i := slices.IndexFunc(r.Pins, func(p Pin) bool { return p.Key == key })
	if i < 0 {
		return Pin{}, false
	}
	return r.Pins[i], true
}

// Files returns the paths of all files that the pins depend on, sorted.
func (r *Result) Files() []string { return slices.Sorted(maps.Keys(r.files)) }

// Edit moves pins, given by key, to new references. It returns the content of
// each file that changes, and the pins as they then are. It reads and writes nothing.
//
// A digest is written only where there is one. A pin in a mirror stays there,
// and keeps its spelling of the tag.
func (r *Result) Edit(moves map[string]string) (files map[string][]byte, after *Result, err error) {
	edits := edits{}
	wanted := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(moves)) {
		p, found := r.Pin(key)
		if !found {
			return nil, nil, input.Errorf("no pin has the key %q; nightbump pins lists them", key)
		}
		wanted[key], err = edits.move(p, moves)
		if err != nil {
			return nil, nil, input.At(p.File, p.Line, "cannot move %s: %v", p.Key, err)
		}
	}
	for _, p := range r.Pins {
		// A companion stays while any pin that it repeats does.
		for _, companion := range p.companions {
			if _, moved := moves[p.Key]; !moved {
				delete(edits, companion[0].place())
			}
		}
	}
	files = edits.apply()
	after, err = r.With(files)
	if err != nil {
		return nil, nil, err
	}
	if err := verify(r, after, wanted); err != nil {
		return nil, nil, err
	}
	return files, after, nil
}

// With scans again with some files replaced. It looks only at those and at the
// files that the pins depend on, so it reads nothing.
func (r *Result) With(files map[string][]byte) (*Result, error) {
	s, err := newScanner(r.options)
	if err != nil {
		return nil, err
	}
	all := maps.Clone(r.files)
	maps.Copy(all, files)
	s.listed = slices.Sorted(maps.Keys(all))
	for _, name := range s.listed {
		s.contents[name] = all[name]
		if r.options.Files == nil || slices.Contains(r.options.Files, name) {
			s.keep(name, all[name])
		}
	}
	return s.result(), nil
}

// verify holds a scan of the edited files to what was asked: each moved pin
// has its new image, and no other has changed.
func verify(before, after *Result, wanted map[string]string) error {
	images := map[string]string{}
	for _, p := range after.Pins {
		images[p.Key] = p.Image
	}
	for _, p := range before.Pins {
		if want := cmp.Or(wanted[p.Key], p.Image); images[p.Key] != want {
			return input.At(p.File, p.Line, "nothing was changed: the edit would make %s %q, not %q; edit it by hand",
				p.Key, images[p.Key], want)
		}
	}
	if len(after.Pins) != len(before.Pins) {
		return input.Errorf("nothing was changed: the edit would turn %d pins into %d; edit them by hand",
			len(before.Pins), len(after.Pins))
	}
	return nil
}

// edits are new values for parts, by where those are written.
type edits map[place]edit

type edit struct {
	old   part
	value string
}

// move adds the edits of one pin, and returns the image that it will have.
func (e edits) move(p Pin, moves map[string]string) (string, error) {
	to, err := registry.ParseRef(moves[p.Key])
	if err != nil {
		return "", err
	}
	if err := checkMove(p, to, moves); err != nil {
		return "", err
	}
	old, tag := p.reference, to.Tag()
	next := reference{name: old.name}
	switch repository := canonical(old.name.String()); {
	case repository == to.Repository():
	case registry.Original(repository) == to.Repository():
		if !strings.HasPrefix(old.tag.String(), "v") && versionOf(old.tag.String()) != "" {
			tag = strings.TrimPrefix(tag, "v")
		}
	default:
		next.name = separator(to.Repository())
		if err := e.rename(old.name, to.Repository()); err != nil {
			return "", err
		}
	}
	if old.tag != nil {
		next.tag = separator(tag)
		err = e.rewrite(old.tag, tag)
	}
	if old.digest != nil {
		next.digest = separator(strings.TrimPrefix(to.Digest(), "sha256:"))
		err = cmp.Or(err, e.rewrite(old.digest, next.digest.String()))
	}
	if p.comment != nil {
		err = cmp.Or(err, e.rewrite(p.comment, tag))
	}
	for _, companion := range p.companions {
		if value := respell(companion.String(), old.tag.String(), tag); value != "" {
			err = cmp.Or(err, e.rewrite(companion, value))
		}
	}
	return next.pulled(), err
}

func checkMove(p Pin, to registry.Ref, moves map[string]string) error {
	switch {
	case p.Left != "" && !p.Floating:
		return input.Errorf("%s", p.Left)
	case p.TakesDigest && to.Digest() == "":
		return input.Errorf("it is pinned by digest; give the new image as NAME:TAG@sha256:DIGEST")
	case to.Tag() == "" && (p.reference.tag != nil || p.comment != nil):
		return input.Errorf("the new image needs a tag")
	}
	for _, key := range p.Tied {
		if _, moved := moves[key]; !moved {
			return input.Errorf("it can only move with %s; move both", key)
		}
	}
	return nil
}

// rename changes a repository, and keeps docker.io/ where it was written.
func (e edits) rename(name text, repository string) error {
	if strings.HasPrefix(name.String(), "docker.io/") && !hasHost(separator(repository)) {
		repository = "docker.io/" + repository
	}
	if strings.Contains(name.String(), "#") {
		repository = strings.Replace(repository, "/", "#", 1)
	}
	return e.rewrite(name, repository)
}

// rewrite makes a text read as value by changing one of its parts: the one with
// the version if that will do.
func (e edits) rewrite(old text, value string) error {
	var fitting []edit
	for i, p := range old {
		rest, startsAlike := strings.CutPrefix(value, old[:i].String())
		rest, endsAlike := strings.CutSuffix(rest, old[i+1:].String())
		if p.owner != nil && startsAlike && endsAlike && rest != "" {
			fitting = append(fitting, edit{p, rest})
		}
	}
	if fitting == nil {
		return input.Errorf("%s is put together from several values, and no one of them makes it %s; edit it by hand", old, value)
	}
	chosen := fitting[max(slices.IndexFunc(fitting, func(c edit) bool { return versionText.MatchString(c.old.value) }), 0)]
	if earlier, found := e[chosen.old.place()]; found && earlier.value != chosen.value {
		return input.Errorf("one value would have to be both %s and %s", earlier.value, chosen.value)
	}
	e[chosen.old.place()] = chosen
	return nil
}

func (e edits) apply() map[string][]byte {
	files := map[string][]byte{}
	// From the end of a file, so that earlier offsets hold.
	for _, at := range slices.SortedFunc(maps.Keys(e), func(a, b place) int { return b.offset - a.offset }) {
		change := e[at]
		if change.value == change.old.value {
			continue
		}
		data, edited := files[at.file.path]
		if !edited {
			data = at.file.data
		}
		span := change.old.span()
		files[at.file.path] = slices.Concat(data[:span.Start], []byte(change.spelled()), data[min(span.End, len(data)):])
	}
	return files
}

// spelled quotes a value that YAML would read as a number, a date or a boolean.
func (c edit) spelled() string {
	if owner := c.old.owner; owner.bareYAML && len(owner.value) == 1 && owner.value[0].span() == c.old.span() {
		return yamledit.Scalar(c.value)
	}
	return c.value
}
