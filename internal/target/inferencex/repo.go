// Package inferencex knows the InferenceX repository: where its images are
// pinned, what must be edited with them, and what its runs measure. It reads
// through an fs.FS and writes nothing. All paths are from the repository's root.
package inferencex

import (
	"io/fs"
	"sync"

	"gopkg.in/yaml.v3"

	"github.com/nightbump/nightbump/internal/files/input"
	"github.com/nightbump/nightbump/internal/files/yamledit"
	"github.com/nightbump/nightbump/internal/pin"
)

// Repo is the repository at one revision. It is safe for concurrent use.
type Repo struct {
	files   tree
	layout  layout
	runners runners
	entries []*entry // in file order
	byKey   map[string]*entry
}

// Load reads the master configs and the runners. A file that is unusable as a
// whole gives an *input.Error; a broken entry only sets its Pin's Problem.
func Load(fsys fs.FS) (*Repo, error) {
	if t, ok := fsys.(tree); ok {
		return load(t)
	}
	return load(tree{base: fsys, slots: &sync.Map{}})
}

// With returns the same tree with some files replaced.
func (r *Repo) With(files map[string][]byte) (*Repo, error) {
	return load(r.files.with(files))
}

// FS returns the repository's files, with the replacements made by With.
func (r *Repo) FS() fs.FS { return r.files }

func load(files tree) (*Repo, error) {
	l, masters, err := detectLayout(files.base)
	if err != nil {
		return nil, err
	}
	r := &Repo{files: files, layout: l, byKey: map[string]*entry{}}
	if r.runners, err = readRunners(files, l.configs+"/runners.yaml"); err != nil {
		return nil, err
	}
	for _, master := range masters {
		if err := r.addMaster(master); err != nil {
			return nil, err
		}
	}
	nameFamilies(r.entries)
	return r, nil
}

func (r *Repo) addMaster(file string) error {
	root, err := r.files.yaml(file)
	if err != nil || root == nil {
		return err
	}
	if root.Kind != yaml.MappingNode {
		return input.At(file, root.Line, "a master config must be a map from config key to entry")
	}
	for key, node := range yamledit.Pairs(root) {
		if first := r.byKey[key.Value]; first != nil {
			return input.At(file, key.Line, "duplicate key %q, first at %s:%d; keep one", key.Value, first.File, first.keyLine)
		}
		e := readEntry(file, key, node, r.runners)
		r.entries = append(r.entries, e)
		r.byKey[e.Key] = e
	}
	return nil
}

// ChangelogPath returns where the changelog is.
func (r *Repo) ChangelogPath() string { return r.layout.project + "perf-changelog.yaml" }

// Pins returns every pin, in file order.
func (r *Repo) Pins() []pin.Pin {
	pins := make([]pin.Pin, len(r.entries))
	for i, e := range r.entries {
		pins[i] = e.Pin
	}
	return pins
}

// Pin returns the pin of one key.
func (r *Repo) Pin(key string) (pin.Pin, bool) {
	if e := r.byKey[key]; e != nil {
		return e.Pin, true
	}
	return pin.Pin{}, false
}

// Select returns the pins whose keys match any glob, in file order, or all of
// them when there is no glob. A glob that matches nothing is an *input.Error.
func (r *Repo) Select(globs []string) ([]pin.Pin, error) {
	return pin.Select(r.Pins(), globs, r.unknownKey)
}

// usable returns the entry of a key, or why there is none to work with.
func (r *Repo) usable(key string) (*entry, error) {
	e := r.byKey[key]
	if e == nil {
		return nil, r.unknownKey(key)
	}
	return e, e.err
}

func (r *Repo) unknownKey(key string) error {
	return input.Errorf("no config key in %s/ matches %q%s", r.layout.configs, key, input.Suggest(key, pin.Keys(r.Pins())))
}
