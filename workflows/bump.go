package workflows

import (
	"errors"
	"fmt"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/github"
	"github.com/nightbump/nightbump/internal/inferencex"
	"github.com/nightbump/nightbump/internal/report"
	"github.com/nightbump/nightbump/internal/results"
)

// ledger is a bump's whole state: its input at first, and what it carries when
// it continues as new.
type ledger struct {
	Settings bump.Settings
	Change   inferencex.Change

	Spec    bump.Spec
	Started time.Time
	Pull    github.Pull
	Commits []string // ours, oldest first
	Shown   int      // the index of the latest that GitHub has shown as the head
	Synced  string   // the commit of the default branch that the last of them holds

	RunNames  []string
	RunIDs    []int64
	Measured  []results.Run
	Cancelled []results.Run
	Resent    bool // a dispatch was sent twice, so a duplicate may turn up
	// Unlisted is the time until which a run that was asked for may yet show up.
	Unlisted time.Time

	Timeline []report.Event
	Outcome  report.OutcomeName
	Told     bump.Summary // what the fleet last heard
}

// runBump takes one family from a candidate to a merged or closed pull request.
func runBump(ctx workflow.Context, b ledger) error {
	ctx = trying(ctx, persistently)
	var err error
	if b.Outcome == "" {
		err = b.validate(ctx)
	}
	// An ending can leave the pull request with people, who later end it again.
	for {
		if err == nil {
			err = b.awaitPeople(ctx)
		}
		if workflow.IsContinueAsNewError(err) {
			return err
		}
		// Clean-up runs even when the workflow is cancelled.
		cleanup, _ := workflow.NewDisconnectedContext(trying(ctx, tirelessly))
		var open bool
		if open, err = b.conclude(cleanup, err); err != nil || !open || ctx.Err() != nil {
			b.tell(cleanup, bump.Ended, bump.Target{PR: b.Pull.Number}, "")
			return errors.Join(err, ctx.Err())
		}
	}
}

// validate is the way to a validated pull request. Any other way out is an error.
func (b *ledger) validate(ctx workflow.Context) error {
	b.Started = workflow.Now(ctx)
	if err := b.prepare(trying(ctx, briefly)); err != nil {
		return err
	}
	if err := b.open(ctx); err != nil {
		return err
	}
	smoke, err := b.smoke(ctx)
	if err != nil {
		return err
	}
	sweep, err := b.sweep(ctx, &smoke)
	if err != nil {
		return err
	}
	return b.deliver(ctx, sweep)
}

// prepare learns all that can be learnt without a write, and freezes the baseline.
func (b *ledger) prepare(ctx workflow.Context) error {
	prepared, err := ask(ctx, do.Prepare, bump.Proposal{Change: b.Change, BranchPrefix: b.Settings.Bot.BranchPrefix})
	if err != nil {
		return err
	}
	if prepared.Skip != "" {
		return &ending{Detail: prepared.Skip}
	}
	b.Spec = prepared.Spec
	b.Spec.Baseline, err = ask(ctx, do.ReadBaseline, prepared.Published)
	return err
}

func (b *ledger) open(ctx workflow.Context) error {
	commit, err := ask(ctx, do.CommitImage, bump.Edit{Spec: b.Spec, Date: b.Started})
	if err != nil {
		return err
	}
	if err := b.push(ctx, commit); err != nil {
		return err
	}
	// Were this cancelled halfway, a pull request could exist that nobody knows of.
	whole, _ := workflow.NewDisconnectedContext(ctx)
	if b.Pull, err = ask(whole, do.OpenPull, b.Spec); err != nil {
		return err
	}
	b.Timeline = append(b.Timeline, report.Event{At: workflow.Now(ctx), Kind: report.Opened})
	for _, label := range b.Settings.Bot.Labels {
		if err := act(ctx, do.SetLabel, bump.Label{PR: b.Pull.Number, Name: label, On: true}); err != nil {
			return err
		}
	}
	return nil
}

func (b *ledger) smoke(ctx workflow.Context) (results.Assessment, error) {
	measured, err := b.measureDispatch(ctx, report.Smoke, b.Spec.Smoke)
	if err != nil {
		return results.Assessment{}, err
	}
	return b.judge(ctx, measured, report.NextSweep)
}

func (b *ledger) sweep(ctx workflow.Context, smoke *results.Assessment) (results.Assessment, error) {
	measured, err := b.measureSweep(ctx, smoke)
	if err != nil {
		return results.Assessment{}, err
	}
	return b.judge(ctx, measured, report.NextReview)
}

// deliver hands the validated pull request to its reviewers.
func (b *ledger) deliver(ctx workflow.Context, sweep results.Assessment) error {
	if _, err := b.observe(ctx, 0); err != nil {
		return err
	}
	if err := act(ctx, do.SetDraft, bump.Draft{PR: b.Pull.Number, Draft: false}); err != nil {
		return err
	}
	// That may have taken many tries.
	if _, err := b.observe(ctx, 0); err != nil {
		return err
	}
	return b.announce(ctx, report.Outcome{
		Name:  report.Validated,
		Final: &sweep,
		Reuse: fmt.Sprintf("%s %d", b.Spec.Contract.ReuseCommand, sweep.Run.ID),
	})
}

func (b *ledger) head() string { return b.Commits[len(b.Commits)-1] }

// push claims the commit first, so that it is known as ours however the push ends.
func (b *ledger) push(ctx workflow.Context, commit bump.Commit) error {
	create := len(b.Commits) == 0
	if !create && commit.SHA == b.head() {
		return nil
	}
	b.Commits, b.Synced = append(b.Commits, commit.SHA), commit.Synced
	return act(ctx, do.Push, bump.Push{Branch: b.Spec.Branch, To: commit.SHA, Create: create})
}
