package preflight

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/nightbump/nightbump/internal/engine/launch"
	"github.com/nightbump/nightbump/internal/files/input"
	"github.com/nightbump/nightbump/internal/pin"
	"github.com/nightbump/nightbump/registry"
)

// maxIndexes is more than the distinct revisions that one discovery meets.
const maxIndexes = 64

// Sources gives the files of a repository at a commit or tag.
type Sources interface {
	Source(ctx context.Context, repoURL, rev string) (fs.FS, error)
}

// Repo is what the pre-flight needs of a repository.
type Repo interface {
	FS() fs.FS
	Pin(key string) (pin.Pin, bool)
	// LaunchPlaces returns where a key's engine gets its settings.
	LaunchPlaces(key string) ([]launch.Place, error)
}

// Pair is a move between two images, with what the registry says of each.
type Pair struct {
	From, To string
	Old, New registry.Image // zero where unknown
	OldGone  bool           // the registry no longer has From
}

// Pairs returns the distinct moves of a change. An image that the registry
// cannot describe is left with what its tag states.
func Pairs(ctx context.Context, client *registry.Client, repo Repo, change pin.Change) (pairs []Pair) {
	for _, move := range change.Moves {
		if slices.ContainsFunc(pairs, func(p Pair) bool { return p.From == move.From && p.To == move.To }) {
			continue
		}
		pinned, _ := repo.Pin(move.Key)
		pair := Pair{From: move.From, To: move.To}
		pair.Old, _ = client.Inspect(ctx, move.From, pinned.Arch)
		pair.New, _ = client.Inspect(ctx, move.To, pinned.Arch)
		pairs = append(pairs, pair)
	}
	return pairs
}

// Checker runs pre-flights. It is safe for concurrent use.
type Checker struct {
	sources Sources
	indexes *lru.Cache[[2]string, *index]
	reading chan struct{} // one source tree is in memory at a time
}

// NewChecker returns a Checker that reads each revision once.
func NewChecker(sources Sources) *Checker {
	indexes, _ := lru.New[[2]string, *index](maxIndexes) // fails only on a bad size
	return &Checker{sources, indexes, make(chan struct{}, 1)}
}

// Check holds the launch places of a change's moved keys to the engine's source
// before and after. What it cannot read or parse is in Report.Unchecked.
func (c *Checker) Check(ctx context.Context, repo Repo, change pin.Change, pairs []Pair) (Report, error) {
	var report Report
	for _, pair := range pairs {
		settings, gaps, err := settingsOf(repo, change, pair)
		if err != nil {
			return Report{}, err
		}
		if err := c.judgeInto(ctx, &report, pair, settings, gaps); err != nil {
			return Report{}, err
		}
	}
	report.finish()
	return report, nil
}

// CheckSettings is Check for settings that are in no repository.
func (c *Checker) CheckSettings(ctx context.Context, pair Pair, settings []launch.Setting) (Report, error) {
	var report Report
	if err := c.judgeInto(ctx, &report, pair, settings, nil); err != nil {
		return Report{}, err
	}
	report.finish()
	return report, nil
}

// judgeInto adds the findings of one move to a report, and why any are missing.
func (c *Checker) judgeInto(ctx context.Context, report *Report, pair Pair, settings []launch.Setting, gaps []string) error {
	if len(settings) > 0 {
		r, unreadable := c.revisions(ctx, pair)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if unreadable != nil {
			settings, gaps = nil, []string{unreadable.Error()}
		}
		for _, setting := range settings {
			report.add(unlessRepaired(r.judge(setting), settings))
		}
	}
	for _, reason := range gaps {
		gap := Unchecked{pair.To, reason}
		if !slices.Contains(report.Unchecked, gap) {
			report.Unchecked = append(report.Unchecked, gap)
		}
	}
	return nil
}

