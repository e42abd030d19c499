package agent

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/config"
	"github.com/nightbump/nightbump/internal/files/input"
	"github.com/nightbump/nightbump/internal/pin"
	"github.com/nightbump/nightbump/internal/sandbox"
	"github.com/nightbump/nightbump/internal/sandbox/hub"
	"github.com/nightbump/nightbump/internal/sandbox/sandboxtest"
)

var errResumed = errors.New("start-up got as far as starting the server")

// resumeGate ends a start on existing state when it would start the server.
type resumeGate struct {
	gate
	damage error
}

func (g resumeGate) Check(string) error { return g.damage }
func (resumeGate) Start(string, *slog.Logger) (string, func() error, error) {
	return "", nil, errResumed
}

// leaveState writes a state directory with an owner's JSON fields.
func leaveState(t *testing.T, dir, owner string) {
	t.Helper()
	manifest := `{"format": 1, "temporal_schema": "1", ` + owner + `}`
	if err := errors.Join(
		os.MkdirAll(dir, 0o700),
		os.WriteFile(filepath.Join(dir, "format.json"), []byte(manifest), 0o600),
		os.WriteFile(filepath.Join(dir, "temporal.db"), []byte("SQLite format 3\x00"), 0o600),
	); err != nil {
		t.Fatal(err)
	}
}

func resumeOptions(t *testing.T, world *sandbox.World, owner string) Options {
	options := optionsFor(t, world)
	options.Embedded = resumeGate{}
	leaveState(t, string(options.Config.State), owner)
	return options
}

const releasedOwner = `"repo": "nightbump-sandbox/inferencex"`

func TestStateFollowsItsRepositoryAndNoOther(t *testing.T) {
	world := newWorld(t, false)
	world.Hub.Rename("new/name")
	for _, test := range []struct{ owner, repo, want string }{
		{releasedOwner, world.Repo, errResumed.Error()},
		{releasedOwner, "new/name", errResumed.Error()},
		{`"repo": "long/gone", "repo_id": 7001`, "new/name", errResumed.Error()},
		{`"repo": "other/repo"`, "new/name", "belongs to other/repo"},
		{`"repo": "new/name", "repo_id": 1`, "new/name", "an earlier repository that was named new/name"},
		{releasedOwner, "mis/spelt", "belongs to nightbump-sandbox/inferencex"},
	} {
		options := resumeOptions(t, world, test.owner)
		options.Config.Repo = test.repo
		if _, err := Start(t.Context(), options); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s as %s: got %v", test.owner, test.repo, err)
		}
	}

	home, options := t.TempDir(), optionsFor(t, world)
	leaveState(t, filepath.Join(home, "nightbump", "a", "stranger"), `"repo": "a/stranger"`)
	leaveState(t, filepath.Join(home, "nightbump", strings.ToLower(world.Repo)), releasedOwner)
	options.Config.Repo, options.Config.State, options.Embedded = "new/name", "", resumeGate{}
	options.Getenv = func(name string) string {
		return map[string]string{"XDG_STATE_HOME": home, tokenVariable: world.BotToken}[name]
	}
	if _, err := Start(t.Context(), options); !errors.Is(err, errResumed) {
		t.Errorf("in the default directory: got %v", err)
	}
}

// oneFleet is a Temporal that has the fleet of one repository.
type oneFleet struct {
	client.Client
	repo string
}

func (f oneFleet) DescribeWorkflowExecution(_ context.Context, id, _ string) (*workflowservice.DescribeWorkflowExecutionResponse, error) {
	if id != bump.FleetID(f.repo) {
		return nil, serviceerror.NewNotFound(id)
	}
	return &workflowservice.DescribeWorkflowExecutionResponse{}, nil
}

func TestWorkflowsKeepTheNameThatTheyWereMadeUnder(t *testing.T) {
	world := newWorld(t, false)
	world.Hub.Rename("new/name")
	// The released agent went by GitHub's name, which was either when it last ran.
	for _, made := range []string{world.Repo, "new/name"} {
		options := resumeOptions(t, world, releasedOwner)
		// The second start has only the record to go by.
		for _, fleet := range []string{made, "no/fleet"} {
			held, err := readSecrets(options)
			a := &Agent{options: options, secrets: held, redactor: held.redactor()}
			a.effects, _ = a.newActivities()
			a.effects.Temporal = oneFleet{repo: fleet}
			_, reserveErr := a.reserveTemporal()
			err = errors.Join(err, reserveErr, a.connectGitHub(t.Context()), a.keepWorkflowName(t.Context()), a.Stop())
			if err != nil || !strings.EqualFold(a.effects.GitHub.Repo(), made) || a.state.Owner().Login != world.BotLogin {
				t.Errorf("made as %s: kept as %s, %+v, %v", made, a.effects.GitHub.Repo(), a.state.Owner(), err)
			}
		}
	}
}

