package agent

import (
	"context"
	"errors"
	"time"

	"github.com/nightbump/nightbump/internal/files/input"
	"github.com/nightbump/nightbump/internal/github"
)

const (
	firstPause   = 100 * time.Millisecond
	longestPause = time.Minute
	// On its first start the agent soon gives up, as the fault may be a wrong address.
	firstStartTries = 4
)

// retryDuringOutage repeats a read of GitHub until it answers. Every agent waits out a rate
// limit. An agent with bumps under way also waits out any outage, as its bumps would have to.
func (a *Agent) retryDuringOutage(ctx context.Context, resumes bool, read func(context.Context) error) error {
	resumes = resumes && !a.options.Once // its next run is its retry
	for tries, pause := 1, firstPause; ; tries, pause = tries+1, min(2*pause, longestPause) {
		err := read(ctx)
		final := input.IsError(err) && (!resumes || !github.MayPass(err))
		limit, limited := errors.AsType[*github.RateLimitError](err)
		if err == nil || final || !resumes && !limited && tries >= firstStartTries {
			return err
		}
		wait := pause
		if limited {
			wait = time.Until(limit.Until)
		}
		if resumes || limited {
			a.options.Log.Warn("waiting for GitHub", "error", err)
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return err
		}
	}
}
