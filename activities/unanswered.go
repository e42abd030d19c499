package activities

import (
	"context"

	"github.com/nightbump/nightbump/internal/fleet"
	"github.com/nightbump/nightbump/internal/github/resource"
)

// UnansweredCommands returns the commands on our open pull requests that no agent has
// answered. It must be called before any bump writes, as a write counts as an answer.
func UnansweredCommands(ctx context.Context, a *Activities) (unanswered []resource.Comment, err error) {
	open, err := a.GitHub.OpenPulls(ctx)
	if err != nil {
		return nil, err
	}
	for _, pull := range open {
		if _, ours := a.changeOf(pull); !ours {
			continue
		}
		comments, err := a.GitHub.Comments(ctx, pull.Number)
		if err != nil {
			return nil, err
		}
		unanswered = append(unanswered, fleet.Unanswered(comments, a.GitHub.Login, !a.Config.Bot.CommentEachWait)...)
	}
	return unanswered, nil
}
