// Package plan decides what to bump: it asks the registries about a
// repository's pins, under the user's rules.
package plan

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/nightbump/nightbump/internal/config"
	"github.com/nightbump/nightbump/internal/files/input"
	"github.com/nightbump/nightbump/internal/pin"
	"github.com/nightbump/nightbump/registry"
)

// Plan is what would be bumped, and why. Its JSON is `plan --json`.
type Plan struct {
	Pins []Pin `json:"pins"` // in file order
}

// Pin is the decision for one config key.
type Pin struct {
	Key        string             `json:"key"`
	File       string             `json:"file"`
	Line       int                `json:"line"`
	Family     string             `json:"family"`
	Status     Status             `json:"status"`
	Current    string             `json:"current"`
	Candidate  *string            `json:"candidate"`   // exactly as it would be written
	Digest     *string            `json:"digest"`      // of the candidate's index
	DaysBehind *int               `json:"days_behind"` // nil without a candidate, or when either cannot be dated
	Expired    bool               `json:"expired"`
	Blocked    *string            `json:"blocked"` // why a run could not prove the candidate
	Reason     string             `json:"reason"`
	Warnings   []registry.Warning `json:"warnings"`
	Error      *string            `json:"error"`
	Engine     string             `json:"engine"`
}

// Status sums up a Pin in a word.
type Status string

// The statuses.
const (
	Stale   Status = "stale"
	Blocked Status = "blocked"
	Current Status = "current"
	Gone    Status = "gone" // the registry has deleted the pin, and nothing can take its place
	Custom  Status = "custom"
	Ignored Status = "ignored"
	Failed  Status = "error"
)

// NewClient returns the registry client that the settings describe. Custom images move
// only in a generic repository, so the settings must have their Target.
func NewClient(c config.Config) (*registry.Client, error) {
	cache := string(c.Registry.Cache)
	if home, err := os.UserCacheDir(); cache == "" && err == nil {
		cache = filepath.Join(home, "nightbump", "registry")
	}
	client, err := registry.NewClient(registry.Options{
		Mirror: string(c.Registry.Mirror), CacheDir: cache, Lines: c.Registry.Lines, Timeout: c.Timing.Request,
		Copies: c.Registry.Copies, AnyRepository: c.Target == config.Generic,
	})
	if err != nil {
		return nil, input.Errorf("registry: %v", err)
	}
	return client, nil
}

// Repo is what a plan needs of a repository. target.Pins describes the methods.
type Repo interface {
	FS() fs.FS
	Pin(key string) (pin.Pin, bool)
	Select(globs []string) ([]pin.Pin, error)
	NewJointChange(moves []pin.Move) (pin.Change, error)
	Apply(change pin.Change) (map[string][]byte, error)
	Blocked(key string) (reason string, err error)
	TakesDigest(key string) bool
}

// Request is what a plan is made from.
type Request struct {
	Repo     Repo
	Client   *registry.Client
	Config   config.Config         // Keys, Channel and Rules are read
	Now      time.Time             // images built later are ignored; zero is the present
	Progress func(done, total int) // may be nil; called from Make's goroutine
}

// Make resolves the selected pins. A pin's failure is in its Pin, not in the error.
func Make(ctx context.Context, r Request) (Plan, error) {
	selected, err := r.Repo.Select(r.Config.Keys)
	if err != nil {
		return Plan{}, err
	}
	if r.Now.IsZero() {
		r.Now = time.Now()
	}
	pins := make([]Pin, len(selected))
	var queries []registry.Query
	var asked []*Pin
	for i, source := range selected {
		var query *registry.Query
		pins[i], query = start(source, r.Config.RuleFor(source.Key))
		if query != nil {
			queries, asked = append(queries, *query), append(asked, &pins[i])
		}
	}
	done := 0
	progress := func() {
		if r.Progress != nil {
			r.Progress(done, len(queries))
		}
	}
	progress()
	for i, resolution := range r.Client.Resolve(ctx, r.Now, queries) {
		r.finish(asked[i], queries[i].Pin, resolution)
		done++
		progress()
	}
	if err := ctx.Err(); err != nil {
		return Plan{}, fmt.Errorf("planning was interrupted: %w", err)
	}
	return Plan{Pins: pins}, nil
}

// start returns the query that decides a pin, or nil when it is decided already.
func start(source pin.Pin, rule config.Rule) (Pin, *registry.Query) {
	pinned := Pin{
		Key: source.Key, File: source.File, Line: source.Line, Family: source.Family,
		Current: source.Image, Warnings: []registry.Warning{},
	}
	ref, err := registry.ParseRef(source.Image)
	switch {
	case *rule.Ignore:
		pinned.Status, pinned.Reason = Ignored, "ignored by a rule"
	case source.Unsupported:
		pinned.Status, pinned.Reason = Ignored, source.Problem
	case source.Problem != "":
		pinned.fail(errors.New(source.Problem))
	case err != nil:
		pinned.fail(input.At(source.File, source.Line, "%v", err))
	default:
		return pinned, &registry.Query{
			Pin: ref, Arch: source.Arch, Channel: registry.Channel(rule.Channel), MinAge: *rule.MinAge,
			MaxCUDA: source.MaxCUDA, MaxROCm: source.MaxROCm,
		}
	}
	return pinned, nil
}

func (r Request) finish(pinned *Pin, current registry.Ref, found registry.Resolution) {
	pinned.Reason, pinned.Expired, pinned.Engine = found.Reason, found.Expired, found.Engine
	pinned.Warnings = append(pinned.Warnings, found.Warnings...)
	switch {
	case found.Err != nil:
		pinned.fail(found.Err)
	case found.Custom:
		pinned.Status = Custom
	case found.Successor == nil && found.Expired:
		pinned.Status = Gone
	case found.Successor == nil:
		pinned.Status = Current
	default:
		r.propose(pinned, current, found)
	}
}

func (r Request) propose(pinned *Pin, current registry.Ref, found registry.Resolution) {
	blocked, err := r.Repo.Blocked(pinned.Key)
	if err != nil {
		pinned.fail(err)
		return
	}
	pinned.Status = Stale
	if blocked != "" {
		pinned.Status, pinned.Blocked = Blocked, &blocked
	}
	written := *found.Successor
	if !r.writesDigest(pinned.Key, current) {
		written = written.WithDigest("")
	}
	pinned.Candidate, pinned.Digest = new(written.String()), new(found.Successor.Digest())
	if !found.PinBuilt.IsZero() && !found.SuccessorBuilt.IsZero() {
		pinned.DaysBehind = new(max(calendarDays(found.PinBuilt, found.SuccessorBuilt), 0))
	}
}

func (r Request) writesDigest(key string, current registry.Ref) bool {
	source, _ := r.Repo.Pin(key)
	if mode := r.Config.RuleFor(key).Digest; mode != config.DigestAuto && !source.KeepsForm {
		return mode == config.DigestAlways
	}
	return current.Digest() != "" || r.Repo.TakesDigest(key)
}

// calendarDays counts in UTC dates, since many tags state no more than that.
func calendarDays(from, to time.Time) int {
	const day = 24 * time.Hour
	return int(to.Truncate(day).Sub(from.Truncate(day)) / day)
}

func (p *Pin) fail(err error) {
	p.Status, p.Reason, p.Error = Failed, "could not be resolved", new(err.Error())
}
