package activities

import (
	"context"
	"errors"
	"slices"
	"time"

	"go.temporal.io/sdk/client"

	"github.com/nightbump/nightbump/internal/agent/payload"
	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/config"
	"github.com/nightbump/nightbump/internal/fleet"
	"github.com/nightbump/nightbump/internal/github"
)

// Refresh is one try of a discovery: it offers the fleet what it has found, and says
// whether to try again. Only a rate limit, which names its own pause, is an error.
func (a *Activities) Refresh(ctx context.Context, attempt fleet.Attempt) (fleet.AttemptResult, error) {
	offer, err := a.Discover(ctx)
	if err == nil {
		err = a.offerAttempt(ctx, offer, attempt)
	}
	_, limited := errors.AsType[*github.RateLimitError](err)
	switch {
	case err != nil && (limited || ctx.Err() != nil):
		return fleet.AttemptResult{}, err
	case err != nil:
		a.Log.Warn("could not discover", "error", err)
		return attempt.Failed(err.Error(), a.discoveryTiming()), nil
	case len(offer.Unsure) > 0:
		attempt.Offered = true
		return attempt.Failed("a pin of "+offer.Unsure[0]+" could not be resolved", a.discoveryTiming()), nil
	default:
		return fleet.AttemptResult{Offered: true}, nil
	}
}

// discoveryTiming keeps an agent that is to exit from waiting out a fault, which its next run does for nothing.
func (a *Activities) discoveryTiming() config.Timing {
	const patienceOnce = 30 * time.Second
	timing := a.Config.Timing
	if a.Once {
		timing.Doubt = min(timing.Doubt, patienceOnce)
	}
	return timing
}

func (a *Activities) offerAttempt(ctx context.Context, offer fleet.Offer, attempt fleet.Attempt) error {
	offer.Read = attempt.Began
	if !attempt.IsLast(a.discoveryTiming()) {
		// To bump a family's other keys now might cost a second sweep for the one that failed.
		offer.Proposals = slices.DeleteFunc(slices.Clone(offer.Proposals), func(p fleet.Proposal) bool {
			return slices.Contains(offer.Unsure, p.Change.Family)
		})
	}
	var held fleet.Holdings
	if err := queryFleet(ctx, a, fleet.HoldingsQuery, &held); err != nil {
		a.Log.Warn("could not ask the fleet what it has, so it is offered everything", "error", err)
	} else {
		offer = offer.Without(held)
	}
	if attempt.Offered && !offer.HasNews() {
		return nil
	}
	return a.Offer(ctx, offer)
}

// Offer hands a discovery to the fleet, and starts that if need be.
func (a *Activities) Offer(ctx context.Context, offer fleet.Offer) error {
	// The discovery may be from before a restart, and must not bring back the old settings.
	clusters := offer.Clusters
	offer.Setup = a.fleetSetup()
	offer.Clusters = clusters
	if offer.Shed(payload.Fits) {
		a.Log.Warn("a discovery is too large to hand over whole; narrow `keys`",
			"pins-kept", len(offer.Pins), "families-kept", len(offer.Proposals))
	}
	repo := offer.Settings.Repo
	_, err := a.Temporal.SignalWithStartWorkflow(ctx, bump.FleetID(repo), fleet.OfferSignal, offer,
		client.StartWorkflowOptions{TaskQueue: bump.UrgentQueue(repo)}, bump.FleetWorkflow, fleet.Fleet{})
	return err
}
