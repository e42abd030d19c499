package adapter

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/nightbump/nightbump/internal/config"
	"github.com/nightbump/nightbump/internal/github/resource"
	"github.com/nightbump/nightbump/internal/target/checkup"
)

// The run prefix and the input by which InferenceX knows the incumbent's dispatched runs.
const (
	klaudRun   = "klaud-"
	klaudInput = "klaud-run"
)

// quietAfter is longer than the incumbent leaves an open pull request untouched.
const quietAfter = 7 * 24 * time.Hour

// incumbentBranch tells the incumbent's branches from ours, should they share a prefix.
var incumbentBranch = regexp.MustCompile(`^` + klaudBranch + `[0-9a-f]{16}-[0-9a-f]{16}$`)

func checkPriority(_ context.Context, s *checkup.State) []checkup.Finding {
	return judgePriority(s.GitHub.Login, s.Settings, s.Contract.SmokeInputs)
}

func judgePriority(login string, settings config.Config, smokeInputs []string) []checkup.Finding {
	otherwise := "set scheduler.url, so that no run starts while people's jobs wait; with neither, one bump runs at a time"
	if settings.Scheduler.URL != "" {
		otherwise = "keep scheduler.url, by which no run starts while people's jobs wait"
	}
	if !slices.Contains(smokeInputs, klaudInput) {
		return checkup.Only(checkup.Warning.Found("the smoke workflow has no %s input, so this repository has no low queue priority and runs compete with people's jobs", klaudInput).
			WithFix("%s", otherwise))
	}
	if !(Target{}).HasLowPriority(login, settings.Bot.BranchPrefix) {
		return checkup.Only(checkup.Warning.Found("sweeps will compete with people's jobs: only those of %s on %s* get the low queue priority, and these are of %s on %s*",
			klaudLogin, klaudBranch, login, settings.Bot.BranchPrefix).
			WithFix("once the incumbent is off, use %s's token and bot.branch-prefix: %s, or else %s", klaudLogin, klaudBranch, otherwise))
	}
	return checkup.Only(checkup.OK.Found("smoke runs and sweeps get the lowest queue priority"))
}

func checkIncumbent(ctx context.Context, s *checkup.State) []checkup.Finding {
	pulls, err := s.GitHub.OpenPulls(ctx)
	if err != nil {
		return checkup.Only(checkup.GitHubFailure(err, "Pull requests"))
	}
	// The pattern is valid, and the listing is in memory.
	workflows, _ := fs.Glob(s.Repo.FS(), ".github/workflows/*[Kk]laud*.y*ml")
	var active []string
	for _, workflow := range workflows {
		// The workflows check reports a state that cannot be read.
		if state, _ := s.GitHub.WorkflowState(ctx, path.Base(workflow)); state == "active" {
			active = append(active, path.Base(workflow))
		}
	}
	return checkup.Only(judgeIncumbent(s.GitHub.Login, s.Settings.Bot, active, pulls, time.Now()))
}

func judgeIncumbent(login string, bot config.Bot, activeWorkflows []string, open []resource.Pull, now time.Time) checkup.Finding {
	signs := slices.Clone(activeWorkflows)
	for _, pull := range open {
		if !pull.FromFork && incumbentBranch.MatchString(pull.Branch) && now.Sub(pull.Updated) < quietAfter {
			signs = append(signs, fmt.Sprintf("#%d", pull.Number))
		}
	}
	const retire = "disable its workflows and close its pull requests"
	switch {
	case len(signs) == 0:
		return checkup.OK.Found("no sign of Klaud Cold: no enabled workflow named for it, and no open pull request of the last 7 days")
	case (Target{}).HasLowPriority(login, bot.BranchPrefix) || strings.HasPrefix(bot.RunPrefix, klaudRun):
		return checkup.Warning.Found("Klaud Cold seems live (%s), and this agent has its names: it may close our pull requests and cancel our smoke runs", checkup.FirstFew(signs)).
			WithFix("%s, or leave bot.branch-prefix and bot.run-prefix at their defaults", retire)
	}
	return checkup.Warning.Found("Klaud Cold seems live (%s); we wait for its pull requests, but it ignores ours, so a family may be swept twice", checkup.FirstFew(signs)).
		WithFix("keep keys to a few families while both run, or %s", retire)
}
