package activities

import (
	"context"
	"time"

	"go.temporal.io/sdk/client"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/github"
	"github.com/nightbump/nightbump/internal/inferencex"
	"github.com/nightbump/nightbump/internal/plan"
)

// Discover finds the families on the default branch that have a newer image.
// A pin that cannot be resolved is logged and stops no other.
func (a *Activities) Discover(ctx context.Context) (bump.Offer, error) {
	tip, repo, err := a.tip(ctx)
	if err != nil {
		return bump.Offer{}, err
	}
	settings := a.Config
	var unmatched error
	if settings.Keys, unmatched = bump.LiveKeys(repo, settings.Keys); unmatched != nil {
		a.Log.Warn("a configured key matches nothing", "error", unmatched)
	}
	found, err := plan.Make(ctx, plan.Request{Repo: repo, Client: a.Registry, Config: settings, Now: time.Now()})
	if err != nil {
		return bump.Offer{}, err
	}
	var blocked []string
	for _, pin := range found.Pins {
		switch {
		case pin.Error != nil:
			a.Log.Warn("could not resolve a pin", "key", pin.Key, "error", *pin.Error)
		case pin.Blocked != nil:
			blocked = append(blocked, pin.Key)
		}
	}
	if blocked != nil {
		a.Log.Warn("left blocked pins alone; nightbump plan says why", "keys", blocked)
	}
	proposals, err := found.Proposals(repo)
	if err != nil {
		return bump.Offer{}, err
	}
	a.Log.Info("read the pins and their registries", "commit", short(tip.Commit), "pins", len(found.Pins), "stale-families", len(proposals))
	return bump.Offer{
		Proposals: proposals,
		Settings: bump.Settings{
			Repo: a.GitHub.Repo(), Bot: a.Config.Bot, Limits: a.Config.Limits, Timing: a.Config.Timing, Policy: a.Config.Policy,
		},
	}, nil
}

// Offer hands proposals to the fleet, and starts it if need be.
func (a *Activities) Offer(ctx context.Context, offer bump.Offer) error {
	repo := offer.Settings.Repo
	_, err := a.Temporal.SignalWithStartWorkflow(ctx, bump.FleetID(repo), bump.OfferSignal, offer,
		client.StartWorkflowOptions{TaskQueue: bump.TaskQueue(repo)}, bump.FleetWorkflow, bump.Fleet{})
	return err
}

func (a *Activities) tip(ctx context.Context) (*github.Snapshot, *inferencex.Repo, error) {
	snapshot, err := a.GitHub.Tip(ctx)
	if err != nil {
		return nil, nil, err
	}
	repo, err := inferencex.Load(snapshot.Files)
	return snapshot, repo, err
}

func (a *Activities) repoAt(ctx context.Context, commit string) (*github.Snapshot, *inferencex.Repo, error) {
	snapshot, err := a.GitHub.Snapshot(ctx, commit)
	if err != nil {
		return nil, nil, err
	}
	repo, err := inferencex.Load(snapshot.Files)
	return snapshot, repo, err
}

func short(commit string) string { return commit[:min(len(commit), 12)] }
