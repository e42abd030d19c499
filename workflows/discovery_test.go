package workflows

import (
	"context"
	"testing"
	"time"

	"go.temporal.io/sdk/activity"

	"github.com/nightbump/nightbump/internal/config"
	"github.com/nightbump/nightbump/internal/fleet"
)

func TestDiscoveryOutlastsAnOutageOfUpToDoubt(t *testing.T) {
	timing := config.Default().Timing
	for outage, succeeds := range map[time.Duration]bool{timing.Doubt: true, 2 * timing.Doubt: false} {
		env := newHarbour(t).env
		over := env.Now().Add(outage)
		env.RegisterActivityWithOptions(func(_ context.Context, attempt fleet.Attempt) (fleet.AttemptResult, error) {
			if attempt.Began.Before(over) {
				return attempt.Failed("502", timing), nil
			}
			return fleet.AttemptResult{Offered: true}, nil
		}, activity.RegisterOptions{Name: "Refresh"})
		env.ExecuteWorkflow(discovery)
		if err := env.GetWorkflowError(); (err == nil) != succeeds {
			t.Errorf("after an outage of %v, it ended with %v", outage, err)
		}
	}
}
