package doctor

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/config"
	"github.com/nightbump/nightbump/internal/files/input"
	"github.com/nightbump/nightbump/internal/github"
	"github.com/nightbump/nightbump/internal/github/resource"
	"github.com/nightbump/nightbump/internal/target"
	"github.com/nightbump/nightbump/internal/target/inferencex"
	"github.com/nightbump/nightbump/internal/target/inferencex/adapter"
)

func (e *checkup) checkLayout(ctx context.Context) []Finding {
	if e.github == nil {
		return needs("github")
	}
	tip, err := e.github.Tip(ctx)
	if err != nil {
		return only(gitHubFailure(err, "Contents"))
	}
	repo, err := inferencex.Load(tip.Files)
	if err != nil {
		return only(e.fileFailure(err))
	}
	e.repo = repo
	var findings []Finding
	for _, glob := range e.settings.Keys {
		if _, err := repo.Select([]string{glob}); err != nil {
			findings = append(findings, failure(err, "correct keys in the config, or --key"))
		}
	}
	e.settings.Keys, _ = target.LiveKeys(repo, e.settings.Keys)
	if e.pins, err = repo.Select(e.settings.Keys); err != nil {
		return orOK(findings, failure(err, "add a config key to a master file"))
	}
	families := map[string]bool{}
	for _, pin := range e.pins {
		families[pin.Family] = true
		if pin.Unsupported {
			findings = append(findings, found(OK, "%s", pin.Problem))
		} else if pin.Problem != "" {
			findings = append(findings, found(Warning, "%s:%d: %s is left alone: %s", pin.File, pin.Line, pin.Key, pin.Problem).fix("mend that entry on %s", e.github.DefaultBranch))
		}
	}
	return append(only(found(OK, "keys selected: %d of %d; families: %d; changelog: %s", len(e.pins), len(repo.Pins()), len(families), repo.ChangelogPath())), findings...)
}

// fileFailure is the finding for a file of the repository that is wrong, or could not be fetched.
func (e *checkup) fileFailure(err error) Finding {
	if input.IsError(err) {
		return failure(err, fmt.Sprintf("mend that on %s, or check that repo names InferenceX or a fork of it", e.github.DefaultBranch))
	}
	return gitHubFailure(err, "Contents")
}

func (e *checkup) checkWorkflows(ctx context.Context) []Finding {
	if e.repo == nil {
		return needs("layout")
	}
	contract, err := e.repo.Contract()
	if err != nil {
		return only(e.fileFailure(err))
	}
	e.contract = &contract
	var problems []Finding
	inputs := slices.Sorted(maps.Keys(adapter.Target{}.DispatchInputs(bump.DispatchInput{Contract: contract})))
	if err := e.repo.CheckTriggers(contract, inputs); err != nil {
		problems = append(problems, e.fileFailure(err))
	}
	for _, workflow := range []string{contract.SmokeWorkflow, contract.SweepWorkflow} {
		switch state, err := e.github.WorkflowState(ctx, workflow); {
		case github.Status(err) == http.StatusNotFound:
			problems = append(problems, found(Failed, "GitHub Actions does not know %s", workflow).
				fix("turn Actions on in the repository's Actions tab (a fork starts with them off), and let the token or App read Actions"))
		case err != nil:
			problems = append(problems, gitHubFailure(err, "Actions"))
		case state != "active":
			problems = append(problems, found(Failed, "%s is %s", workflow, state).fix("gh workflow enable %s --repo %s", workflow, e.github.Repo()))
		}
	}
	return orOK(problems, found(OK, "%s takes %s; a label starts %s", contract.SmokeWorkflow, strings.Join(inputs, ", "), contract.SweepWorkflow))
}

func (e *checkup) checkLabels(ctx context.Context) []Finding {
	if e.github == nil {
		return needs("github")
	}
	labels, err := e.github.Labels(ctx)
	if err != nil {
		return only(gitHubFailure(err, "Pull requests"))
	}
	return judgeLabels(e.settings.Bot, labels, e.github.Repo())
}

func judgeLabels(bot config.Bot, labels []string, repo string) []Finding {
	known := resource.Pull{Labels: labels}
	findings := only(found(OK, "%s exists", bot.SweepLabel))
	if !known.HasLabel(bot.SweepLabel) {
		findings = only(found(Failed, "there is no label %q, so it may start no sweep%s", bot.SweepLabel, input.Suggest(bot.SweepLabel, labels)).
			fix("set bot.sweep-label to the label that starts a full sweep, or: %s", createLabels(repo, bot.SweepLabel)))
	}
	if missing := slices.DeleteFunc(append(slices.Clone(bot.Labels), bot.HandOffLabel), known.HasLabel); len(missing) > 0 {
		findings = append(findings, found(Warning, "labels that do not exist yet: %s", strings.Join(missing, ", ")).
			fix("%s", createLabels(repo, missing...)))
	}
	return findings
}

func createLabels(repo string, labels ...string) string {
	commands := make([]string, len(labels))
	for i, label := range labels {
		commands[i] = fmt.Sprintf("gh label create '%s' --repo %s", strings.ReplaceAll(label, "'", `'\''`), repo)
	}
	return strings.Join(commands, " && ")
}
