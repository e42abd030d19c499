package activities

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/temporal"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/config"
	"github.com/nightbump/nightbump/internal/files/input"
	"github.com/nightbump/nightbump/internal/github"
)

const heartbeatInterval = time.Second // the SDK sends far fewer

// Guard is GuardWithin the default of timing.doubt.
func Guard() interceptor.WorkerInterceptor { return GuardWithin(config.Default().Timing.Doubt) }

// GuardWithin returns the interceptor that a worker needs for these activities.
// It heartbeats, so that a dead worker is noticed in seconds, and tells Temporal
// which errors are worth another try. A refusal is final once it has lasted for doubt.
func GuardWithin(doubt time.Duration) interceptor.WorkerInterceptor { return &guard{window: doubt} }

type guard struct {
	interceptor.WorkerInterceptorBase
	window   time.Duration
	refusals doubts
}

func (g *guard) InterceptActivity(_ context.Context, next interceptor.ActivityInboundInterceptor) interceptor.ActivityInboundInterceptor {
	return &guarded{interceptor.ActivityInboundInterceptorBase{Next: next}, g}
}

type guarded struct {
	interceptor.ActivityInboundInterceptorBase
	guard *guard
}

func (g *guarded) ExecuteActivity(ctx context.Context, in *interceptor.ExecuteActivityInput) (any, error) {
	// A heartbeat still in flight when the activity returns would be logged as failed.
	var beating sync.WaitGroup
	defer beating.Wait()
	done := make(chan struct{})
	defer close(done)
	beating.Go(func() {
		for ticks := time.Tick(heartbeatInterval); ; {
			select {
			case <-done:
				return
			case <-ticks:
				activity.RecordHeartbeat(ctx)
			}
		}
	})
	result, err := g.Next.ExecuteActivity(ctx, in)
	if err == nil || ctx.Err() != nil {
		return result, err
	}
	info := activity.GetInfo(ctx)
	call := info.WorkflowExecution.RunID + " " + info.ActivityID
	return result, classify(err, g.guard.refusalLasts(call, err, time.Now()))
}

// refusalLasts reports whether every try of a call has met one refusal for the whole window.
// An activity makes many requests, and passing refusals of different ones add up to nothing.
func (g *guard) refusalLasts(call string, err error, now time.Time) bool {
	if !refused(err) {
		g.refusals.clear(call)
		return false
	}
	return g.refusals.confirmedOf(call, github.Refusal(err), g.window, now)
}

// classify leaves a rejected token to be retried: an operator can replace it,
// and no pull request should be given up meanwhile.
func classify(err error, refusalConfirmed bool) error {
	if isHeld(err) {
		return err
	}
	options := temporal.ApplicationErrorOptions{NonRetryable: input.IsError(err) || refusalConfirmed}
	if limit, ok := errors.AsType[*github.RateLimitError](err); ok {
		options.NextRetryDelay = max(time.Until(limit.Until), time.Second)
	}
	return temporal.NewApplicationErrorWithOptions(err.Error(), "", options)
}

// refused reports whether GitHub understood a call and did nothing.
func refused(err error) bool {
	switch github.Status(err) {
	case http.StatusBadRequest, http.StatusForbidden, http.StatusNotFound, http.StatusUnprocessableEntity:
		return true
	}
	return false
}

func isHeld(err error) bool {
	failure, ok := errors.AsType[*temporal.ApplicationError](err)
	return ok && failure.Type() == bump.HeldError
}
