package activities

import (
	"io"
	"net/http"
	"testing"
	"time"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/sandbox/hub"
	"github.com/nightbump/nightbump/internal/sandbox/sandboxtest"
)

func TestAClaimIsBelievedOnlyWhenItLasts(t *testing.T) {
	const window, contradicted = 30 * time.Minute, -1
	for name, test := range map[string]struct {
		minutes []time.Duration // when it is heard
		want    bool
	}{
		"once":                     {[]time.Duration{0}, false},
		"often, but briefly":       {[]time.Duration{0, 1, 2, 29}, false},
		"twice, far apart":         {[]time.Duration{0, 30}, true},
		"with a denial in between": {[]time.Duration{0, contradicted, 30}, false},
		"in two separate outages":  {[]time.Duration{0, 600}, false},
	} {
		var d doubts
		var got bool
		for _, minute := range test.minutes {
			if minute == contradicted {
				d.clear("gone")
				continue
			}
			got = d.confirmed("gone", window, time.Unix(0, 0).Add(minute*time.Minute))
		}
		if got != test.want {
			t.Errorf("heard %s, it is believed: %t", name, got)
		}
	}
}

func TestOnlyOneUnbrokenRefusalIsFinal(t *testing.T) {
	f := newFixture(t)
	_, noPull := f.GitHub.Pull(t.Context(), 99)
	_, noRun := f.GitHub.Run(t.Context(), 99)
	for name, test := range map[string]struct {
		tries []error // 20 minutes apart
		want  bool
	}{
		"of one request":          {[]error{noPull, noPull, noPull}, true},
		"of two requests":         {[]error{noPull, noRun, noPull}, false},
		"with an outage between":  {[]error{noPull, io.ErrUnexpectedEOF, noPull}, false},
		"after another's refusal": {[]error{noRun, noPull, noPull, noPull}, true},
	} {
		g := &guard{window: 30 * time.Minute}
		var got bool
		for i, err := range test.tries {
			got = g.refusalLasts("call", err, time.Unix(0, 0).Add(time.Duration(i)*20*time.Minute))
		}
		if got != test.want {
			t.Errorf("a refusal %s is final: %t", name, got)
		}
	}
}

func TestARunWhoseCancelFailsGoesOnAndHoldsUpNoOther(t *testing.T) {
	f := newFixture(t)
	own := bump.Ownership{PR: f.open(), Since: time.Now()}
	for _, name := range []string{"first", "second"} {
		dispatch := bump.DispatchInput{
			Contract: f.edit.Spec.Contract, Name: name, Commit: f.edit.Head.SHA, Command: f.edit.Spec.Smoke.Command, Since: time.Now(),
		}
		own.RunIDs = append(own.RunIDs, must(f.Dispatch(t.Context(), dispatch))(t).RunID)
	}
	f.world.Hub.SetTraps(hub.Traps{CancelFails: true})
	if running := must(f.CancelRuns(t.Context(), own))(t); len(running) != 2 {
		t.Errorf("of two runs that would not be cancelled, these go on: %+v", running)
	}
}

func TestSignOffsCountInEveryForm(t *testing.T) {
	const checklist = "As a PR reviewer and CODEOWNER, I have checked:"
	for route, body := range map[string]sandboxtest.Object{
		"issues/1/comments": {"body": checklist},
		"pulls/1/reviews":   {"body": checklist, "event": "COMMENT"},
		"pulls/1/comments":  {"body": checklist, "path": master, "line": 1},
	} {
		t.Run(route, func(t *testing.T) {
			f := newFixture(t)
			f.world.Hub.SetTraps(hub.Traps{PrivateMembers: true})
			query := bump.ReadStandingInput{Spec: f.edit.Spec, PR: f.open(), Head: f.edit.Head, Wanted: true}
			if by := must(f.ReadStanding(t.Context(), query))(t).SignedOffBy; by != "" {
				t.Fatalf("%s has signed off before anyone wrote", by)
			}
			status := http.StatusCreated
			if route == "pulls/1/reviews" {
				status = http.StatusOK
			}
			body["commit_id"] = f.edit.Head.SHA
			f.maintainer.Want(status, http.MethodPost, route, body)
			if must(f.ReadStanding(t.Context(), query))(t).SignedOffBy == "" {
				t.Error("a private member's checklist is no sign-off")
			}
		})
	}
}

func TestOnlyTheBotsOwnCommitsPointToASecondAgent(t *testing.T) {
	f := newFixture(t)
	f.open()
	known := f.edit.Head.SHA
	byBot := func(head string) bool {
		return must(f.PushedByBot(t.Context(), bump.PushedByBotInput{Head: head, After: known}))(t)
	}
	if byBot(known) || !byBot(f.sync(bump.CommitSync).Head.SHA) {
		t.Error("only a new commit of the bot's points to a second agent")
	}
	if byBot(f.change(f.edit.Spec.Branch, master, appending("# Theirs\n"))) {
		t.Error("a person's commit is taken for an agent's")
	}
}
