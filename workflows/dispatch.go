package workflows

import (
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/github"
)

// maxSends bounds how often a dispatch that left no run is sent.
const maxSends = 3

// dispatch starts one run of the smoke workflow at the head, and returns its ID.
// GitHub has no idempotency key, so after an unclear failure it looks for the
// run's name for a whole window before it sends again.
func (b *ledger) dispatch(ctx workflow.Context, command string) (int64, error) {
	request := bump.Dispatch{
		Contract: b.Spec.Contract,
		Name:     bump.RunName(b.Settings.Bot.RunPrefix, b.Pull.Number, b.head(), len(b.RunNames)+1),
		Commit:   b.head(),
		Command:  command,
		Since:    workflow.Now(ctx),
	}
	b.RunNames = append(b.RunNames, request.Name)
	for sends := 1; ; sends++ {
		id, accepted, err := b.send(ctx, request)
		if err == nil && id == 0 {
			_, err = b.until(ctx, b.Unlisted, func(github.Pull) (found bool, err error) {
				id, err = ask(ctx, do.FindRun, request)
				return id != 0, err
			})
		}
		switch {
		case err != nil:
			return 0, err
		case id != 0:
			// After a second send, the first may still turn up.
			if sends == 1 {
				b.Unlisted = time.Time{}
			}
			b.Resent = b.Resent || sends > 1
			return id, nil
		case accepted, sends == maxSends:
			return 0, neverStarted(request.Name)
		}
	}
}

// send waits out whatever certainly started nothing. Then the run exists if
// GitHub accepted it, and may exist if not.
func (b *ledger) send(ctx workflow.Context, request bump.Dispatch) (id int64, accepted bool, err error) {
	sent, err := b.until(ctx, workflow.Now(ctx).Add(b.Settings.Timing.Run), func(github.Pull) (bool, error) {
		answer, err := ask(trying(ctx, once), do.Dispatch, request)
		switch {
		case permanent(err):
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

// cancelDuplicates stops any run, but the one awaited, that a resent dispatch started.
func (b *ledger) cancelDuplicates(ctx workflow.Context, awaited int64) error {
	if !b.Resent {
		return nil
	}
	own := b.ownership(ctx)
	own.Branch, own.RunIDs, own.Spare = "", nil, awaited
	runs, err := ask(ctx, do.CancelRuns, own)
	b.noteCancelled(runs)
	return err
}
