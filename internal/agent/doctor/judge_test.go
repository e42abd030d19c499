package doctor

import (
	"fmt"
	"strings"
	"testing"

	"github.com/nightbump/nightbump/internal/config"
	"github.com/nightbump/nightbump/internal/github"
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

func TestPermissions(t *testing.T) {
	expect(t, statedPermissions(github.Access{Classic: true, Scopes: []string{"repo", "workflow"}}, true), "ok", "may write")
	expect(t, statedPermissions(github.Access{Classic: true, Scopes: []string{"repo"}}, true), "ok warning", "scope workflow")
	expect(t, statedPermissions(github.Access{App: true}, false), "ok warning warning", "Checks: read")
	expect(t, statedPermissions(github.Access{App: true}, true), "ok warning warning failed", "Issues: write")
	probes := []github.Probe{{Permission: "Contents", Granted: true}, {Permission: "Pull requests"}, {Permission: "Actions", Refused: true}}
	expect(t, probedPermissions(probes, true), "ok failed unknown", "these: Pull requests, Workflows, Issues")
}

func TestLabelCommandsAreQuoted(t *testing.T) {
	bot := config.Default().Bot
	bot.Labels = []string{"it's $ours"}
	expect(t, judgeLabels(bot, []string{"Full-Sweep-Fail-Fast", bot.HandOffLabel}, "o/r"), "ok warning", `create 'it'\''s $ours' --repo o/r`)
}
