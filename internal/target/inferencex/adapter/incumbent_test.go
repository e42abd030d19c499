package adapter

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nightbump/nightbump/internal/config"
	"github.com/nightbump/nightbump/internal/github/resource"
	"github.com/nightbump/nightbump/internal/target/checkup"
)

func expect(t *testing.T, findings []checkup.Finding, statuses, says string) {
	t.Helper()
	var got []string
	for _, f := range findings {
		got = append(got, string(f.Status))
	}
	if strings.Join(got, " ") != statuses || !strings.Contains(fmt.Sprint(findings), says) {
		t.Errorf("want %s with %q, got\n%s", statuses, says, findings)
	}
}

func TestLowPriorityNeedsLoginBranchAndInput(t *testing.T) {
	own, klauds, inputs := config.Default(), config.Default(), []string{"ref", "klaud-run"}
	klauds.Bot.BranchPrefix = "klaud/auto-"
	expect(t, judgePriority("klaud-cold", klauds, inputs), "ok", "lowest")
	expect(t, judgePriority("other", klauds, inputs), "warning", "these are of other on klaud/auto-*")
	expect(t, judgePriority("Klaud-Cold", own, inputs), "warning", "one bump runs at a time")
	expect(t, judgePriority("Klaud-Cold", klauds, inputs[:1]), "warning", "no klaud-run input")
}

func TestIncumbent(t *testing.T) {
	now, own := time.Now(), config.Default().Bot
	branches, runs := own, own
	branches.BranchPrefix, runs.RunPrefix = "klaud/auto-", "klaud-"
	const its = "klaud/auto-0123456789abcdef-0123456789abcdef"
	quiet := []resource.Pull{
		{Branch: "klaud/auto-dsv4-mi355x-0123456789", Updated: now}, {Branch: its, Updated: now.Add(-quietAfter)}, {Branch: its, Updated: now, FromFork: true},
	}
	live := []resource.Pull{{Number: 9, Branch: its, Updated: now}}
	expect(t, checkup.Only(judgeIncumbent("Klaud-Cold", branches, nil, quiet, now)), "ok", "no sign")
	expect(t, checkup.Only(judgeIncumbent("Klaud-Cold", branches, nil, live, now)), "warning", "(#9), and this agent has its names")
	expect(t, checkup.Only(judgeIncumbent("other", runs, []string{"klaud.yml"}, nil, now)), "warning", "(klaud.yml), and this agent has its names")
	expect(t, checkup.Only(judgeIncumbent("Klaud-Cold", own, nil, live, now)), "warning", "swept twice")
}
