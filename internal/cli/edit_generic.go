package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nightbump/nightbump/internal/engine/preflight"
	"github.com/nightbump/nightbump/internal/engine/repair"
	"github.com/nightbump/nightbump/internal/pin"
	"github.com/nightbump/nightbump/internal/plan"
	"github.com/nightbump/nightbump/internal/target"
	"github.com/nightbump/nightbump/internal/target/finding"
	"github.com/nightbump/nightbump/internal/target/generic"
)

func (a *app) editGeneric(ctx context.Context, o editOptions) error {
	repo, err := o.scan(ctx)
	if err != nil {
		return err
	}
	a.printSkippedFiles(repo)
	var moves []pin.Move
	if o.image == "" {
		moves, err = a.successorMoves(ctx, repo, o)
	} else {
		moves, err = a.givenGenericMoves(repo, o)
	}
	if err != nil || len(moves) == 0 {
		return err
	}
	change, err := repo.NewJointChange(moves)
	if err != nil {
		return err
	}
	files, err := repo.Apply(change)
	if err != nil {
		return err
	}
	edited, err := repo.With(files)
	if err != nil {
		return err
	}
	// What is written can differ from what was given: a pin stays in its mirror, and gains no digest.
	change.Moves = target.MovesBetween(repo, edited, change)
	if len(change.Moves) == 0 {
		a.note("nothing was changed: the pins are on that image already")
	}
	if o.preflight {
		repaired, err := a.repairLaunches(ctx, edited, change, o)
		if err != nil {
			return err
		}
		maps.Copy(files, repaired)
	}
	return a.writeEdit(o.dir, files, change.Moves)
}

// note prints a line that may hold the repository's own text.
func (a *app) note(format string, args ...any) {
	fmt.Fprintln(a.stderr, finding.Inert(fmt.Sprintf(format, args...)))
}

// givenGenericMoves takes every selected key to --image. A pin that is left moves
// only when it is named in full, and one that is only tied keeps its repository.
func (a *app) givenGenericMoves(repo *generic.Repo, o editOptions) (moves []pin.Move, err error) {
	pins, err := repo.Select(o.settings.Keys)
	image := generic.Spelling(o.image)
	isAskedFor := func(p pin.Pin) bool {
		return slices.ContainsFunc(o.settings.Keys, func(glob string) bool { return pin.Matches(glob, p.Key) })
	}
	for _, p := range pins {
		to := image
		at := slices.IndexFunc(pins, func(other pin.Pin) bool {
			return isAskedFor(other) && slices.Contains(repo.Scanned(p.Key).Tied, other.Key)
		})
		if at >= 0 && !isAskedFor(p) && p.Image != pins[at].Image {
			own := pin.Split(p.Image)
			to = own.Repository + ":" + strings.Replace(own.Tag, pin.TagOf(pins[at].Image), pin.TagOf(image), 1)
		}
		switch {
		case p.Image == to:
			a.note("%s stays: it is on that image already", p.Key)
		case p.Problem != "" && !slices.Contains(o.settings.Keys, p.Key):
			a.note("%s stays: %s", p.Key, p.Problem)
		default:
			moves = append(moves, pin.Move{Key: p.Key, From: p.Image, To: to})
		}
	}
	return moves, err
}

// repairLaunches returns the files with their safe repairs, and warns of all else
// that the pre-flight finds. It takes one new image at a time, since one
// engine's rename may be wrong for another.
func (a *app) repairLaunches(
	ctx context.Context, edited target.Repo, change pin.Change, o editOptions,
) (map[string][]byte, error) {
	client, err := plan.NewClient(o.settings)
	if err != nil {
		return nil, err
	}
	checker, err := a.newChecker(o.settings)
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{}
	for _, part := range change.ByNewImage() {
		report, err := checker.Check(ctx, edited, part, preflight.Pairs(ctx, client, edited, part))
		if err != nil {
			return nil, err
		}
		patch, err := repair.Mechanical(edited, part, report.Edits())
		if err != nil {
			return nil, err
		}
		a.printRepairs(report, patch)
		maps.Copy(files, patch.Files)
		if edited, err = edited.With(patch.Files); err != nil {
			return nil, err
		}
	}
	return files, nil
}

func (a *app) printRepairs(report preflight.Report, patch repair.Patch) {
	if patch.Refusal != "" {
		a.note("warning: nothing was repaired: %s", patch.Refusal)
	}
	for _, f := range report.Findings {
		if f.Repair != nil && slices.Contains(patch.Edits, *f.Repair) && patch.Files[f.File] != nil {
			a.note("repaired: %s:%d: %s", f.File, f.Line, f)
		} else if line := findingLine(f); line != "" {
			a.note("warning: %s", line)
		}
	}
	for _, gap := range report.Unchecked {
		a.note("warning: %s is not checked: %s", gap.Image, gap.Reason)
	}
}
