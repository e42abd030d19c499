package activities

import (
	"slices"

	"github.com/nightbump/nightbump/internal/config"
	"github.com/nightbump/nightbump/internal/engine/preflight"
	"github.com/nightbump/nightbump/internal/files/input"
	"github.com/nightbump/nightbump/internal/fleet"
	"github.com/nightbump/nightbump/internal/github/owners"
	"github.com/nightbump/nightbump/internal/pin"
	"github.com/nightbump/nightbump/internal/plan"
	"github.com/nightbump/nightbump/internal/target/inferencex"
)

// appraiser adds to a proposal what the repository says of it.
type appraiser struct {
	config config.Config
	repo   *inferencex.Repo
	owners owners.File
}

func (a *Activities) newAppraiser(repo *inferencex.Repo) (appraiser, error) {
	file, err := owners.Load(repo.FS())
	if input.IsError(err) {
		a.Log.Warn("could not read the code owners", "error", err)
		err = nil
	}
	return appraiser{config: a.Config, repo: repo, owners: file}, err
}

func (x appraiser) ownersOf(keys ...string) []string {
	return x.owners.Of(filesOf(x.repo, keys)...)
}

// filesOf returns the files whose owners are a bump's, whether or not it edits them.
func filesOf(repo *inferencex.Repo, keys []string) (paths []string) {
	for _, key := range keys {
		pinned, _ := repo.Pin(key)
		paths = append(append(paths, pinned.File), repo.RecipeFiles(key)...)
	}
	return paths
}

// appraise puts a fault of the family's own files in the proposal, so that it stops no other.
func (x appraiser) appraise(found plan.Proposal) (fleet.Proposal, error) {
	p := fleet.Proposal{Change: found.Change, Expired: found.Expired, DaysBehind: found.DaysBehind}
	var moved []string
	var priorities []int
	for _, move := range p.Change.Moves {
		pinned, _ := x.repo.Pin(move.Key)
		rolledBack, err := x.rolledBack(p.Change, move)
		if err != nil && !input.IsError(err) { // a broken changelog is the bump's to report
			return p, err
		}
		p.Subjects = append(p.Subjects, fleet.Subject{Key: pinned.Key, Hardware: pinned.Hardware, ModelPrefix: pinned.ModelPrefix, RolledBack: rolledBack})
		moved, priorities = append(moved, move.Key), append(priorities, plan.Priority(x.config, move.Key))
	}
	p.Owners, p.Priority = x.ownersOf(moved...), slices.Max(priorities)
	err := x.price(&p)
	if err == nil {
		p.Holds, err = x.holds(p.Change)
	}
	if input.IsError(err) {
		p.Problem, err = err.Error(), nil
	}
	return p, err
}

// price works on the old images: they cost the same, and editing each family would take a parse of the configs.
func (x appraiser) price(p *fleet.Proposal) error {
	matrix, err := x.repo.Matrix(p.Change.SweptKeys(), inferencex.Filter{})
	if err != nil {
		return err
	}
	p.Sweep = matrix.Selection().GPUHours()
	p.Runners, p.Nodes = x.repo.Demand(matrix)
	smoke, err := x.repo.Smoke(p.Change)
	p.Smoke = smoke.Expected.GPUHours()
	return err
}

func (x appraiser) holds(change pin.Change) ([]preflight.Hold, error) {
	holds, err := preflight.Holds(x.repo, change)
	if !x.config.Repair.Preflight {
		holds = slices.DeleteFunc(holds, func(hold preflight.Hold) bool { return hold.Kind != preflight.Blocked })
	}
	return holds, err
}

// rolledBack reports whether the changelog shows that a key has left a move's
// image: by an entry for the way back, or by one for this very move, reverted since.
func (x appraiser) rolledBack(change pin.Change, move pin.Move) (bool, error) {
	records, err := x.repo.Records(move.Key)
	back := pin.Move{From: move.To, To: move.From, Engine: move.Engine}
	return slices.ContainsFunc(records, func(record inferencex.Record) bool {
		if record.UndoneBy(move) {
			return true
		}
		// An entry names the whole family, so it may be for a sibling that moved without this key.
		return record.UndoneBy(back) && !slices.ContainsFunc(change.Keys, func(key string) bool {
			pinned, _ := x.repo.Pin(key)
			return fleet.SameTag(pinned.Image, move.To)
		})
	}), err
}
