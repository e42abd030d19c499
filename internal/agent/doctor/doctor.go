// Package doctor checks all that the agent will need, before any GPU is spent.
// It starts no run and writes nothing that people would see.
package doctor

import (
	"context"
	"iter"
	"log/slog"
	"time"

	"github.com/nightbump/nightbump/internal/agent"
	"github.com/nightbump/nightbump/internal/agent/secret"
	"github.com/nightbump/nightbump/internal/files/input"
	"github.com/nightbump/nightbump/internal/github"
	"github.com/nightbump/nightbump/internal/target"
	"github.com/nightbump/nightbump/internal/target/checkup"
)

const (
	checkTimeout = 30 * time.Second
	// scanTimeout allows for listing every tag of every image, with nothing cached.
	scanTimeout = 5 * time.Minute
)

// examination is one run of doctor.
type examination struct {
	checkup.State
	options agent.Options
	target  target.Target
	access  github.Options
	serving bool // an agent answers at the listen address
}

type check func(context.Context) []checkup.Finding

// checks yields doctor's own checks, each after those that it needs, and the target's among them.
func (e *examination) checks(yield func(name string, run check) bool) {
	for _, own := range []struct {
		name string
		run  check
	}{
		{"settings", e.checkSettings},
		{"github", e.checkGitHub},
		{"permissions", e.checkPermissions},
		{"reads", e.checkReads},
		{"clock", e.checkClock},
		{"rulesets", e.checkRules},
		{"branches", e.checkBranches},
		{"layout", e.checkLayout},
		{"labels", e.checkLabels},
		{"registries", e.checkRegistries},
		{"webhook", e.checkWebhook},
		{"listen", e.checkListen},
		{"temporal", e.checkTemporal},
	} {
		if !yield(own.name, own.run) {
			return
		}
		for _, added := range e.additions().After[own.name] {
			if !yield(added.Name, func(ctx context.Context) []checkup.Finding { return added.Run(ctx, &e.State) }) {
				return
			}
		}
	}
}

func (e *examination) additions() checkup.Additions {
	if checker, ok := e.target.(checkup.Target); ok {
		return checker.Checkup()
	}
	return checkup.Additions{NoPinsFix: "pin an image", WrongRepoFix: "check the setting repo"}
}

// Examine runs every check that it can, whatever fails, until ctx ends.
func Examine(ctx context.Context, options agent.Options) iter.Seq[checkup.Finding] {
	return func(yield func(checkup.Finding) bool) {
		options.Log = slog.New(slog.DiscardHandler)
		e := &examination{State: checkup.State{Settings: options.Config}, options: options, target: agent.Target()}
		for name, run := range e.checks {
			for _, finding := range e.runCheck(ctx, name, run) {
				if ctx.Err() != nil || !yield(finding) {
					return
				}
			}
		}
	}
}

func (e *examination) runCheck(ctx context.Context, name string, run check) []checkup.Finding {
	timeout := checkTimeout
	if name == "registries" {
		timeout = scanTimeout
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	findings := run(ctx)
	redactor := secret.NewRedactor(e.Secrets...)
	for i := range findings {
		f := &findings[i]
		f.Check, f.Detail, f.Fix = name, input.OneLine(redactor.Text(f.Detail)), input.OneLine(redactor.Text(f.Fix))
	}
	return findings
}
