package workflows

import (
	"go.temporal.io/sdk/workflow"

	"github.com/nightbump/nightbump/internal/bump"
)

// discovery finds the stale families and hands them to the fleet.
func discovery(ctx workflow.Context) error {
	ctx = trying(ctx, briefly)
	var offer bump.Offer
	if err := workflow.ExecuteActivity(ctx, do.Discover).Get(ctx, &offer); err != nil {
		return err
	}
	return act(ctx, do.Offer, offer)
}