func TestAnotherAccountIsRefusedWhileBumpsAreOpen(t *testing.T) {
	world := newWorld(t, false)
	options := resumeOptions(t, world, releasedOwner+fmt.Sprintf(`, "login": %q`, world.BotLogin))
	options.Config.GitHub.TokenFile = file(t, world.Hub.AddWriter("successor"))
	bot := sandboxtest.Client{TB: t, API: world.GitHub, Repo: world.Repo, Token: world.BotToken}
	bot.Commit("nightbump/x", "Bump", map[string]string{"x": "x"})
	bot.Open("nightbump/x", true)
	change := pin.Change{Family: "f", Moves: []pin.Move{{Key: "k", From: "a/b:1", To: "a/b:2"}}}
	bot.Want(http.StatusOK, http.MethodPatch, "pulls/1", sandboxtest.Object{"body": bump.BodyMarker(change).On("Bump")})
	if _, err := Start(t.Context(), options); !input.IsError(err) || !strings.Contains(err.Error(), "still has bumps open (#1)") {
		t.Errorf("got %v", err)
	}
	bot.Want(http.StatusOK, http.MethodPatch, "pulls/1", sandboxtest.Object{"state": "closed"})
	if _, err := Start(t.Context(), options); !errors.Is(err, errResumed) {
		t.Errorf("with none open: got %v", err)
	}
}

func TestARefusalEndsAFirstStartButNotAResume(t *testing.T) {
	world := newWorld(t, false)
	world.Hub.SetTraps(hub.Traps{NeedsSSO: true})
	if _, err := Start(t.Context(), optionsFor(t, world)); !input.IsError(err) || !strings.Contains(err.Error(), "SAML") {
		t.Errorf("a first start gave %v", err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	before, options, ended := world.Hub.BotUsage().Counted, resumeOptions(t, world, releasedOwner), make(chan error)
	go func() {
		_, err := Start(ctx, options)
		ended <- err
	}()
	sandboxtest.Eventually(t, "it has tried again", func() bool { return world.Hub.BotUsage().Counted > before+2 })
	world.Hub.SetTraps(hub.Traps{})
	if err := <-ended; !errors.Is(err, errResumed) {
		t.Errorf("a resume gave %v", err)
	}
}

func TestADamagedDatabaseGetsOneLine(t *testing.T) {
	options := resumeOptions(t, newWorld(t, false), releasedOwner)
	options.Embedded = resumeGate{damage: errors.New("*** in database main ***\nPage 4: broken")}
	_, err := Start(t.Context(), options)
	if !input.IsError(err) || strings.Contains(err.Error(), "\n") || !strings.Contains(err.Error(), "temporal.db: is missing or damaged") {
		t.Errorf("got %v", err)
	}
}

func TestAReplacedTokenIsReadAndRedacted(t *testing.T) {
	world := newWorld(t, false)
	options := optionsFor(t, world)
	options.Config.GitHub.TokenFile = file(t, world.BotToken)
	held, err := readSecrets(options)
	a := &Agent{options: options, secrets: held, redactor: held.redactor()}
	a.effects, _ = a.newActivities()
	err = errors.Join(err, a.connectGitHub(t.Context()))
	token := world.Hub.ReplaceBotToken()
	err = errors.Join(err, os.WriteFile(string(options.Config.GitHub.TokenFile), []byte(token+"\r\n"), 0o600))
	if err := errors.Join(err, a.checkRepository(t.Context())); err != nil || !a.redactor.Finds(token) {
		t.Errorf("got %v, or the new token is not redacted", err)
	}
	options.Config.Bot = config.Bot{SignCommits: true}
	if _, err := readSecrets(options); !input.IsError(err) {
		t.Errorf("signing with a token gave %v", err)
	}
}
