package github

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nightbump/nightbump/internal/github/resource"
	"github.com/nightbump/nightbump/internal/sandbox"
	"github.com/nightbump/nightbump/internal/sandbox/hub"
	"github.com/nightbump/nightbump/internal/sandbox/sandboxtest"
)

func TestAPrivateMembersReviewsAreComments(t *testing.T) {
	w, ctx := newWorld(t, sandbox.Options{}), t.Context()
	pull := w.open(t, "one")
	w.Hub.SetTraps(hub.Traps{PrivateMembers: true, StaleMergeable: true})
	w.raw.Want(http.StatusCreated, http.MethodPost, "pulls/1/comments", sandboxtest.Object{"body": "inline", "path": "new.txt"})
	w.raw.Want(http.StatusOK, http.MethodPost, "pulls/1/reviews", sandboxtest.Object{"event": "COMMENT", "body": "review"})
	w.raw.Want(http.StatusOK, http.MethodPost, "pulls/1/reviews", sandboxtest.Object{"event": "APPROVE"})
	var got []string
	for _, c := range must(w.bot.ReviewComments(ctx, pull.Number))(t) {
		got = append(got, fmt.Sprintf("%d %s %s %t", c.PR, c.Body, c.Association, must(w.bot.CanWrite(ctx, c.Author))(t)))
	}
	if !slices.Equal(got, []string{"1 inline CONTRIBUTOR true", "1 review CONTRIBUTOR true"}) {
		t.Errorf("got %q", got)
	}
	if mergeable := must(w.bot.Pull(ctx, pull.Number))(t).Mergeable; mergeable == nil || *mergeable {
		t.Error("mergeable is not stale")
	}
}

func TestATransferredRepositoryIsFollowed(t *testing.T) {
	for _, app := range []bool{false, true} {
		w, ctx := newWorld(t, sandbox.Options{App: app}), t.Context()
		pull, client := w.open(t, "one"), w.direct(t)
		before := client.Identity()
		w.Hub.Rename("other/name")
		do(t, client.AddComment(ctx, pull.Number, "through a redirect"))
		if got := must(client.PullsFrom(ctx, "one"))(t); len(got) != 1 || len(must(client.Comments(ctx, pull.Number))(t)) != 1 {
			t.Errorf("got %+v", got)
		}
		now := must(client.ReadIdentity(ctx))(t)
		if now.Name != "other/name" || now.ID != before.ID || now.Login != w.BotLogin || client.Repo() != w.Repo {
			t.Errorf("%+v became %+v, kept as %s", before, now, client.Repo())
		}
		if !client.IsRepository(now.ID, "third/name") || client.IsRepository(now.ID+1, w.Repo) || w.direct(t).Identity() != now {
			t.Error("the repository is not known by its ID, or under its old name")
		}
	}
}

func TestTheDocumentedPermissionsRecallInAPrivateRepository(t *testing.T) {
	w, ctx := newWorld(t, sandbox.Options{}), t.Context()
	granted := map[string]string{"contents": "write", "pull_requests": "write", "actions": "write"}
	w.Hub.SetTraps(hub.Traps{Private: true, BotPermissions: granted})
	do(t, w.bot.ClosePull(ctx, w.open(t, "one").Number))
	_, issuesErr := w.bot.OwnIssues(ctx)
	if got := must(w.bot.ClosedPulls(ctx, epoch))(t); len(got) != 1 || got[0].Branch != "one" || !lacksPermission(issuesErr) {
		t.Errorf("got %+v, and of issues %v", got, issuesErr)
	}
}

func TestSingleSignOnIsQuotedAndMayPass(t *testing.T) {
	w := newWorld(t, sandbox.Options{})
	w.Hub.SetTraps(hub.Traps{NeedsSSO: true})
	_, err := Connect(t.Context(), w.options)
	if !MayPass(err) || !strings.Contains(err.Error(), "SAML enforcement") || !strings.Contains(err.Error(), "X-GitHub-SSO: required, url=") {
		t.Errorf("got %v", err)
	}
	if _, err := w.bot.OpenPulls(t.Context()); err == nil || !w.bot.Health().Rejected() {
		t.Errorf("got %v, %+v", err, w.bot.Health())
	}
}

func TestAReplacedTokenIsTakenOnlyFromTheSameAccount(t *testing.T) {
	w := newWorld(t, sandbox.Options{})
	file := w.BotToken
	client := w.direct(t, func(o *Options) { o.RereadToken = func() (string, error) { return file, nil } })
	renewed := w.Hub.ReplaceBotToken()
	for _, step := range []struct{ token, says string }{
		{w.BotToken, "rejects the credential"}, {w.Hub.AddWriter("other"), "another account's (other)"}, {renewed, ""},
	} {
		file = step.token
		_, err := client.OpenPulls(t.Context())
		health := client.Health()
		if rejected := step.says != ""; (err != nil) != rejected || health.Rejected() != rejected || !strings.Contains(health.AuthError, step.says) {
			t.Errorf("got %v and %+v, want %q", err, health, step.says)
		}
	}
}

