package doctor

import (
	"context"
	"slices"
	"time"

	"github.com/nightbump/nightbump/internal/github"
)

// tolerableSkew is half of the age at which the scheduler's status counts as stale.
const tolerableSkew = time.Minute

func (e *checkup) checkClock(context.Context) []Finding {
	if e.github == nil {
		return needs("github")
	}
	skew, direction := e.github.ClockSkew(), "behind"
	if skew.Abs() <= tolerableSkew {
		return only(found(OK, "within a minute of GitHub's"))
	}
	if skew < 0 {
		direction = "ahead of"
	}
	return only(found(Warning, "this machine's clock is %s %s GitHub's", skew.Abs().Round(time.Minute), direction).
		fix("turn on time synchronisation; the scheduler's status and images' ages are judged by this clock"))
}

// checkReads makes the reads that every bump starts with. Only in a private repository do they need a permission.
func (e *checkup) checkReads(ctx context.Context) []Finding {
	if e.github == nil {
		return needs("github")
	}
	var problems []Finding
	note := func(err error, permission string) {
		if err != nil {
			problems = append(problems, gitHubFailure(err, permission))
		}
	}
	_, err := e.github.ClosedPulls(ctx, e.github.Now())
	note(err, "Pull requests")
	_, err = e.github.CommentsAfter(ctx, 0)
	note(err, "Pull requests")
	_, err = e.github.CanWrite(ctx, e.github.Login)
	note(err, "Metadata")
	if e.settings.Bot.DashboardIssue {
		_, err = e.github.OwnIssues(ctx)
		note(err, "Issues")
	}
	return orOK(problems, found(OK, "may read pull requests, comments and who has write access"))
}

func (e *checkup) checkBranches(ctx context.Context) []Finding {
	if e.github == nil {
		return needs("github")
	}
	prefix := e.settings.Bot.BranchPrefix
	switch blocking, err := e.github.BlockingBranch(ctx, prefix); {
	case err != nil:
		return only(gitHubFailure(err, "Contents"))
	case blocking != "":
		return only(found(Failed, "the branch %s exists, so git can make none that starts with %s", blocking, prefix).
			fix("rename or delete that branch, or change bot.branch-prefix"))
	}
	return only(found(OK, "no branch is in the way of %s", prefix))
}

func (e *checkup) checkRules(ctx context.Context) []Finding {
	if e.github == nil {
		return needs("github")
	}
	onMain, err := e.github.Rules(ctx, e.github.DefaultBranch)
	var onBumps []string
	if err == nil {
		onBumps, err = e.github.Rules(ctx, e.settings.Bot.BranchPrefix+"example")
	}
	switch {
	case github.Status(err)/100 == 4:
		// Older Enterprise Servers, and private repositories on the free plan, have no rulesets.
		return only(found(Unknown, "GitHub does not show this repository's rulesets (%d)", github.Status(err)).
			fix("let the agent create, push to and delete branches under bot.branch-prefix"))
	case err != nil:
		return only(gitHubFailure(err, ""))
	}
	return judgeRules(onMain, onBumps, e.settings.Bot.SignCommits)
}

// judgeRules fails on no rule, as GitHub lists those too that the bot may bypass.
func judgeRules(onMain, onBumps []string, signs bool) []Finding {
	const (
		exempt = "exclude bot.branch-prefix from the ruleset, or let the agent bypass it"
		sign   = "use a GitHub App with bot.sign-commits"
	)
	var problems []Finding
	for _, rule := range slices.Compact(slices.Sorted(slices.Values(onBumps))) {
		switch rule {
		case "creation", "update", "pull_request", "required_status_checks", "required_deployments":
			problems = append(problems, found(Warning, "the rule %s refuses pushes to bump branches, so no bump can run", rule).fix(exempt))
		case "required_linear_history":
			problems = append(problems, found(Warning, "the rule %s refuses the merges that keep a bump branch current", rule).fix(exempt))
		case "deletion":
			problems = append(problems, found(Warning, "the rule deletion keeps the branches of ended bumps").fix(exempt))
		case "required_signatures":
			if !signs {
				problems = append(problems, found(Warning, "bump branches need signed commits, so no bump can start").fix(sign+", or "+exempt))
			}
		}
	}
	if !signs && slices.Contains(onMain, "required_signatures") {
		problems = append(problems, found(Warning, "the default branch needs signed commits, so a validated bump cannot be merged").fix(sign))
	}
	return orOK(problems, found(OK, "no ruleset stands in a bump's way"))
}
