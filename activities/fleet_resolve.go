package activities

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/config"
	"github.com/nightbump/nightbump/internal/files/input"
	"github.com/nightbump/nightbump/internal/fleet"
	"github.com/nightbump/nightbump/internal/plan"
	"github.com/nightbump/nightbump/internal/target/inferencex"
	"github.com/nightbump/nightbump/registry"
)

// Resolve says what some bumps would be now, and whose pull requests are in their way.
func (a *Activities) Resolve(ctx context.Context, query fleet.Query) (resolution fleet.Resolution, err error) {
	_, repo, err := a.tip(ctx)
	if err != nil {
		return resolution, err
	}
	appraiser, err := a.newAppraiser(repo)
	if err != nil {
		return resolution, err
	}
	r := resolver{a: a, appraiser: appraiser, lessons: query.Lessons}
	for _, wish := range query.Wishes {
		proposal, err := r.resolve(ctx, wish)
		found := fleet.Found{Proposal: &proposal}
		if err != nil {
			found = fleet.Found{Detail: err.Error(), Passing: !input.IsError(err)}
		}
		resolution.Found = append(resolution.Found, found)
	}
	pulls, err := a.GitHub.OpenPulls(ctx)
	if err == nil {
		resolution.Claims, err = a.claims(ctx, pulls)
	}
	return resolution, err
}

type resolver struct {
	appraiser
	a       *Activities
	lessons []bump.Lesson
}

// resolve gives an *input.Error where there is nothing to bump.
func (r resolver) resolve(ctx context.Context, wish fleet.Wish) (fleet.Proposal, error) {
	pins, err := r.plan(ctx, wish)
	if err != nil {
		return fleet.Proposal{}, err
	}
	var found plan.Proposal
	var moves []inferencex.Move
	var families, older []string
	for _, pin := range pins {
		move, err := r.move(ctx, pin, wish.Ask)
		if err != nil {
			return fleet.Proposal{}, err
		}
		if move.To == "" {
			continue
		}
		if pin.Digest == nil || move.Digest != *pin.Digest {
			older = append(older, pin.Key)
		}
		if !slices.Contains(families, pin.Family) {
			families = append(families, pin.Family)
		}
		if pin.DaysBehind != nil {
			found.DaysBehind = max(found.DaysBehind, *pin.DaysBehind)
		}
		moves, found.Expired = append(moves, move), found.Expired || pin.Expired
	}
	if moves == nil {
		return fleet.Proposal{}, nothingToMove(pins, wish.Ask)
	}
	if found.Change, err = r.repo.NewJointChange(moves); err != nil {
		return fleet.Proposal{}, err
	}
	if len(families) > 1 {
		found.Change.Family = fleet.JointName(families)
	}
	proposal, err := r.appraise(found)
	for i := range proposal.Subjects {
		proposal.Subjects[i].Older = slices.Contains(older, proposal.Subjects[i].Key)
	}
	if err == nil && proposal.Problem != "" && wish.Ask.By != "" {
		err = input.Errorf("%s", proposal.Problem)
	}
	return proposal, err
}

func nothingToMove(pins []plan.Pin, ask fleet.Ask) error {
	if i := slices.IndexFunc(pins, func(pin plan.Pin) bool { return pin.Error != nil }); i >= 0 && ask.Image == "" {
		return fmt.Errorf("%s: %s", pins[i].Key, *pins[i].Error)
	}
	if ask.Image != "" {
		return input.Errorf("%s is on that image already", pins[0].Key)
	}
	return input.Errorf("there is nothing to bump; %s: %s", pins[0].Key, pins[0].Reason)
}

