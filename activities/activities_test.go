package activities

import (
	"errors"
	"log/slog"
	"net/http"
	"strings"
	"testing"
	"time"

	"go.temporal.io/sdk/temporal"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/config"
	"github.com/nightbump/nightbump/internal/files/input"
	"github.com/nightbump/nightbump/internal/github"
	"github.com/nightbump/nightbump/internal/pin"
	"github.com/nightbump/nightbump/internal/report"
	"github.com/nightbump/nightbump/internal/sandbox"
	"github.com/nightbump/nightbump/internal/sandbox/images"
	"github.com/nightbump/nightbump/internal/sandbox/sandboxtest"
	"github.com/nightbump/nightbump/internal/target/inferencex/adapter"
	"github.com/nightbump/nightbump/registry"
)

const master = "inferencex-e2e/configs/amd-master.yaml"

// fixture is a bump in the sandbox, up to its first commit.
type fixture struct {
	*Activities
	t          *testing.T
	world      *sandbox.World
	maintainer sandboxtest.Client
	proposal   bump.PrepareInput
	edit       bump.CommitInput
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		succeed(t, err)
		return value
	}
}

func succeed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	t.Parallel()
	ctx := t.Context()
	world := must(sandbox.Start(ctx, sandbox.Options{Dir: t.TempDir(), Scenario: "hold"}))(t)
	t.Cleanup(func() { succeed(t, world.Close()) })
	f := &fixture{
		t: t, world: world,
		maintainer: sandboxtest.Client{TB: t, API: world.GitHub, Repo: world.Repo, Token: world.MaintainerToken},
		Activities: &Activities{
			Target:   adapter.Target{},
			Config:   config.Default(),
			GitHub:   must(github.Connect(ctx, github.Options{URL: world.GitHub, Repo: world.Repo, Token: world.BotToken}))(t),
			Registry: must(registry.NewClient(registry.Options{Mirror: world.Registry}))(t),
			Renderer: must(report.New(report.Options{Bot: "nightbump", Chinese: true}))(t),
			Log:      slog.New(slog.DiscardHandler),
		},
	}
	f.proposal = bump.PrepareInput{Change: must(f.Discover(ctx))(t).Proposals[0].Change, BranchPrefix: "nightbump/"}
	prepared := must(f.Prepare(ctx, f.proposal))(t)
	f.edit = bump.CommitInput{Spec: prepared.Spec, Kind: bump.CommitImage, Date: time.Now(), Head: bump.Head{Synced: prepared.Base}}
	f.edit.Head = must(f.CommitImage(ctx, f.edit))(t)
	return f
}

func (f *fixture) push() error {
	return f.Push(f.t.Context(), bump.PushInput{Branch: f.edit.Spec.Branch, To: f.edit.Head.SHA, Create: true})
}

func (f *fixture) open() int {
	f.t.Helper()
	succeed(f.t, f.push())
	f.edit.Pull = must(f.OpenPull(f.t.Context(), f.edit.Spec))(f.t)
	return f.edit.Pull.Number
}

func TestBumpIsHeldToItsDigest(t *testing.T) {
	f := newFixture(t)
	byDigest := f.proposal.Change.Moves[0]
	byTag, gone := byDigest, byDigest
	byTag.To, _, _ = strings.Cut(byDigest.To, "@")
	gone.To = byTag.To + "-pruned"
	expect := func(move pin.Move, want bump.Reason) {
		t.Helper()
		f.Config.Timing.Doubt = time.Hour
		if _, err := f.CheckImages(t.Context(), []pin.Move{move}); (err != nil) != (want != "") {
			t.Errorf("%s: the first answer gave %v", move.To, err)
		}
		f.Config.Timing.Doubt = 0
		if got := must(f.CheckImages(t.Context(), []pin.Move{move}))(t); got.Reason != want {
			t.Errorf("%s: got %q, want %q", move.To, got.Reason, want)
		}
	}
	expect(byTag, "")
	expect(gone, bump.ReasonImageGone)

	ref := images.Parse(byTag.To)
	succeed(t, f.world.Images.Publish(t.Context(), images.Build{Repository: ref.Repository, Tag: ref.Tag, Created: time.Now()}))
	expect(byTag, bump.ReasonImageMoved)
	expect(byDigest, "")
}

func TestBranchOfTheSameNameIsLeftAlone(t *testing.T) {
	f := newFixture(t)
	theirs := f.maintainer.Commit(f.edit.Spec.Branch, "Take the name", map[string]string{"note": "mine"})
	if err := f.push(); err == nil || !nonRetryable(classify(err, false)) {
		t.Errorf("the push gave %v", err)
	}
	deleted := must(f.DeleteBranch(t.Context(), bump.Ownership{Branch: f.edit.Spec.Branch, Commits: []string{f.edit.Head.SHA}}))(t)
	if head := must(f.GitHub.Head(t.Context(), f.edit.Spec.Branch))(t); deleted || head != theirs {
		t.Errorf("the branch is at %q, deleted: %t", head, deleted)
	}
}

func TestMarkersCountOnlyInOurComments(t *testing.T) {
	f := newFixture(t)
	ctx, pr := t.Context(), f.open()
	skip := func() string { return must(f.Prepare(ctx, f.proposal))(t).Skip }
	if got := skip(); !strings.Contains(got, "is open") {
		t.Errorf("with the pull request open: %q", got)
	}
	f.maintainer.Want(http.StatusCreated, http.MethodPost, "issues/1/comments", sandboxtest.Object{"body": bump.OutcomeMarker(bump.Deferred).On("copied")})
	succeed(t, f.ClosePull(ctx, pr))
	if got := skip(); !strings.Contains(got, "already") {
		t.Errorf("after a close under someone else's marker: %q", got)
	}
	for range 2 {
		succeed(t, f.PostOutcome(ctx, bump.OutcomePost{PR: pr, Bump: f.edit.Spec.Bump, Outcome: bump.Outcome{Name: bump.Deferred}}))
	}
	if comments, got := must(f.GitHub.Comments(ctx, pr))(t), skip(); len(comments) != 2 || got != "" {
		t.Errorf("after our own outcome: %d comments, and %q", len(comments), got)
	}
}

func nonRetryable(err error) bool {
	failure, _ := errors.AsType[*temporal.ApplicationError](err)
	return failure.NonRetryable()
}

func TestErrorsSayWhetherAndWhenToRetry(t *testing.T) {
	f := newFixture(t)
	_, missing := f.Observe(t.Context(), bump.ObserveInput{PR: 99})
	if nonRetryable(classify(missing, false)) || !nonRetryable(classify(missing, true)) || !nonRetryable(classify(input.Errorf("bad"), false)) {
		t.Errorf("%v must be doubted at first and then believed, and bad input at once", missing)
	}

	f.world.Hub.LimitBot(0, time.Now().Add(time.Hour))
	_, limited := f.Observe(t.Context(), bump.ObserveInput{PR: 99})
	failure, _ := errors.AsType[*temporal.ApplicationError](classify(limited, false))
	if failure.NonRetryable() || failure.NextRetryDelay() < 30*time.Minute {
		t.Errorf("%v is retried after %s", limited, failure.NextRetryDelay())
	}
	if answer := must(f.Dispatch(t.Context(), bump.DispatchInput{Contract: f.edit.Spec.Contract}))(t); !answer.Unsent {
		t.Errorf("a dispatch under the limit gave %+v", answer)
	}
}
