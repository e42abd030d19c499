package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/nightbump/nightbump/internal/files/checkout"
	"github.com/nightbump/nightbump/internal/pin"
	"github.com/nightbump/nightbump/internal/target/finding"
	"github.com/nightbump/nightbump/internal/target/inferencex"
	"github.com/nightbump/nightbump/internal/target/inferencex/holds"
)

func (a *app) warnOfUnprovenMoves(before, after *inferencex.Repo, moves []pin.Move) error {
	for _, move := range moves {
		reason, err := after.Blocked(move.Key)
		if err != nil {
			return err
		}
		if reason != "" {
			fmt.Fprintf(a.stderr, "warning: %s is blocked: %s\n", move.Key, reason)
		}
		if before.MayMisread(move.Key, move.To) {
			fmt.Fprintf(a.stderr, "warning: %s can run on a launcher that may misread tag@digest\n", move.Key)
		}
	}
	return nil
}

// warnOfCautions names what the moves leave behind, and the pins that they are known to break.
func (a *app) warnOfCautions(repo *inferencex.Repo, moves []pin.Move) error {
	change, err := repo.NewJointChange(moves)
	if err != nil {
		return err
	}
	warn := func(file string, line int, text string) {
		fmt.Fprintln(a.stderr, finding.Inert(fmt.Sprintf("warning: %s:%d: %s", file, line, text)))
	}
	cautions, err := repo.Cautions(change)
	if err != nil {
		return err
	}
	for _, caution := range cautions {
		warn(caution.File, caution.Line, caution.String()+"; "+caution.Fix())
	}
	held, err := holds.BrokenPins(repo, change)
	for _, hold := range held {
		warn(hold.File, hold.Line, hold.Detail)
	}
	return err
}

// warnOfUnfinished names what a bump still lacks for the keys that were on
// --image already. edit cannot add what is missing, as their old image is unknown.
func (a *app) warnOfUnfinished(repo *inferencex.Repo, moves []pin.Move, o editOptions) error {
	if o.image == "" {
		return nil
	}
	pins, err := repo.Select(o.settings.Keys)
	if err != nil {
		return err
	}
	for _, pinned := range pins {
		if slices.ContainsFunc(moves, func(m pin.Move) bool { return m.Key == pinned.Key }) {
			continue
		}
		images, err := repo.RecipeImages(pinned.Key)
		if err != nil {
			return err
		}
		for _, found := range images {
			if found.IsOtherThan(pinned.Image) {
				fmt.Fprintf(a.stderr, "warning: %s:%d: %s of %s is still %q; set it to %s\n", found.File, found.Line, found.Field, pinned.Key, found.Image, pinned.Image)
			}
		}
		records, err := repo.Records(pinned.Key)
		if err != nil {
			return err
		}
		if len(ofPullRequest(records, o.pr)) > 0 {
			continue
		}
		remedy := fmt.Sprintf("restore the old image at %s:%d and run edit again", pinned.File, pinned.Line)
		if n := len(records); n > 0 {
			remedy += fmt.Sprintf(", or correct the pr-link %q of the entry at line %d", records[n-1].Link, records[n-1].Line)
		}
		fmt.Fprintf(a.stderr, "warning: %s has no entry for %s that links pull request %d; if that is what bumps it, %s\n",
			repo.ChangelogPath(), pinned.Key, o.pr, remedy)
	}
	return nil
}

func ofPullRequest(records []inferencex.Record, pr int) []inferencex.Record {
	return slices.DeleteFunc(slices.Clone(records), func(r inferencex.Record) bool { return !strings.HasSuffix(r.Link, fmt.Sprint("/pull/", pr)) })
}

// warnOfUndoneMoves names the keys that go back to where the pull request found
// them. Their changelog entry stays, since only the base commit shows which entries are new.
func (a *app) warnOfUndoneMoves(ctx context.Context, dir checkout.Dir, repo *inferencex.Repo, moves []pin.Move, pr int) {
	committed := sync.OnceValue(func() *inferencex.Repo {
		files, err := dir.MergeBase(ctx, "HEAD")
		if err != nil {
			return nil // edit needs no git
		}
		head, _ := inferencex.Load(files)
		return head
	})
	startedOn := func(move pin.Move) bool {
		if committed() == nil {
			return false
		}
		pinned, _ := committed().Pin(move.Key)
		records, err := committed().Records(move.Key)
		return err == nil && pinned.Image == move.To && len(ofPullRequest(records, pr)) == 0
	}
	for _, move := range moves {
		records, _ := repo.Records(move.Key) // the entry was appended, so the file is sound
		records = ofPullRequest(records, pr)
		if len(records) > 0 && (records[0].UndoneBy(move) || startedOn(move)) {
			fmt.Fprintf(a.stderr, "warning: %s:%d: %s is back on its original image, but the entry still claims an update; "+
				"remove that sentence, and the entry too if nothing else is bumped\n", repo.ChangelogPath(), records[0].Line, move.Key)
		}
	}
}
