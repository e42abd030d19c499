package activities

import (
	"context"
	"slices"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/github"
	"github.com/nightbump/nightbump/internal/input"
)

// OpenPull opens the draft pull request, or finds the one that it opened.
func (a *Activities) OpenPull(ctx context.Context, spec bump.Spec) (github.Pull, error) {
	pulls, err := a.GitHub.PullsFrom(ctx, spec.Branch)
	if err != nil {
		return github.Pull{}, err
	}
	if i := slices.IndexFunc(pulls, func(p github.Pull) bool { return p.Number > spec.EarlierPR }); i >= 0 {
		if pulls[i].Author != a.GitHub.Login {
			return github.Pull{}, input.Errorf("%s opened %s from the bump's branch", pulls[i].Author, pulls[i].URL)
		}
		return pulls[i], nil
	}
	title, body, err := a.describe(spec)
	if err != nil {
		return github.Pull{}, err
	}
	pull, err := a.GitHub.CreateDraft(ctx, spec.Branch, title, body)
	if err == nil {
		a.Log.Info("opened a draft pull request", "pr", pull.Number, "url", pull.URL)
	}
	return pull, err
}

func (a *Activities) describe(spec bump.Spec) (title, body string, err error) {
	if title, err = a.Renderer.Title(spec.Bump); err != nil {
		return "", "", err
	}
	body, err = a.Renderer.Body(spec.Bump)
	return title, bump.BodyMarker(spec.Change).On(body), err
}

// SetLabel puts a label on or takes it off, unless it is so already: each
// change of a sweep label starts or cancels a sweep.
func (a *Activities) SetLabel(ctx context.Context, label bump.Label) error {
	pull, err := a.GitHub.Pull(ctx, label.PR)
	switch {
	case err != nil, !pull.Open, pull.HasLabel(label.Name) == label.On:
		return err
	case label.On:
		a.Log.Info("adding a label", "pr", label.PR, "label", label.Name)
		return a.GitHub.AddLabels(ctx, label.PR, []string{label.Name})
	default:
		a.Log.Info("removing a label", "pr", label.PR, "label", label.Name)
		return a.GitHub.RemoveLabel(ctx, label.PR, label.Name)
	}
}

// SetDraft makes an open pull request a draft, or ready for review.
func (a *Activities) SetDraft(ctx context.Context, draft bump.Draft) error {
	pull, err := a.GitHub.Pull(ctx, draft.PR)
	if err != nil || !pull.Open || pull.Draft == draft.Draft {
		return err
	}
	if draft.Draft {
		a.Log.Info("turning the pull request back into a draft", "pr", draft.PR)
	} else {
		a.Log.Info("marking the pull request ready for review", "pr", draft.PR)
	}
	return a.GitHub.SetDraft(ctx, pull, draft.Draft)
}

// ClosePull closes a pull request that is open.
func (a *Activities) ClosePull(ctx context.Context, pr int) error {
	pull, err := a.GitHub.Pull(ctx, pr)
	if err != nil || !pull.Open {
		return err
	}
	a.Log.Info("closing the pull request", "pr", pr)
	return a.GitHub.ClosePull(ctx, pr)
}

// ClosedBy returns who closed a pull request.
func (a *Activities) ClosedBy(ctx context.Context, pr int) (string, error) {
	return a.GitHub.ClosedBy(ctx, pr)
}
