package doctor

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
	"github.com/nightbump/nightbump/internal/target/inferencex/adapter"
)

// The run prefix and the input by which InferenceX knows the incumbent's dispatched runs.
const (
	klaudRun   = "klaud-"
	klaudInput = "klaud-run"
)

// quietAfter is longer than the incumbent leaves an open pull request untouched.
const quietAfter = 7 * 24 * time.Hour

// incumbentBranch tells the incumbent's branches from ours, should they share a prefix.
var incumbentBranch = regexp.MustCompile(`^` + adapter.KlaudBranch + `[0-9a-f]{16}-[0-9a-f]{16}$`)

func (e *checkup) checkPriority(context.Context) []Finding {
	if e.contract == nil {
		return needs("workflows")
	}
	return judgePriority(e.github.Login, e.settings, e.contract.SmokeInputs)
}

func judgePriority(login string, settings config.Config, smokeInputs []string) []Finding {
	otherwise := "set scheduler.url, so that no run starts while people's jobs wait; with neither, one bump runs at a time"
	if settings.Scheduler.URL != "" {
		otherwise = "keep scheduler.url, by which no run starts while people's jobs wait"
	}
	if !slices.Contains(smokeInputs, klaudInput) {
		return only(found(Warning, "the smoke workflow has no %s input, so this repository has no low queue priority and runs compete with people's jobs", klaudInput).
			fix("%s", otherwise))
	}
	if !(adapter.Target{}).HasLowPriority(login, settings.Bot.BranchPrefix) {
		return only(found(Warning, "sweeps will compete with people's jobs: only those of %s on %s* get the low queue priority, and these are of %s on %s*",
			adapter.KlaudLogin, adapter.KlaudBranch, login, settings.Bot.BranchPrefix).
			fix("once the incumbent is off, use %s's token and bot.branch-prefix: %s, or else %s", adapter.KlaudLogin, adapter.KlaudBranch, otherwise))
	}
	return only(found(OK, "smoke runs and sweeps get the lowest queue priority"))
}

func (e *checkup) checkIncumbent(ctx context.Context) []Finding {
	if e.repo == nil {
		return needs("layout")
	}
	pulls, err := e.github.OpenPulls(ctx)
	if err != nil {
		return only(gitHubFailure(err, "Pull requests"))
	}
	// The pattern is valid, and the listing is in memory.
	workflows, _ := fs.Glob(e.repo.FS(), ".github/workflows/*[Kk]laud*.y*ml")
	var active []string
	for _, workflow := range workflows {
		// The workflows check reports a state that cannot be read.
		if state, _ := e.github.WorkflowState(ctx, path.Base(workflow)); state == "active" {
			active = append(active, path.Base(workflow))
		}
	}
	return only(judgeIncumbent(e.github.Login, e.settings.Bot, active, pulls, time.Now()))
}

func judgeIncumbent(login string, bot config.Bot, activeWorkflows []string, open []resource.Pull, now time.Time) Finding {
	signs := slices.Clone(activeWorkflows)
	for _, pull := range open {
		if !pull.FromFork && incumbentBranch.MatchString(pull.Branch) && now.Sub(pull.Updated) < quietAfter {
			signs = append(signs, fmt.Sprintf("#%d", pull.Number))
		}
	}
	const retire = "disable its workflows and close its pull requests"
	switch {
	case len(signs) == 0:
		return found(OK, "no sign of Klaud Cold: no enabled workflow named for it, and no open pull request of the last 7 days")
	case (adapter.Target{}).HasLowPriority(login, bot.BranchPrefix) || strings.HasPrefix(bot.RunPrefix, klaudRun):
		return found(Warning, "Klaud Cold seems live (%s), and this agent has its names: it may close our pull requests and cancel our smoke runs", firstFew(signs)).
			fix("%s, or leave bot.branch-prefix and bot.run-prefix at their defaults", retire)
	}
	return found(Warning, "Klaud Cold seems live (%s); we wait for its pull requests, but it ignores ours, so a family may be swept twice", firstFew(signs)).
		fix("keep keys to a few families while both run, or %s", retire)
}