func TestRunsAreFoundWhenThisClockIsFast(t *testing.T) {
	const skew = -15 * time.Minute
	w := newWorld(t, sandbox.Options{App: true})
	w.Hub.SetTraps(hub.Traps{ClockSkew: skew})
	w.bot = w.direct(t)
	since := time.Now().Add(-time.Minute)
	run := must(w.bot.Run(t.Context(), w.dispatch(t)))(t)
	if (w.bot.ClockSkew()-skew).Abs() > time.Minute || w.bot.Now().Sub(run.Created).Abs() > time.Minute {
		t.Fatalf("the skew is %s, and the run is of %s", w.bot.ClockSkew(), run.Created)
	}
	sandboxtest.Eventually(t, "the run is found", func() bool {
		return len(must(w.bot.RunsSince(t.Context(), "e2e-tests.yml", since, func(resource.Run) bool { return true }))(t)) == 1
	})
}

func TestAJobThatGotNoRunnerDidNotTimeOut(t *testing.T) {
	w, ctx := newWorld(t, sandbox.Options{}), t.Context()
	w.Hub.SetTraps(hub.Traps{NoRunners: true, CancelFails: true, LargestJobPage: jobsPerPage})
	run := w.dispatch(t)
	var job resource.Job
	sandboxtest.Eventually(t, "a job is queued", func() bool {
		return slices.ContainsFunc(must(w.bot.Jobs(ctx, run))(t), func(j resource.Job) bool {
			job = j
			return !j.Running && j.Conclusion == "" && j.Runner == ""
		})
	})
	if err := w.bot.Cancel(ctx, run); Status(err) != http.StatusInternalServerError {
		t.Errorf("the cancel gave %v", err)
	}
	if w.Hub.ExpireQueuedJobs() == 0 || must(w.bot.TimedOut(ctx, job.ID))(t) {
		t.Error("the wait for a runner passes for a time-out")
	}
	if _, err := w.bot.OpenJobLog(ctx, job.ID); !errors.Is(err, ErrGone) {
		t.Errorf("its log gave %v", err)
	}
	w.Hub.SetTraps(hub.Traps{LargestJobPage: 1, NoArtifactDigests: true})
	w.awaitEnd(t, run)
	if _, err := w.bot.Jobs(ctx, run); Status(err) != http.StatusBadGateway {
		t.Errorf("a large page gave %v", err)
	}
	run = w.dispatch(t)
	w.awaitEnd(t, run)
	artifact := must(w.bot.Artifacts(ctx, run))(t)[0]
	if data := must(readAll(w.bot.OpenArtifact(ctx, artifact)))(t); artifact.Digest != "" || len(data) == 0 {
		t.Errorf("got %d bytes of %+v", len(data), artifact)
	}
	artifact.Digest = "sha256:" + strings.Repeat("0", 64)
	if _, err := w.bot.OpenArtifact(ctx, artifact); err == nil || IsGone(err) {
		t.Errorf("another digest gave %v", err)
	}
}

func TestSignedCommitsPassARuleset(t *testing.T) {
	w, ctx := newWorld(t, sandbox.Options{App: true}), t.Context()
	unsigned := w.open(t, "one").Head
	w.Hub.SetTraps(hub.Traps{Rules: []hub.Rule{{Type: hub.RequireSignatures, Prefix: "bot/"}, {Type: hub.RestrictDeletions}}})
	if err := w.bot.CreateBranch(ctx, "bot/x", unsigned); Status(err) != http.StatusUnprocessableEntity {
		t.Errorf("an unsigned commit gave %v", err)
	}
	w.bot = w.direct(t, func(o *Options) { o.SignCommits = true })
	_, commits, err := w.bot.Ahead(ctx, w.open(t, "bot/x").Head)
	if err != nil || len(commits) != 1 || !commits[0].Signed || commits[0].AuthorEmail != w.bot.Email() {
		t.Errorf("got %+v, %v", commits, err)
	}
	rules := must(w.bot.Rules(ctx, "bot/x"))(t)
	if err := w.bot.DeleteBranch(ctx, "bot/x"); err == nil || !slices.Equal(rules, []string{"required_signatures", "deletion"}) {
		t.Errorf("under %q the deletion gave %v", rules, err)
	}
}

func TestAForcedPushAndANewBaseShow(t *testing.T) {
	w, ctx := newWorld(t, sandbox.Options{}), t.Context()
	clean := must(w.bot.Head(ctx, "main"))(t)
	leak := w.raw.Commit("main", "Leak", map[string]string{"leaked.env": "x"})
	pull := w.open(t, "one")
	if !must(w.bot.IsAncestor(ctx, clean, leak))(t) || strings.Contains(must(w.bot.Diff(ctx, pull.Number))(t), "leaked.env") {
		t.Error("main's commit passes for the pull request's")
	}
	do(t, w.Hub.ForcePush(clean))
	if must(w.bot.IsAncestor(ctx, leak, "main"))(t) || !strings.Contains(must(w.bot.Diff(ctx, pull.Number))(t), "leaked.env") {
		t.Error("the purged commit does not show as the pull request's")
	}
	do(t, w.Hub.Retarget(pull.Number, "release"))
	if base := must(w.bot.Pull(ctx, pull.Number))(t).Base; base != "release" {
		t.Errorf("the base is %s", base)
	}
}
