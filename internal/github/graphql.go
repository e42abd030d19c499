package github

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/nightbump/nightbump/internal/github/resource"
)

// graphAnswer is a GraphQL reply, which has status 200 also when it failed.
type graphAnswer struct {
	Data   map[string]json.RawMessage
	Errors []*graphError
}

type graphError struct{ Type, Message string }

func (e *graphError) Error() string { return "GitHub's GraphQL API: " + e.Message }

// graphStatuses are the statuses with which REST refuses for the same reasons.
var graphStatuses = map[string]int{
	"FORBIDDEN":           http.StatusForbidden,
	"INSUFFICIENT_SCOPES": http.StatusForbidden,
	"NOT_FOUND":           http.StatusNotFound,
	"UNPROCESSABLE":       http.StatusUnprocessableEntity,
}

func isGraphQL(request *http.Request) bool {
	return request.Method == http.MethodPost && strings.HasSuffix(request.URL.Path, "/graphql")
}

func graphRateLimited(body []byte) bool {
	var answer graphAnswer
	return json.Unmarshal(body, &answer) == nil && slices.ContainsFunc(answer.Errors, func(e *graphError) bool {
		return e != nil && strings.HasPrefix(e.Type, "RATE_LIMIT")
	})
}

// SetDraft makes a pull request a draft or marks it ready, which only GraphQL can do.
func (c *Client) SetDraft(ctx context.Context, pull resource.Pull, draft bool) error {
	mutation := "markPullRequestReadyForReview"
	if draft {
		mutation = "convertPullRequestToDraft"
	}
	// Enterprise Server has REST under /api/v3/ and GraphQL at /api/graphql.
	endpoint := c.api.BaseURL.String() + "graphql"
	if root, enterprise := strings.CutSuffix(c.api.BaseURL.String(), enterprisePath); enterprise {
		endpoint = root + "/api/graphql"
	}
	var answer graphAnswer
	err := c.call(ctx, http.MethodPost, endpoint, map[string]any{
		"query":     "mutation($id: ID!) { " + mutation + "(input: {pullRequestId: $id}) { pullRequest { isDraft } } }",
		"variables": map[string]string{"id": pull.NodeID},
	}, &answer)
	if err == nil && len(answer.Errors) > 0 && answer.Errors[0] != nil {
		return answer.Errors[0]
	}
	if err == nil && len(answer.Data) == 0 {
		return badReply("%s gave neither data nor an error", mutation)
	}
	return err
}
