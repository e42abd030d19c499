package activities

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/fleet"
	"github.com/nightbump/nightbump/internal/github/resource"
)

const queryTimeout = 10 * time.Second

// Recall reads our pull requests from GitHub, which outlives the state directory.
func (a *Activities) Recall(ctx context.Context, query fleet.PullsQuery) (found fleet.PullList, err error) {
	open, err := a.GitHub.OpenPulls(ctx)
	if err != nil {
		return found, err
	}
	// In this order, one that is closed meanwhile is in both lists, not in neither.
	closed, err := a.GitHub.ClosedPulls(ctx, query.Since)
	if err != nil {
		return found, err
	}
	slices.SortStableFunc(closed, func(a, b resource.Pull) int { return b.Closed.Compare(a.Closed) })
	open = slices.DeleteFunc(slices.Clone(open), func(pull resource.Pull) bool {
		return slices.ContainsFunc(closed, func(other resource.Pull) bool {
			return other.Number == pull.Number && other.Updated.After(pull.Updated)
		})
	})
	for _, pull := range slices.Concat(open, closed) {
		change, ours := a.changeOf(pull)
		if !ours {
			continue
		}
		own := fleet.OwnPull{PR: pull.Number, URL: pull.URL, Title: pull.Title, Change: change}
		if !pull.Open {
			if own.Outcome, err = a.outcomeOf(ctx, pull); err != nil {
				return found, err
			}
			own.Closed = pull.Closed
		}
		if !found.Add(own) {
			break
		}
	}
	found.Claims, err = a.claims(ctx, open)
	return found, err
}

// outcomeOf returns how a closed pull request of ours ended, or "" if its bump never said.
func (a *Activities) outcomeOf(ctx context.Context, pull resource.Pull) (bump.OutcomeName, error) {
	if pull.Merged {
		return bump.Merged, nil
	}
	if outcome, known := a.pulls.outcomes.Load(pull.Number); known {
		return outcome.(bump.OutcomeName), nil
	}
	comments, err := a.GitHub.Comments(ctx, pull.Number)
	for _, outcome := range slices.Backward(a.outcomes(comments)) {
		if bump.Closes(outcome.name) {
			a.pulls.outcomes.Store(pull.Number, outcome.name)
			return outcome.name, nil
		}
	}
	return "", err
}

// Census compares the bumps that the fleet knows with the workflows that run.
func (a *Activities) Census(ctx context.Context, query fleet.WorkflowsQuery) (list fleet.WorkflowList, err error) {
	listed, err := a.listBumps(ctx)
	if err != nil {
		return list, err
	}
	// The list lags, so it only says where to look.
	for _, name := range query.Names {
		if slices.Contains(listed, name) {
			continue
		}
		if running, err := a.bumpRuns(ctx, name); err != nil {
			return list, err
		} else if !running {
			list.Stopped = append(list.Stopped, name)
		}
	}
	for _, name := range listed {
		if slices.Contains(query.Names, name) {
			continue
		}
		if running, err := a.bumpRuns(ctx, name); err != nil {
			return list, err
		} else if running {
			list.Unknown = append(list.Unknown, a.summaryOf(ctx, name))
		}
	}
	return list, nil
}

func (a *Activities) listBumps(ctx context.Context) (names []string, err error) {
	prefix := bump.WorkflowID(a.GitHub.Repo(), "")
	request := &workflowservice.ListWorkflowExecutionsRequest{
		Query: "ExecutionStatus = 'Running' AND TaskQueue = '" + bump.TaskQueue(a.GitHub.Repo()) + "'",
	}
	for {
		page, err := a.Temporal.ListWorkflow(ctx, request)
		if err != nil {
			return nil, err
		}
		for _, execution := range page.GetExecutions() {
			if name, isBump := strings.CutPrefix(execution.GetExecution().GetWorkflowId(), prefix); isBump && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
		if request.NextPageToken = page.GetNextPageToken(); len(request.NextPageToken) == 0 {
			return names, nil
		}
	}
}

func (a *Activities) bumpRuns(ctx context.Context, name string) (bool, error) {
	found, err := a.Temporal.DescribeWorkflowExecution(ctx, bump.WorkflowID(a.GitHub.Repo(), name), "")
	if notFound(err) {
		return false, nil
	}
	return found.GetWorkflowExecutionInfo().GetStatus() == enums.WORKFLOW_EXECUTION_STATUS_RUNNING, err
}

// summaryOf falls back on the name, which is enough to hold a slot until the bump next reports.
func (a *Activities) summaryOf(ctx context.Context, name string) bump.Summary {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	var detail struct{ Summary bump.Summary }
	answer, err := a.Temporal.QueryWorkflow(ctx, bump.WorkflowID(a.GitHub.Repo(), name), "", bump.DetailQuery)
	if err == nil {
		err = answer.Get(&detail)
	}
	if err != nil {
		a.Log.Warn("could not ask a running bump how it stands", "family", name, "error", err)
	}
	if detail.Summary.Change.Family = name; detail.Summary.State == "" {
		detail.Summary.State = bump.Working
	}
	return detail.Summary
}

// ReadCapacity asks the scheduler. A failure is a reading too, in which no cluster has room.
func (a *Activities) ReadCapacity(ctx context.Context) (fleet.Capacity, error) {
	capacity := fleet.Capacity{At: time.Now(), Free: map[string]int{}}
	if a.Scheduler == nil {
		return capacity, nil // the fleet learns of that at the next discovery
	}
	free, err := a.Scheduler.FreeNodes(ctx, capacity.At)
	if err != nil {
		if ctx.Err() == nil {
			a.Log.Warn("could not read the scheduler, so no run starts", "error", err)
		}
		return capacity, ctx.Err()
	}
	capacity.Free = free
	return capacity, nil
}

func notFound(err error) bool {
	_, ok := errors.AsType[*serviceerror.NotFound](err)
	return ok
}
