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

	"github.com/nightbump/nightbump/internal/files/input"
	"github.com/nightbump/nightbump/internal/github"
)

const (
	heartbeatInterval = time.Second // the SDK sends far fewer
	// doubtfulAttempts is how often a refusal is tried, as GitHub can refuse
	// what it has only just been told of.
	doubtfulAttempts = 4
)

// Guard returns the interceptor that a worker needs for these activities. It
// heartbeats, so that a dead worker is noticed in seconds, and tells Temporal
// which errors are worth another try, and when.
func Guard() interceptor.WorkerInterceptor { return &guard{} }

type guard struct {
	interceptor.WorkerInterceptorBase
}

func (*guard) InterceptActivity(_ context.Context, next interceptor.ActivityInboundInterceptor) interceptor.ActivityInboundInterceptor {
	return &guarded{interceptor.ActivityInboundInterceptorBase{Next: next}}
}

type guarded struct {
	interceptor.ActivityInboundInterceptorBase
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
	if err != nil && ctx.Err() == nil {
		err = classify(err, attempt(ctx))
	}
	return result, err
}

// attempt counts from 1.
func attempt(ctx context.Context) int32 {
	if !activity.IsActivity(ctx) {
		return 1
	}
	return activity.GetInfo(ctx).Attempt
}

// classify leaves a rejected token to be retried: an operator can replace it,
// and no pull request should be given up meanwhile.
func classify(err error, attempt int32) error {
	var options temporal.ApplicationErrorOptions
	if limit, ok := errors.AsType[*github.RateLimitError](err); ok {
		options.NextRetryDelay = max(time.Until(limit.Until), time.Second)
	}
	options.NonRetryable = input.IsError(err)
	if refused(err) && attempt >= doubtfulAttempts {
		options.NonRetryable = true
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
