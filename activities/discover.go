package activities

import (
	"context"
	"time"

	"go.temporal.io/sdk/client"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/fleet"
	"github.com/nightbump/nightbump/internal/plan"
)

// Discover finds the families on the default branch that have a newer image.
// A pin that cannot be resolved is logged and stops no other.
func (a *Activities) Discover(ctx context.Context) (fleet.Offer, error) {
	tip, repo, err := a.tip(ctx)
	if err != nil {
		return fleet.Offer{}, err
	}
	appraiser, err := a.newAppraiser(repo)
	if err != nil {
		return fleet.Offer{}, err
	}
	settings := a.Config
	var unmatched error
	if settings.Keys, unmatched = bump.LiveKeys(repo, settings.Keys); unmatched != nil {
		a.Log.Warn("a configured key matches nothing", "error", unmatched)
	}
	found, err := plan.Make(ctx, plan.Request{Repo: repo, Client: a.Registry, Config: settings, Now: time.Now()})
	if err != nil {
		return fleet.Offer{}, err
	}
	offer := fleet.Offer{Setup: fleet.Setup{
		Settings: bump.SettingsOf(a.GitHub.Repo(), a.Config, a.DryRun), RepoURL: a.GitHub.WebURL, Clusters: repo.Clusters(),
		Scheduler: a.Scheduler != nil, LowPriority: fleet.HasLowPriority(a.GitHub.Login, a.Config.Bot.BranchPrefix),
	}}
	var blocked []string
	for _, pin := range found.Pins {
		source, _ := repo.Pin(pin.Key)
		offer.Pins = append(offer.Pins, bump.PinView{Pin: pin, Hardware: source.Hardware, Owners: appraiser.ownersOf(pin.Key)})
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
		return fleet.Offer{}, err
	}
	for _, proposal := range proposals {
		appraised, err := appraiser.appraise(proposal)
		if err != nil {
			return fleet.Offer{}, err
		}
		offer.Proposals = append(offer.Proposals, appraised)
	}
	a.Log.Info("read the pins and their registries", "commit", short(tip.Commit), "pins", len(found.Pins), "stale-families", len(proposals))
	return offer, nil
}

// Offer hands a discovery to the fleet, and starts that if need be.
func (a *Activities) Offer(ctx context.Context, offer fleet.Offer) error {
	repo := offer.Settings.Repo
	_, err := a.Temporal.SignalWithStartWorkflow(ctx, bump.FleetID(repo), fleet.OfferSignal, offer,
		client.StartWorkflowOptions{TaskQueue: bump.UrgentQueue(repo)}, bump.FleetWorkflow, fleet.Fleet{})
	return err
}
