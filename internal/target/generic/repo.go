package generic

import (
	"cmp"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"github.com/nightbump/nightbump/internal/config"
	"github.com/nightbump/nightbump/internal/files/input"
	"github.com/nightbump/nightbump/internal/pin"
	"github.com/nightbump/nightbump/internal/target"
	"github.com/nightbump/nightbump/internal/target/generic/scan"
	"github.com/nightbump/nightbump/registry"
)

// Repo is a generic repository at one commit. target.Repo describes the methods.
type Repo struct {
	settings config.Config
	files    overlay
	found    *scan.Result
	pins     []pin.Pin      // in the order of found.Pins
	index    map[string]int // of each key in both lists
}

func newRepo(settings config.Config, files overlay, found *scan.Result) *Repo {
	r := &Repo{settings: settings, files: files, found: found, index: map[string]int{}}
	families := map[[2]string]string{} // by image and group, as many pins share an image
	for i, scanned := range found.Pins {
		rule := settings.RuleFor(scanned.Key)
		p := describe(scanned, rule)
		if line := [2]string{p.Image, rule.Group}; scanned.Left == "" {
			if families[line] == "" {
				families[line] = familyName(p.Image, rule.Group)
			}
			p.Family = families[line]
		}
		r.pins = append(r.pins, p)
		r.index[scanned.Key] = i
	}
	r.joinTiedFamilies()
	return r
}

var armBuild = regexp.MustCompile(`(^|[^a-z0-9])(arm64|aarch64)($|[^a-z0-9])`)

// describe completes a scanned pin. What its manifest says comes before the rule.
func describe(scanned scan.Pin, rule config.Rule) pin.Pin {
	machine := scanned.Hardware
	p := pin.Pin{
		Key: scanned.Key, File: scanned.File, Line: scanned.Line, Image: Spelling(scanned.Follows),
		Hardware: cmp.Or(machine.Model, strings.ToLower(rule.Hardware), machine.Vendor),
		Arch:     cmp.Or(machine.Arch, string(rule.Arch)),
		MaxCUDA:  cmp.Or(machine.MaxCUDA, rule.MaxCUDA),
		MaxROCm:  cmp.Or(machine.MaxROCm, rule.MaxROCm),
		Problem:  scanned.Left, Unsupported: scanned.Left != "", KeepsForm: true,
	}
	if p.Arch == "" && strings.Contains(p.Image, "64") && armBuild.MatchString(p.Image) {
		p.Arch = "arm64"
	}
	p.Arch = cmp.Or(p.Arch, "amd64")
	return p
}

// Spelling returns an image as pins and moves have it, however a file writes it: without docker.io/.
func Spelling(image string) string {
	ref, err := registry.ParseRef(image)
	if err != nil {
		return image
	}
	spelled := ref.Repository()
	if ref.Tag() != "" {
		spelled += ":" + ref.Tag()
	}
	if ref.Digest() != "" {
		spelled += "@" + ref.Digest()
	}
	return spelled
}

// FS returns the repository's files, with the replacements made by With.
func (r *Repo) FS() fs.FS { return r.files }

// With returns the same tree with some files replaced.
func (r *Repo) With(files map[string][]byte) (target.Repo, error) {
	found, err := r.found.With(files)
	if err != nil {
		return nil, err
	}
	return newRepo(r.settings, r.files.with(files), found), nil
}

// Problems returns the files that were skipped or could not be parsed. They stop no other file's pins.
func (r *Repo) Problems() []*input.Error { return r.found.Problems }

// Pins returns every pin, by file and position. One that is left has the reason as its Problem.
func (r *Repo) Pins() []pin.Pin { return slices.Clone(r.pins) }

// Pin returns the pin of one key.
func (r *Repo) Pin(key string) (pin.Pin, bool) {
	i, found := r.index[key]
	if !found {
		return pin.Pin{}, false
	}
	return r.pins[i], true
}

// Found returns the whole scan.
func (r *Repo) Found() *scan.Result { return r.found }

// Scanned returns what the scan knows of a key, or the zero value.
func (r *Repo) Scanned(key string) scan.Pin {
	i, found := r.index[key]
	if !found {
		return scan.Pin{}
	}
	return r.found.Pins[i]
}

// Select returns the pins that match, and those that can only move with them.
func (r *Repo) Select(globs []string) ([]pin.Pin, error) {
	matched, err := pin.Select(r.pins, globs, r.unknownKey)
	if err != nil {
		return nil, err
	}
	chosen := r.withTied(pin.Keys(matched)...)
	return slices.DeleteFunc(r.Pins(), func(p pin.Pin) bool { return !chosen[p.Key] }), nil
}

// withTied returns some keys with all that are tied to them, directly or not.
func (r *Repo) withTied(keys ...string) map[string]bool {
	all := map[string]bool{}
	for ; len(keys) > 0; keys = keys[1:] {
		if !all[keys[0]] {
			all[keys[0]] = true
			keys = append(keys, r.Scanned(keys[0]).Tied...)
		}
	}
	return all
}

func (r *Repo) unknownKey(key string) error {
	hint := cmp.Or(input.Suggest(key, pin.Keys(r.pins)), "; nightbump pins lists the keys")
	if slices.ContainsFunc(r.pins, func(p pin.Pin) bool { return p.File == key }) {
		hint = "; for all pins of that file, add #* to it"
	}
	return input.Errorf("no pin's key matches %q%s", key, hint)
}
