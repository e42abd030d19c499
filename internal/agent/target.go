package agent

import (
	"context"
	"fmt"

	"github.com/nightbump/nightbump/activities"
	"github.com/nightbump/nightbump/internal/config"
	"github.com/nightbump/nightbump/internal/plan"
	"github.com/nightbump/nightbump/internal/report"
	"github.com/nightbump/nightbump/internal/target/selector"
)

// chooseTarget settles what kind of repository this is. The state directory
// remembers, so that one broken commit cannot change the kind under the open bumps.
func (a *Agent) chooseTarget(ctx context.Context) error {
	settings := a.options.Config
	if settings.Target == "" && a.state != nil {
		settings.Target = config.Target(a.state.Owner().Target)
	}
	if settings.Target != "" {
		return useSettings(a.effects, settings.For(settings.Target))
	}
	tip, err := a.effects.GitHub.Tip(ctx)
	if err != nil {
		return fmt.Errorf("cannot read %s: %w", a.effects.GitHub.Repo(), err)
	}
	return useSettings(a.effects, selector.Settle(settings, tip.Files))
}

// useSettings sets up all that depends on the target.
func useSettings(effects *activities.Activities, settings config.Config) (err error) {
	effects.Config, effects.Target = settings, selector.New(settings)
	effects.Renderer, err = report.New(report.Options{
		Bot: settings.Bot.Name, Chinese: settings.Report.Chinese, Overrides: string(settings.Report.Templates),
		HandOffLabel: settings.Bot.HandOffLabel,
	})
	if err != nil {
		return err
	}
	effects.Registry, err = plan.NewClient(settings)
	return err
}