// finish sorts the findings. An edit is made in every place, so a flag that
// must stay in one is dropped in none.
func (r *Report) finish() {
	for i, f := range r.Findings {
		mustStay := func(other Finding) bool { return fold(other.Name) == fold(f.Name) && other.Repair == nil }
		if f.Repair != nil && f.Repair.Op == launch.Remove && slices.ContainsFunc(r.Findings, mustStay) {
			r.Findings[i].Repair = nil
		}
	}
	slices.SortStableFunc(r.Findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
	})
}

// unlessRepaired clears a renamed variable whose file sets the new name too.
func unlessRepaired(f Finding, settings []launch.Setting) Finding {
	if f.Kind == launch.Variable && slices.ContainsFunc(settings, func(s launch.Setting) bool { return s.File == f.File && s.Name == f.NewName }) {
		f.Status, f.Note, f.NewName, f.Repair = Valid, "its successor "+f.NewName+" is set too", "", nil
	}
	return f
}

// add keeps one finding for a name in a file. Where keys on several images
// share the file, an alarm outranks the rest, and one with no repair outranks all.
func (r *Report) add(f Finding) {
	i := slices.IndexFunc(r.Findings, func(other Finding) bool { return other.File == f.File && other.Name == f.Name })
	if i < 0 {
		r.Findings = append(r.Findings, f)
	} else if f.IsAlarm() && (!r.Findings[i].IsAlarm() || f.Repair == nil && r.Findings[i].Repair != nil) {
		r.Findings[i] = f
	}
}

// settingsOf returns the settings of the keys that make one move, and why any are missing.
func settingsOf(repo Repo, change pin.Change, pair Pair) (settings []launch.Setting, gaps []string, err error) {
	read := map[launch.Place][]launch.Setting{}
	for _, move := range change.Moves {
		if move.From != pair.From || move.To != pair.To {
			continue
		}
		places, err := repo.LaunchPlaces(move.Key)
		if err != nil {
			return nil, nil, err
		}
		explained := false
		for _, place := range places {
			if _, seen := read[place]; !seen {
				data, err := fs.ReadFile(repo.FS(), place.File)
				if err == nil {
					read[place], err = place.Read(data)
				}
				if input.IsError(err) {
					gaps, explained = append(gaps, err.Error()), true
				} else if err != nil {
					return nil, nil, err
				}
				settings = append(settings, read[place]...)
			}
			explained = explained || slices.ContainsFunc(read[place], func(s launch.Setting) bool { return s.Kind == launch.Flag })
		}
		if !explained {
			gaps = append(gaps, "no launch file of "+move.Key+" shows the engine's flags")
		}
	}
	return settings, gaps, nil
}

func (c *Checker) revisions(ctx context.Context, pair Pair) (r revisions, err error) {
	e, known := engineOf(pair.New.Source)
	switch old, _ := engineOf(pair.Old.Source); {
	case !known:
		return r, errors.New("only the source of vLLM, SGLang and ATOM is understood")
	case pair.New.Revision == "":
		return r, errors.New("its source commit is not known")
	case pair.Old.Revision == "" || old.name != e.name:
		return r, fmt.Errorf("the source commit of %s is not known", pair.From)
	}
	if r.old, err = c.index(ctx, e, pair.Old); err != nil {
		return r, err
	}
	if r.new, err = c.index(ctx, e, pair.New); err != nil {
		return r, err
	}
	if lack := r.new.lacks(r.old); lack != "" {
		return r, fmt.Errorf("the source at %s looks partial: %s", pair.New.Revision, lack)
	}
	return r, nil
}

func (c *Checker) index(ctx context.Context, e engine, image registry.Image) (*index, error) {
	key := [2]string{image.Source, image.Revision}
	if x, cached := c.indexes.Get(key); cached {
		return x, nil
	}
	select {
	case c.reading <- struct{}{}:
		defer func() { <-c.reading }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	x, cached := c.indexes.Get(key)
	if cached {
		return x, nil
	}
	source, err := c.sources.Source(ctx, image.Source, image.Revision)
	if err == nil {
		x, err = readIndex(ctx, e, source)
	}
	if err != nil {
		return nil, fmt.Errorf(cannotReadSource+" at %s: %w", image.Revision, err)
	}
	c.indexes.Add(key, x)
	return x, nil
}