// plan resolves a wish's keys, of which there is at least one.
func (r resolver) plan(ctx context.Context, wish fleet.Wish) ([]plan.Pin, error) {
	settings := r.config
	globs, _ := bump.LiveKeys(r.repo, settings.Keys) // discovery warns of the others
	configured, err := r.repo.Select(globs)
	if err != nil {
		return nil, err
	}
	wanted := func(pin inferencex.Pin) bool { return pin.Family == wish.Family }
	if wish.Ask.Keys != nil {
		asked, err := r.repo.Select(wish.Ask.Keys)
		if err != nil {
			return nil, err
		}
		wanted = func(pin inferencex.Pin) bool { return slices.Contains(asked, pin) }
	}
	settings.Keys = nil
	for _, pin := range configured {
		if wanted(pin) {
			settings.Keys = append(settings.Keys, pin.Key)
		}
	}
	if settings.Keys == nil {
		return nil, input.Errorf("none of these keys is among those that the agent is configured for; add them to `keys`")
	}
	if ask := wish.Ask; ask.By != "" {
		var channel config.Channel
		if ask.Channel != "" && ask.Image != "" {
			return nil, input.Errorf("give an image or a channel, not both")
		} else if err := channel.UnmarshalText([]byte(ask.Channel)); err != nil && ask.Channel != "" {
			return nil, input.Errorf("the channel %v", err)
		}
		settings = plan.Asked(settings, settings.Keys, channel)
	}
	found, err := plan.Make(ctx, plan.Request{Repo: r.repo, Client: r.a.Registry, Config: settings, Now: time.Now()})
	return found.Pins, err
}

// move returns where a pin goes, or the zero Move where it stays.
func (r resolver) move(ctx context.Context, pin plan.Pin, ask fleet.Ask) (inferencex.Move, error) {
	source, _ := r.repo.Pin(pin.Key)
	switch {
	case ask.Image != "":
		return r.chosen(ctx, source, ask.Image, pin.Engine)
	case pin.Error != nil && ask.By != "" && source.Problem != "":
		return inferencex.Move{}, input.Errorf("%s", source.Problem)
	case pin.Error != nil && ask.By != "": // a pull request without it is not what was asked for
		return inferencex.Move{}, fmt.Errorf("%s: %s", pin.Key, *pin.Error)
	case pin.Status == plan.Stale, pin.Status == plan.Blocked && ask.By != "":
		if ask.Retry {
			return pin.Move(), nil
		}
		return r.avoidBad(ctx, source, pin.Move())
	default:
		return inferencex.Move{}, nil
	}
}

func (r resolver) chosen(ctx context.Context, pin inferencex.Pin, image, engine string) (inferencex.Move, error) {
	if _, err := registry.ParseRef(image); err != nil {
		return inferencex.Move{}, input.Errorf("%v", err)
	}
	if image == pin.Image {
		return inferencex.Move{}, nil
	}
	_, err := r.a.Registry.Inspect(ctx, image, pin.Arch)
	if errors.Is(err, registry.ErrNotFound) {
		return inferencex.Move{}, input.Errorf("the registry has no %s for %s, which %s runs on", image, pin.Arch, pin.Key)
	} else if err != nil {
		return inferencex.Move{}, err
	}
	digest, err := r.a.Registry.Digest(ctx, image)
	return inferencex.Move{Key: pin.Key, From: pin.Image, To: image, Digest: digest, Engine: engine}, err
}

// avoidBad steps back from an image that is known to be bad, where there is another.
func (r resolver) avoidBad(ctx context.Context, pin inferencex.Pin, move inferencex.Move) (inferencex.Move, error) {
	subject := fleet.Subject{Key: pin.Key, Hardware: pin.Hardware, ModelPrefix: pin.ModelPrefix}
	if !fleet.KnownBad(r.lessons, subject, move.Digest) {
		return move, nil
	}
	from, fromErr := registry.ParseRef(move.From)
	to, toErr := registry.ParseRef(move.To)
	if err := errors.Join(fromErr, toErr); err != nil {
		return move, err
	}
	builds, err := r.a.Registry.Between(ctx, from, to.WithDigest(move.Digest), pin.Arch)
	if err != nil {
		return move, err
	}
	var digests []string
	for _, build := range builds {
		digests = append(digests, build.Ref.Digest())
	}
	if i := fleet.NewestSound(r.lessons, subject, append(digests, move.Digest)); i >= 0 {
		written := builds[i].Ref
		if to.Digest() == "" {
			written = written.WithDigest("")
		}
		move.To, move.Digest = written.String(), digests[i]
	}
	return move, nil
}
