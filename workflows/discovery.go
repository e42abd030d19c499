package workflows

import (
	"errors"

	"go.temporal.io/sdk/workflow"

	"github.com/nightbump/nightbump/internal/fleet"
)

// A discovery outlasts a passing fault, and its offer no longer passes through its history.
const patientDiscovery revision = "patient-discovery"

// discovery finds the stale families and hands them to the fleet. After a fault it
// tries again for timing.doubt, as the next discovery may be hours away.
func discovery(ctx workflow.Context) error {
	ctx = withAttempts(ctx, retryShort)
	if !patientDiscovery.applies(ctx) {
		return discoverFormat1(ctx)
	}
	var attempt fleet.Attempt
	for {
		attempt.Began = workflow.Now(ctx)
		result, err := ask(ctx, do.Refresh, attempt)
		switch {
		case err != nil:
			return err
		case result.Pause == 0 && result.Offered:
			return nil
		case result.Pause == 0:
			return errors.New(result.Problem)
		}
		if err := workflow.Sleep(ctx, result.Pause); err != nil {
			return err
		}
		attempt.Waited += result.Pause
		attempt.Offered = result.Offered
	}
}

func discoverFormat1(ctx workflow.Context) error {
	began := workflow.Now(ctx)
	var offer fleet.Offer
	if err := workflow.ExecuteActivity(ctx, do.Discover).Get(ctx, &offer); err != nil {
		return err
	}
	offer.Read = began
	return act(ctx, do.Offer, offer)
}
