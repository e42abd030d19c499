package workflows

import (
	"go.temporal.io/sdk/workflow"

	"github.com/nightbump/nightbump/internal/fleet"
)

// discovery finds the stale families and hands them to the fleet.
func discovery(ctx workflow.Context) error {
	ctx = withAttempts(ctx, retryShort)
	began := workflow.Now(ctx)
	var offer fleet.Offer
	if err := workflow.ExecuteActivity(ctx, do.Discover).Get(ctx, &offer); err != nil {
		return err
	}
	offer.Read = began
	return act(ctx, do.Offer, offer)
}
