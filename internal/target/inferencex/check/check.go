// Package check finds the mistakes that image bumps make, by comparing a tree
// with the one that it started from.
package check

import (
	"cmp"
	"fmt"
	"io/fs"
	"slices"

	"github.com/nightbump/nightbump/internal/pin"
	"github.com/nightbump/nightbump/internal/target/finding"
	"github.com/nightbump/nightbump/internal/target/inferencex"
)

// Bump is a pull request to check. Whatever is left empty is not checked.
type Bump struct {
	Base, Head      fs.FS
	PR              int
	RepoURL         string // such as https://github.com/OWNER/NAME
	Title, Body     string
	BeforeChangelog bool     // the entry is still to come
	Changed         []string // the files that differ; only these are read for keys that did not move
}

// move is a key whose image the bump changes. Its Pin is the new one.
type move struct {
	pin.Pin
	from string
}

// review is a bump under inspection.
type review struct {
	Bump
	base, head *inferencex.Repo
	moves      []move
	change     pin.Change // the moves, with every usable key of their families
	findings   []finding.Finding

	movedKeys, movedFamilies map[string]bool
}

func newReview(b Bump) (*review, error) {
	head, err := inferencex.Load(b.Head)
	if err != nil {
		return nil, err
	}
	base, err := inferencex.Load(b.Base)
	if err != nil {
		return nil, fmt.Errorf("in the base revision: %w", err)
	}
	r := &review{Bump: b, base: base, head: head, movedKeys: map[string]bool{}, movedFamilies: map[string]bool{}}
	for _, pinned := range head.Pins() {
		if old, existed := base.Pin(pinned.Key); existed && pinned.Problem == "" && old.Image != pinned.Image {
			r.moves = append(r.moves, move{pinned, old.Image})
			r.movedKeys[pinned.Key], r.movedFamilies[pinned.Family] = true, true
			r.change.Moves = append(r.change.Moves, pin.Move{Key: pinned.Key, From: old.Image, To: pinned.Image})
		}
	}
	for _, pinned := range head.Pins() {
		if pinned.Problem == "" && r.movedFamilies[pinned.Family] {
			r.change.Keys = append(r.change.Keys, pinned.Key)
		}
	}
	r.change.Unswept, err = head.EvalOnlyKeys(r.change)
	return r, err
}

// Offline returns the findings that need no network, by file and line. A file
// that cannot be read at all gives an *input.Error instead.
func Offline(b Bump) ([]finding.Finding, error) {
	r, err := newReview(b)
	if err != nil {
		return nil, err
	}
	steps := []func() error{r.checkPins, r.checkLaunchFiles, r.checkHolds, r.checkCautions, r.checkChangelog}
	for _, step := range steps {
		if err := step(); err != nil {
			return nil, err
		}
	}
	r.report(place{finding.TitleFile, 0}, r.misnamed(b.Title, true), false)
	r.report(place{finding.BodyFile, 1}, r.misnamed(b.Body, false), false)
	slices.SortStableFunc(r.findings, func(a, b finding.Finding) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
	})
	return slices.Compact(r.findings), nil
}

// place is where a finding is.
type place struct {
	file string
	line int
}

func placeOf(pinned pin.Pin) place { return place{pinned.File, pinned.Line} }

func (r *review) fail(at place, message, fix string) {
	r.findings = append(r.findings, finding.Error(at.file, at.line, message, fix))
}

func (r *review) warn(at place, message, fix string) {
	r.findings = append(r.findings, finding.Warning(at.file, at.line, message, fix))
}
