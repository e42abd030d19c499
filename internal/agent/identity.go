package agent

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"go.temporal.io/api/serviceerror"

	"github.com/nightbump/nightbump/internal/agent/state"
	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/files/input"
	"github.com/nightbump/nightbump/internal/github"
)

// resumes reports whether an earlier agent left state under the configured name.
func (a *Agent) resumes() bool {
	return a.state != nil && !a.state.Fresh() && !a.state.NamedOtherwise()
}

// explainOtherName adds to GitHub's refusal of a name that the state was made under another.
func (a *Agent) explainOtherName(err error) error {
	if a.state != nil && a.state.NamedOtherwise() && github.MayPass(err) {
		return fmt.Errorf("%w (%w)", a.state.OtherOwner(), err)
	}
	return err
}

// claimState proves that the state directory is this repository's and this account's.
func (a *Agent) claimState(ctx context.Context) error {
	if a.state == nil {
		return nil
	}
	if a.state.Fresh() && a.options.Config.State == "" {
		if err := a.findStateFromBeforeRename(ctx); err != nil {
			return err
		}
	}
	if a.state.Fresh() {
		return nil
	}
	if err := a.checkStateRepository(ctx); err != nil {
		return err
	}
	return a.checkStateLogin(ctx)
}

// findStateFromBeforeRename keeps a corrected repo from starting afresh, as the default directory goes by the name.
func (a *Agent) findStateFromBeforeRename(ctx context.Context) error {
	path, err := statePath(a.options)
	if err != nil {
		return err
	}
	for _, neighbour := range state.Neighbours(path) {
		if neighbour.RepoID != 0 && neighbour.RepoID != a.effects.GitHub.Identity().ID {
			continue
		}
		// The ID alone could be that of a repository on another server.
		same, err := a.leadsHere(ctx, neighbour.Repo)
		if err != nil {
			return err
		}
		if same {
			a.state, err = a.openState(neighbour.Path)
			return err
		}
	}
	return nil
}

// leadsHere reports whether GitHub takes a name for this repository's.
func (a *Agent) leadsHere(ctx context.Context, name string) (bool, error) {
	id, err := a.effects.GitHub.RepositoryID(ctx, name)
	if github.IsGone(err) || github.Status(err) == http.StatusForbidden {
		return false, nil
	}
	return err == nil && id == a.effects.GitHub.Identity().ID, err
}

func (a *Agent) checkStateRepository(ctx context.Context) (err error) {
	same := true
	switch owner := a.state.Owner(); {
	case owner.RepoID != 0 && owner.RepoID != a.effects.GitHub.Identity().ID:
		same = false
	case owner.RepoID == 0 && a.state.NamedOtherwise():
		same, err = a.leadsHere(ctx, owner.Repo)
	}
	if err != nil {
		return err
	}
	if !same {
		return a.state.OtherOwner()
	}
	a.state.AcceptName()
	return nil
}

// checkStateLogin refuses another account while the last one has bumps open: their
// comments and runs are found by author, so they could be neither ended nor withdrawn.
func (a *Agent) checkStateLogin(ctx context.Context) error {
	before, now := a.state.Owner().Login, a.effects.GitHub.Login
	if before == "" || strings.EqualFold(before, now) {
		return nil
	}
	pulls, err := a.effects.GitHub.OpenPulls(ctx)
	if err != nil {
		return err
	}
	var open []string
	for _, pull := range pulls {
		if _, marked := bump.ChangeIn(pull.Body); marked && strings.EqualFold(pull.Author, before) {
			open = append(open, fmt.Sprintf("#%d", pull.Number))
		}
	}
	if open != nil {
		return input.Errorf("the credential is now %s's, but %s still has bumps open (%s); run as %[2]s until they "+
			"have ended, or close them and cancel their runs", now, before, strings.Join(open, ", "))
	}
	a.options.Log.Warn("the bot's account has changed", "from", before, "to", now)
	return nil
}

// keepWorkflowName settles the name in Temporal's queues and workflow IDs, which a
// rename must not change, and records it.
func (a *Agent) keepWorkflowName(ctx context.Context) (err error) {
	client, configured := a.effects.GitHub, a.options.Config.Repo
	identity := client.Identity()
	var owner state.Owner
	if a.state != nil {
		owner = a.state.Owner()
	}
	name := owner.KeptName
	if name == "" {
		name, err = a.nameWithFleet(ctx, identity.Name, owner.Repo, configured)
		if err != nil {
			return err
		}
	}
	if !strings.EqualFold(name, identity.Name) {
		client.KeepName(name)
		a.options.Log.Warn("the repository was renamed; its workflows keep their names", "now", identity.Name, "workflows", name)
	}
	if a.state == nil {
		return nil
	}
	return a.state.Record(state.Owner{
		Repo: configured, RepoID: identity.ID, KeptName: name, Login: identity.Login,
		Target: string(a.effects.Config.Target),
	})
}

// nameWithFleet returns the first name under which Temporal has a fleet, or else the present one.
func (a *Agent) nameWithFleet(ctx context.Context, present string, earlier ...string) (string, error) {
	names := []string{present}
	for _, name := range earlier {
		if name != "" && !strings.EqualFold(name, present) {
			names = append(names, name)
		}
	}
	if len(names) == 1 {
		return present, nil
	}
	for _, name := range names {
		_, err := a.effects.Temporal.DescribeWorkflowExecution(ctx, bump.FleetID(name), "")
		if _, absent := errors.AsType[*serviceerror.NotFound](err); !absent {
			return name, err
		}
	}
	return present, nil
}
