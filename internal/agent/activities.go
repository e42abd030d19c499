package agent

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"

	"github.com/nightbump/nightbump/activities"
	"github.com/nightbump/nightbump/internal/agent/secret"
	"github.com/nightbump/nightbump/internal/config"
	"github.com/nightbump/nightbump/internal/engine/preflight"
	"github.com/nightbump/nightbump/internal/engine/repair"
	"github.com/nightbump/nightbump/internal/engine/triage"
	"github.com/nightbump/nightbump/internal/files/input"
	"github.com/nightbump/nightbump/internal/github"
	"github.com/nightbump/nightbump/internal/target"
	"github.com/nightbump/nightbump/internal/target/inferencex/dashboard"
	"github.com/nightbump/nightbump/internal/target/inferencex/scheduler"
)

// newActivities sets up all that needs no connection.
func (a *Agent) newActivities() (effects *activities.Activities, err error) {
	settings := a.options.Config
	effects = &activities.Activities{
		Dashboard: &target.Dashboard{Publisher: dashboard.New(string(settings.Dashboard.URL), settings.Dashboard.Models).WithIdleLimit(settings.Timing.Request)},
		Log:       a.options.Log,
		DryRun:    a.options.DryRun,
		Once:      a.options.Once,
	}
	if settings.Scheduler.URL != "" {
		effects.Scheduler = &target.Scheduler{StatusReader: scheduler.New(string(settings.Scheduler.URL), a.secrets.scheduler).WithTimeout(settings.Timing.Request)}
	}
	if effects.Signatures, err = triage.Load(string(settings.Repair.Signatures)); err != nil {
		return nil, err
	}
	if effects.RepairCommand, err = a.repairCommand(); err != nil {
		return nil, err
	}
	// The target may change once the repository is known, but faulty settings must show before that.
	return effects, useSettings(effects, settings)
}

func (a *Agent) connectGitHub(ctx context.Context) (err error) {
	options := a.secrets.github
	options.ReadOnly = a.options.DryRun
	if file := a.options.Config.GitHub.TokenFile; file != "" {
		options.RereadToken = func() (string, error) {
			token, err := secret.Read("github.token-file", file)
			a.redactor.Learn(token)
			return token, err
		}
	}
	if a.effects.GitHub, err = github.Connect(ctx, options); err != nil {
		return err
	}
	a.effects.Preflight = preflight.NewChecker(a.effects.GitHub)
	return nil
}

// checkRepository refuses a repository or keys with which no bump could ever start.
func (a *Agent) checkRepository(ctx context.Context) error {
	client := a.effects.GitHub
	tip, err := client.Tip(ctx)
	if err != nil {
		return fmt.Errorf("cannot read %s: %w", client.Repo(), err)
	}
	repo, err := a.effects.Target.Load(tip.Files)
	if err == nil {
		_, err = repo.Contract()
	}
	if fault, ok := errors.AsType[*input.Error](err); ok && fault.Line > 0 {
		// A file that is broken today must not keep the open bumps from their agent.
		return nil
	} else if err != nil {
		return fmt.Errorf("%s: %w", client.Repo(), err)
	}
	if len(repo.Pins()) == 0 && a.effects.Config.Target == config.Generic && !a.resumes() {
		return input.Errorf("%s pins no engine image; `nightbump pins` in a checkout shows what is found", client.Repo())
	}
	keys, _ := target.LiveKeys(repo, a.options.Config.Keys) // discovery warns of the others
	_, err = repo.Select(keys)
	return err
}

// repairCommand checks the repair command at start-up, so that it cannot first fail after a GPU run.
func (a *Agent) repairCommand() (repair.Command, error) {
	settings := a.options.Config.Repair
	if len(settings.Command) == 0 {
		return repair.Command{}, nil
	}
	if _, err := exec.LookPath(settings.Command[0]); err != nil {
		remedy := "name a program that can be run"
		if strings.Contains(settings.Command[0], " ") {
			remedy = "write the program and its arguments as a list, such as [./repair.sh, --quiet]"
		}
		return repair.Command{}, input.Errorf("repair.command: %v; %s", err, remedy)
	}
	command := repair.Command{Argv: settings.Command, Timeout: settings.CommandTimeout}
	for _, name := range settings.CommandEnv {
		switch value := a.options.Getenv(name); {
		case a.redactor.Finds(value):
			return repair.Command{}, input.Errorf("repair.command-env: %s holds one of the agent's secrets, which the command is never given; remove it", name)
		case value == "":
			a.options.Log.Warn("a variable in repair.command-env is not set", "name", name)
		default:
			command.Env = append(command.Env, name+"="+value)
		}
	}
	return command, nil
}
