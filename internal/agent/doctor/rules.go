package doctor

import (
	"context"
	"slices"
	"time"

	"github.com/nightbump/nightbump/internal/github"
	"github.com/nightbump/nightbump/internal/lists"
	"github.com/nightbump/nightbump/internal/target/checkup"
)

// tolerableSkew is half of the age at which the scheduler's status counts as stale.
const tolerableSkew = time.Minute

func (e *examination) checkClock(context.Context) []checkup.Finding {
	skew, direction := e.GitHub.ClockSkew(), "behind"
	if skew.Abs() <= tolerableSkew {
		return checkup.Only(checkup.OK.Found("within a minute of GitHub's"))
	}
	if skew < 0 {
		direction = "ahead of"
	}
	return checkup.Only(checkup.Warning.Found("this machine's clock is %s %s GitHub's", skew.Abs().Round(time.Minute), direction).
		WithFix("turn on time synchronisation; the scheduler's status and images' ages are judged by this clock"))
}

// checkReads makes the reads that every bump starts with. Only in a private repository do they need a permission.
func (e *examination) checkReads(ctx context.Context) []checkup.Finding {
	var problems []checkup.Finding
	note := func(err error, permission string) {
		if err != nil {
			problems = append(problems, checkup.GitHubFailure(err, permission))
		}
	}
	_, err := e.GitHub.ClosedPulls(ctx, e.GitHub.Now())
	note(err, "Pull requests")
	_, err = e.GitHub.CommentsAfter(ctx, 0)
	note(err, "Pull requests")
	_, err = e.GitHub.CanWrite(ctx, e.GitHub.Login)
	note(err, "Metadata")
	if e.Settings.Bot.DashboardIssue {
		_, err = e.GitHub.OwnIssues(ctx)
		note(err, "Issues")
	}
	return checkup.OrOK(problems, checkup.OK.Found("may read pull requests, comments and who has write access"))
}

func (e *examination) checkBranches(ctx context.Context) []checkup.Finding {
	prefix := e.Settings.Bot.BranchPrefix
	switch blocking, err := e.GitHub.BlockingBranch(ctx, prefix); {
	case err != nil:
		return checkup.Only(checkup.GitHubFailure(err, "Contents"))
	case blocking != "":
		return checkup.Only(checkup.Failed.Found("the branch %s exists, so git can make none that starts with %s", blocking, prefix).
			WithFix("rename or delete that branch, or change bot.branch-prefix"))
	}
	return checkup.Only(checkup.OK.Found("no branch is in the way of %s", prefix))
}

func (e *examination) checkRules(ctx context.Context) []checkup.Finding {
	onMain, err := e.GitHub.Rules(ctx, e.GitHub.DefaultBranch)
	var onBumps []string
	if err == nil {
		onBumps, err = e.GitHub.Rules(ctx, e.Settings.Bot.BranchPrefix+"example")
	}
	switch {
	case github.Status(err)/100 == 4:
		// Older Enterprise Servers, and private repositories on the free plan, have no rulesets.
		return checkup.Only(checkup.Unknown.Found("GitHub does not show this repository's rulesets (%d)", github.Status(err)).
			WithFix("let the agent create, push to and delete branches under bot.branch-prefix"))
	case err != nil:
		return checkup.Only(checkup.GitHubFailure(err, ""))
	}
	return judgeRules(onMain, onBumps, e.Settings.Bot.SignCommits)
}

// judgeRules fails on no rule, as GitHub lists those too that the bot may bypass.
func judgeRules(onMain, onBumps []string, signs bool) []checkup.Finding {
	const (
		exempt = "exclude bot.branch-prefix from the ruleset, or let the agent bypass it"
		sign   = "use a GitHub App with bot.sign-commits"
	)
	var problems []checkup.Finding
	for _, rule := range lists.SortedSet(onBumps) {
		switch rule {
		case "creation", "update", "pull_request", "required_status_checks", "required_deployments":
			problems = append(problems, checkup.Warning.Found("the rule %s refuses pushes to bump branches, so no bump can run", rule).WithFix(exempt))
		case "required_linear_history":
			problems = append(problems, checkup.Warning.Found("the rule %s refuses the merges that keep a bump branch current", rule).WithFix(exempt))
		case "deletion":
			problems = append(problems, checkup.Warning.Found("the rule deletion keeps the branches of ended bumps").WithFix(exempt))
		case "required_signatures":
			if !signs {
				problems = append(problems, checkup.Warning.Found("bump branches need signed commits, so no bump can start").WithFix(sign+", or "+exempt))
			}
		}
	}
	if !signs && slices.Contains(onMain, "required_signatures") {
		problems = append(problems, checkup.Warning.Found("the default branch needs signed commits, so a validated bump cannot be merged").WithFix(sign))
	}
	return checkup.OrOK(problems, checkup.OK.Found("no ruleset stands in a bump's way"))
}
