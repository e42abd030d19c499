package workflows

import (
	"slices"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/nightbump/nightbump/internal/bump"
)

// maxSends bounds how often a dispatch that left no run is sent.
const maxSends = 3

// dispatch starts one run of the smoke workflow at the head. GitHub has no
// idempotency key, so after an unclear failure it looks for the run's name for
// a whole window before it sends again.
func (b *bumpState) dispatch(ctx workflow.Context) error {
	request := b.dispatchOfTrial(workflow.Now(ctx))
	for sends := 1; ; sends++ {
		var id int64
		var accepted bool
		var err error
		// A recovered bump starts by waiting out a dispatch that it cannot remember.
		if sends > 1 || b.Recover == 0 || len(b.RunIDs) > 0 {
			id, accepted, err = b.send(ctx, request)
		}
		if err == nil && id == 0 {
			_, err = b.until(ctx, b.Unlisted, bump.ObserveInput{}, func(bump.Observation) (found bool, err error) {
				id, err = ask(ctx, do.FindRun, request)
				return id != 0, err
			})
		}
		switch {
		case err != nil:
			return err
		case id != 0:
			// After a second send, the first may still turn up.
			if sends == 1 {
				b.Unlisted = time.Time{}
			}
			b.Resent = b.Resent || sends > 1
			b.follow(id)
			return nil
		case accepted, sends == maxSends:
			return neverStarted(request.Name)
		}
	}
}

// dispatchOfTrial names the trial's run by how many like it have ended.
func (b *bumpState) dispatchOfTrial(since time.Time) bump.DispatchInput {
	var earlier []int64
	for _, run := range b.Runs {
		if run.Stage == b.Trial.Stage && run.Commit == b.Head.SHA && !slices.Contains(earlier, run.ID) {
			earlier = append(earlier, run.ID)
		}
	}
	return bump.DispatchInput{
		Contract: b.Spec.Contract, Commit: b.Head.SHA, Command: b.Trial.Plan.Command, Since: since,
		Name: bump.RunName(b.runPrefix(), b.Head.SHA, b.Trial.Stage, len(earlier)+1+b.Abandoned),
	}
}

func (b *bumpState) runPrefix() string {
	return bump.RunPrefix(b.Settings.Bot.RunPrefix, b.Pull.Number)
}

// send waits out whatever certainly started nothing. Then the run exists if
// GitHub accepted it, and may exist if not.
func (b *bumpState) send(ctx workflow.Context, request bump.DispatchInput) (id int64, accepted bool, err error) {
	sent, err := b.until(ctx, workflow.Now(ctx).Add(b.Settings.Timing.Run), bump.ObserveInput{}, func(bump.Observation) (bool, error) {
		answer, err := ask(withAttempts(ctx, noRetry), do.Dispatch, request)
		switch {
		case isPermanent(err):
			return false, err
		case answer.Unsent:
			return false, nil
		}
		id, accepted, b.Unlisted = answer.RunID, err == nil, workflow.Now(ctx).Add(b.Settings.Timing.RunAppear)
		return true, nil
	})
	if err == nil && !sent {
		err = neverStarted(request.Name)
	}
	return id, accepted, err
}

// cancelDuplicates stops any dispatched run of the bump's but the one awaited.
func (b *bumpState) cancelDuplicates(ctx workflow.Context) error {
	if !b.Resent {
		return nil
	}
	own := b.ownership(ctx)
	own.Branch, own.RunIDs, own.Spare = "", nil, b.Trial.RunID
	runs, err := ask(b.urgently(ctx), do.CancelRuns, own)
	for _, run := range runs {
		if err == nil && b.noteCancelled(run) {
			err = b.note(ctx, bump.Event{Kind: bump.EventDuplicate, RunID: run.ID, RunURL: run.URL})
		}
	}
	return err
}
