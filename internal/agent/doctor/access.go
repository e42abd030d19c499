package doctor

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/nightbump/nightbump/internal/agent"
	"github.com/nightbump/nightbump/internal/github"
)

const (
	expiryNotice = 14 * 24 * time.Hour
	// usualQuota is the least that GitHub gives a user or an App in an hour.
	usualQuota = 5000
)

func (e *checkup) checkGitHub(ctx context.Context) []Finding {
	if e.settings.Repo == "" {
		return needs("settings")
	}
	options, err := agent.GitHubOptions(e.settings, e.options.Getenv)
	if err != nil {
		return only(failure(err, "see docs/going-live.md for a token or an App"))
	}
	e.secrets = append(e.secrets, options.Token, string(options.AppKey))
	options.ReadOnly = true
	client, err := github.Connect(ctx, options)
	if err != nil {
		return only(gitHubFailure(err, ""))
	}
	e.github, e.access = client, options
	findings := only(found(OK, "%s reaches %s", client.Login, client.Repo()))
	if name := client.Identity().Name; !strings.EqualFold(name, e.settings.Repo) {
		findings = append(findings, found(Warning, "%s is now named %s", e.settings.Repo, name).
			fix("set repo to the new name, unless temporal.address is set: there the old name finds the workflows"))
	}
	if remaining, limit, _ := client.Quota(); limit > 0 && (limit < usualQuota || remaining < limit/10) {
		findings = append(findings, found(Warning, "only %d of %d requests an hour are left", remaining, limit).
			fix("give the agent an account or App of its own, as all an account's tokens share one limit"))
	}
	if expires := client.Access.Expires; !expires.IsZero() && expires.Sub(client.Now()) < expiryNotice {
		findings = append(findings, found(Warning, "the token expires on %s", expires.UTC().Format(time.DateOnly)).
			fix("replace it in github.token-file, or use a GitHub App, whose tokens renew themselves"))
	}
	return findings
}

func (e *checkup) checkPermissions(ctx context.Context) []Finding {
	if e.github == nil {
		return needs("github")
	}
	if err := e.github.CheckAccess(); err != nil {
		return only(failure(err, "grant write access"))
	}
	if access := e.github.Access; access.App || access.Classic {
		return statedPermissions(access, e.settings.Bot.DashboardIssue)
	}
	options := e.access
	options.ReadOnly = false
	writer, err := github.Connect(ctx, options)
	if err != nil {
		return only(gitHubFailure(err, ""))
	}
	probes, err := writer.ProbeWrites(ctx)
	if err != nil {
		return only(gitHubFailure(err, ""))
	}
	return probedPermissions(probes, e.settings.Bot.DashboardIssue)
}

// statedPermissions judges the optional permissions, once the required ones are known to be granted.
func statedPermissions(access github.Access, dashboardIssue bool) []Finding {
	findings := only(found(OK, "may write contents, pull requests and actions"))
	const noWorkflows = "may not write workflows, so GitHub may refuse to merge the default branch into a bump once a workflow has changed"
	if access.Classic && !slices.Contains(access.Scopes, "workflow") {
		findings = append(findings, found(Warning, noWorkflows).fix("add the scope workflow in the token's settings"))
	}
	if !access.App {
		return findings
	}
	const grant = "grant %s in the App's permissions, and accept the change on its installation"
	if access.Permissions["workflows"] != "write" {
		findings = append(findings, found(Warning, noWorkflows).fix(grant, "Workflows: write"))
	}
	if access.Permissions["checks"] == "" {
		findings = append(findings, found(Warning, "may not read checks, so a job that times out can pass for a preempted one").fix(grant, "Checks: read"))
	}
	if dashboardIssue && access.Permissions["issues"] != "write" {
		findings = append(findings, found(Failed, "may not write issues, which bot.dashboard-issue needs").fix(grant, "Issues: write"))
	}
	return findings
}

func probedPermissions(probes []github.Probe, dashboardIssue bool) (findings []Finding) {
	const grant = `in the token's settings, set %s to "Read and write"`
	var unproven []string
	for _, probe := range probes {
		switch {
		case probe.Refused:
			findings = append(findings, found(Failed, "the token may not write %s", probe.Permission).fix(grant, probe.Permission))
		case probe.Granted:
			findings = append(findings, found(OK, "the token may write %s", probe.Permission))
		default:
			unproven = append(unproven, probe.Permission)
		}
	}
	unproven = append(unproven, "Workflows")
	if dashboardIssue {
		unproven = append(unproven, "Issues")
	}
	names := strings.Join(unproven, ", ")
	return append(findings, found(Unknown, "GitHub does not state this token's permissions, and no harmless write proves these: %s", names).fix(grant, "each"))
}
