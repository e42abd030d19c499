package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.temporal.io/api/workflow/v1"
	"go.temporal.io/sdk/temporal"

	"github.com/nightbump/nightbump/activities"
	"github.com/nightbump/nightbump/internal/bump"
)

const (
	restInterval = 400 * time.Millisecond
	// leastPatience allows for a large repository on a slow machine, whatever the settings.
	leastPatience = 10 * time.Minute
)

// Settle returns the fleet once its discovery has ended and every bump waits for
// a run or a person. The agent must have been started with Options.Once.
func (a *Agent) Settle(ctx context.Context) (bump.Overview, error) {
	overview, err := a.settle(ctx)
	return overview, a.redactor.Error(err)
}

func (a *Agent) settle(ctx context.Context) (overview bump.Overview, err error) {
	discovery := a.effects.Temporal.GetWorkflow(ctx, bump.DiscoveryID(a.effects.GitHub.Repo()), "")
	if err := discovery.Get(ctx, nil); err != nil {
		return overview, fmt.Errorf("could not discover newer images: %s", causeOf(err))
	}
	if overview, err = a.awaitRest(ctx); err != nil {
		return overview, err
	}
	// The poll may not come round before the agent exits.
	watcher := activities.NewWatcher(a.effects)
	if err := watcher.Look(ctx, activities.Hints{All: true, Comments: true, Commands: a.unanswered}); err != nil {
		return overview, fmt.Errorf("reading the open pull requests: %w", err)
	}
	if overview, err = a.awaitRest(ctx); err != nil {
		return overview, err
	}
	if err := watcher.Look(ctx, activities.Hints{Board: true}); err != nil {
		a.options.Log.Warn("could not update the dashboard issue", "error", err)
	}
	if cause := overview.Unresolved(); cause != "" {
		return overview, fmt.Errorf("could not discover newer images: no pin could be resolved; %s", cause)
	}
	return overview, nil
}

func causeOf(err error) string {
	if failure, ok := errors.AsType[*temporal.ApplicationError](err); ok {
		return failure.Message()
	}
	return err.Error()
}

// awaitRest waits until two looks in a row find every workflow idle, with no event in between.
func (a *Agent) awaitRest(ctx context.Context) (bump.Overview, error) {
	timing := a.options.Config.Timing
	patience := max(2*timing.Doubt+timing.Cancel, leastPatience)
	last, changed := activity{}, time.Now()
	for ticks := time.Tick(restInterval); ; {
		overview, now, err := a.readActivity(ctx)
		if err == nil && now.busy == "" && now == last {
			return overview, nil
		}
		if err != nil {
			now.busy = "Temporal does not answer: " + err.Error()
		} else if !now.updated.Equal(last.updated) {
			changed = time.Now()
		}
		if time.Since(changed) > patience {
			return overview, fmt.Errorf("gave up after %s without progress: %s; the next run goes on", patience, now.busy)
		}
		last = now
		select {
		case <-ctx.Done():
			return overview, ctx.Err()
		case <-ticks:
		}
	}
}

// activity is one look at all workflows.
type activity struct {
	busy    string // what has work to do, if anything has
	events  int64  // in all histories
	updated time.Time
}

func (a *Agent) readActivity(ctx context.Context) (overview bump.Overview, seen activity, err error) {
	if overview, err = a.control.Overview(ctx); err != nil {
		return overview, seen, err
	}
	repo := a.effects.GitHub.Repo()
	workflows := []string{bump.FleetID(repo)}
	for _, b := range overview.Bumps {
		if b.Updated.After(seen.updated) {
			seen.updated = b.Updated.UTC()
		}
		if !b.IsWaiting(time.Now()) {
			seen.busy = b.Change.Family + " is still " + string(b.State)
		}
		if b.State != bump.Queued && b.State != bump.Ended {
			workflows = append(workflows, bump.WorkflowID(repo, b.Change.Family))
		}
	}
	if seen.busy != "" {
		return overview, seen, nil
	}
	for _, id := range workflows {
		found, err := a.effects.Temporal.DescribeWorkflowExecution(ctx, id, "")
		if err != nil {
			return overview, seen, err
		}
		seen.events += found.GetWorkflowExecutionInfo().GetHistoryLength()
		if found.GetPendingWorkflowTask() != nil || slices.ContainsFunc(found.GetPendingActivities(), isWork) {
			seen.busy = id + " is still at work"
		}
	}
	return overview, seen, nil
}

// isWork is false for the fleet's poll, which never ends.
func isWork(pending *workflow.PendingActivityInfo) bool {
	return pending.GetActivityType().GetName() != "Watch"
}
