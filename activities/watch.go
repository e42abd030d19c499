package activities

import (
	"context"
	"errors"
	"slices"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/github"
)

// Watch polls GitHub for all waiting bumps until it is cancelled, and wakes
// those whose pull request or run is no longer as they last saw it. Its reads
// are conditional, so a quiet poll costs no quota.
func (a *Activities) Watch(ctx context.Context) error {
	for ticks := time.Tick(a.Config.Timing.Poll); ; {
		if err := a.poll(ctx); err != nil && ctx.Err() == nil {
			a.Log.Warn("could not poll GitHub", "error", err)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-activity.GetWorkerStopChannel(ctx):
			// Failing hands the watch to the next worker at once.
			return errors.New("the worker is stopping")
		case <-ticks:
		}
	}
}

func (a *Activities) poll(ctx context.Context) error {
	repo := a.GitHub.Repo()
	bumps, err := Summaries(ctx, a.Temporal, repo)
	if err != nil {
		return err
	}
	bumps = slices.DeleteFunc(bumps, func(s bump.Summary) bool { return s.Watch.Seen == "" })
	if len(bumps) == 0 {
		return nil
	}
	pulls, err := a.GitHub.OpenPulls(ctx)
	if err != nil {
		return err
	}
	open := map[int]github.Pull{}
	for _, pull := range pulls {
		open[pull.Number] = pull
	}
	var failures []error
	for _, waiting := range bumps {
		now := bump.Observation{Pull: open[waiting.PR]}
		if waiting.Watch.RunID != 0 && now.Pull.Open {
			if now.Run, err = a.GitHub.Run(ctx, waiting.Watch.RunID); err != nil {
				failures = append(failures, err)
				continue
			}
		}
		if now.Fingerprint(a.Config.Bot) != waiting.Watch.Seen {
			err := a.Temporal.SignalWorkflow(ctx, bump.WorkflowID(repo, waiting.Change.Family), "", bump.ChangedSignal, nil)
			if !notFound(err) {
				failures = append(failures, err)
			}
		}
	}
	return errors.Join(failures...)
}

// Summaries asks a repository's fleet about its bumps. Before the first
// discovery there is no fleet, and so there are none.
func Summaries(ctx context.Context, temporal client.Client, repo string) (bumps []bump.Summary, err error) {
	answer, err := temporal.QueryWorkflow(ctx, bump.FleetID(repo), "", bump.BumpsQuery)
	if notFound(err) {
		return nil, nil
	} else if err == nil {
		err = answer.Get(&bumps)
	}
	return bumps, err
}

// Stopped returns those of the families that have no running bump.
func (a *Activities) Stopped(ctx context.Context, families []string) ([]string, error) {
	var stopped []string
	for _, family := range families {
		found, err := a.Temporal.DescribeWorkflowExecution(ctx, bump.WorkflowID(a.GitHub.Repo(), family), "")
		if err != nil && !notFound(err) {
			return nil, err
		}
		if found.GetWorkflowExecutionInfo().GetStatus() != enums.WORKFLOW_EXECUTION_STATUS_RUNNING {
			stopped = append(stopped, family)
		}
	}
	return stopped, nil
}

func notFound(err error) bool {
	_, ok := errors.AsType[*serviceerror.NotFound](err)
	return ok
}

// Observe reads a bump's pull request and run.
func (a *Activities) Observe(ctx context.Context, target bump.Target) (seen bump.Observation, err error) {
	if seen.Pull, err = a.GitHub.Pull(ctx, target.PR); err != nil || target.RunID == 0 || !seen.Pull.Open {
		return seen, err
	}
	seen.Run, err = a.GitHub.Run(ctx, target.RunID)
	return seen, err
}
