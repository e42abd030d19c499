package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/report/words"
	"github.com/nightbump/nightbump/internal/web/api"
)

const english = words.English

func (a *app) queueCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "queue",
		Short: "List the bumps: ready for review, to decide, running, parked, queued and ended",
		Long: `Print the running agent's review queue. The agent is found by the settings
listen and web.token-file, so use the config that it was started with.`,
		Example: `  nightbump queue
  nightbump queue --json | jq '.bumps[] | select(.section == "ready") | .url'`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			client, err := a.client(cmd)
			if err != nil {
				return err
			}
			queue, err := client.Queue(cmd.Context())
			if err != nil {
				return cmp.Or(a.printProblems(cmd.Context(), client, asJSON), err)
			}
			return a.printJSONOrTable(asJSON, queue, func(s *textTable) { writeQueue(s, queue, time.Now()) })
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

// printProblems prints what an agent that cannot give its queue knows to be wrong, if anything.
func (a *app) printProblems(ctx context.Context, client *api.Client, asJSON bool) error {
	health, _ := client.Health(ctx) // the queue's error already says why an agent does not answer
	if len(health.Problems) == 0 {
		return nil
	}
	return a.printJSONOrTable(asJSON, health, func(s *textTable) { writeProblems(s, health.Problems, time.Now()) })
}

func writeProblems(s *textTable, problems []api.Problem, now time.Time) {
	for _, problem := range problems {
		since := english.Say("page.problem-since", english.When(problem.Since, now))
		s.row("PROBLEM: " + english.Name("health", problem.Kind) + " " + since)
		if problem.Detail != "" {
			s.row("  " + problem.Detail)
		}
		s.row("  " + english.Name("remedy", problem.Kind))
		s.row()
	}
}

func writeQueue(s *textTable, q api.Queue, now time.Time) {
	writeProblems(s, q.Problems, now)
	if q.Discovered.IsZero() && len(q.Bumps) == 0 {
		s.row(english.Say("page.undiscovered"))
		return
	}
	if q.ChecksOnly {
		s.row(q.Repo + ": " + english.Say("page.checks-only"))
	} else {
		s.row(fmt.Sprintf("%s: %s of %s GPU hours spent in the last day, and %s reserved.",
			q.Repo, words.Number(q.Budget.Spent), words.Number(q.Budget.PerDay), words.Number(q.Budget.Reserved)))
	}
	if q.Paused != nil {
		s.row(english.Say("page.paused", q.Paused.By, english.When(q.Paused.At, now)))
	}
	if q.DryRun {
		s.row(english.Say("page.dry-run"))
	}
	if len(q.Bumps) == 0 {
		s.row("No bump is open or queued; `nightbump plan` says why each pin stays.")
	}
	for i, b := range q.Bumps {
		if i == 0 || b.Section != q.Bumps[i-1].Section {
			s.heading(english.Name("section", b.Section))
		}
		pr, age := "-", ""
		if b.PR != nil {
			pr = "#" + b.Name()
		}
		if !b.Since.IsZero() {
			age = english.Span(now.Sub(b.Since))
		}
		s.row("  "+pr, b.Family, statusText(b), cost(b), age, english.Owners(b.Owners), english.Status(b))
	}
}

// statusText is a bump's outcome or state, with the facts that a reviewer wants beside it.
func statusText(b api.Bump) string {
	parts := []string{*cmp.Or(b.Outcome, &b.State)}
	if b.Section == bump.SectionReady && b.Verdict != "" {
		parts = append(parts, b.Verdict)
	}
	if b.Section != bump.SectionEnded && b.Mergeable != nil && !*b.Mergeable {
		parts = append(parts, english.Say("queue.conflicts"))
	}
	return strings.Join(parts, ", ")
}

func cost(b api.Bump) string {
	if b.Stage == string(bump.Checks) {
		return ""
	}
	if b.GPUHours == 0 && b.Section != bump.SectionEnded {
		return "~" + words.Number(b.Estimate) + " GPU h"
	}
	return words.Hours(b.GPUHours) + " GPU h"
}

func (a *app) memoryCommand() *cobra.Command {
	return a.printAnswer(&cobra.Command{
		Use:   "memory",
		Short: "List what the fleet has learnt: bad and good images, repairs and cluster faults",
		Long:  "List the lessons that the running agent acts on. Each expires by itself, and\n`nightbump forget` clears one by the ID in the first column.",
		Example: `  nightbump memory
  nightbump memory --json | jq '.lessons[] | select(.kind == "bad-image") | .image'`,
		Args: cobra.NoArgs,
	}, func(ctx context.Context, client *api.Client, _ []string) (any, func(*textTable), error) {
		memory, err := client.Memory(ctx)
		return memory, func(s *textTable) {
			if len(memory.Lessons) == 0 {
				s.row(english.Say("memory.empty"))
			}
			for _, lesson := range memory.Lessons {
				s.row(lesson.ID, lesson.Kind, "expires "+english.When(lesson.Expires, time.Now()), english.Lesson(lesson), lesson.Image)
			}
		}, err
	})
}
