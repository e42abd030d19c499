// Package doctor checks all that the agent will need, before any GPU is spent.
// It starts no run and writes nothing that people would see.
package doctor

import (
	"context"
	"errors"
	"iter"
	"log/slog"
	"time"

	"github.com/nightbump/nightbump/internal/agent"
	"github.com/nightbump/nightbump/internal/agent/secret"
	"github.com/nightbump/nightbump/internal/config"
	"github.com/nightbump/nightbump/internal/files/input"
	"github.com/nightbump/nightbump/internal/github"
	"github.com/nightbump/nightbump/internal/measure"
	"github.com/nightbump/nightbump/internal/pin"
	"github.com/nightbump/nightbump/internal/target/inferencex"
)

const (
	checkTimeout = 30 * time.Second
	// scanTimeout allows for listing every tag of every image, with nothing cached.
	scanTimeout = 5 * time.Minute
)

// checkup holds what earlier checks have learned. A nil field is one whose check failed.
type checkup struct {
	options  agent.Options
	settings config.Config
	secrets  []string

	access   github.Options
	github   *github.Client
	repo     *inferencex.Repo
	pins     []pin.Pin
	contract *measure.Contract
	serving  bool // an agent answers at the listen address
}

type check struct {
	name    string
	run     func(context.Context) []Finding
	timeout time.Duration
}

// checks are in an order in which each follows those that it needs.
func (e *checkup) checks() []check {
	return []check{
		{"settings", e.checkSettings, checkTimeout},
		{"github", e.checkGitHub, checkTimeout},
		{"permissions", e.checkPermissions, checkTimeout},
		{"reads", e.checkReads, checkTimeout},
		{"clock", e.checkClock, checkTimeout},
		{"rulesets", e.checkRules, checkTimeout},
		{"branches", e.checkBranches, checkTimeout},
		{"layout", e.checkLayout, checkTimeout},
		{"workflows", e.checkWorkflows, checkTimeout},
		{"labels", e.checkLabels, checkTimeout},
		{"priority", e.checkPriority, checkTimeout},
		{"incumbent", e.checkIncumbent, checkTimeout},
		{"registries", e.checkRegistries, scanTimeout},
		{"dashboard", e.checkDashboard, checkTimeout},
		{"scheduler", e.checkScheduler, checkTimeout},
		{"webhook", e.checkWebhook, checkTimeout},
		{"listen", e.checkListen, checkTimeout},
		{"temporal", e.checkTemporal, checkTimeout},
	}
}

// Examine runs every check that it can, whatever fails, until ctx ends.
func Examine(ctx context.Context, options agent.Options) iter.Seq[Finding] {
	return func(yield func(Finding) bool) {
		options.Log = slog.New(slog.DiscardHandler)
		e := &checkup{options: options, settings: options.Config}
		for _, c := range e.checks() {
			for _, finding := range e.run(ctx, c) {
				if ctx.Err() != nil || !yield(finding) {
					return
				}
			}
		}
	}
}

func (e *checkup) run(ctx context.Context, c check) []Finding {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	findings := c.run(ctx)
	redactor := secret.NewRedactor(e.secrets...)
	for i, f := range findings {
		findings[i] = Finding{Check: c.name, Status: f.Status, Detail: input.OneLine(redactor.Text(f.Detail)), Fix: input.OneLine(redactor.Text(f.Fix))}
	}
	return findings
}

func (e *checkup) readSecret(setting string, file config.Path) (string, error) {
	text, err := secret.Read(setting, file)
	e.secrets = append(e.secrets, text)
	return text, err
}

func only(f Finding) []Finding { return []Finding{f} }

// orOK returns the problems, or ok where there are none.
func orOK(problems []Finding, ok Finding) []Finding {
	if len(problems) > 0 {
		return problems
	}
	return only(ok)
}

func needs(check string) []Finding { return only(found(Skipped, "needs the %s check to pass", check)) }

// gitHubFailure is the finding for a call that should have worked.
func gitHubFailure(err error, permission string) Finding {
	if _, limited := errors.AsType[*github.RateLimitError](err); limited {
		return failure(err, "run doctor again then; the limit is shared by all the account's tokens")
	}
	if github.Status(err)/100 == 4 && permission != "" {
		return failure(err, "give the token or App access to the repository's "+permission)
	}
	return failure(err, "check github.url and this machine's network or proxy, then run doctor again")
}
