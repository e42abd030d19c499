package github

import (
	"bytes"
	"encoding/json"
	"net/http"
	"strconv"

	gh "github.com/google/go-github/v62/github"
)

// emptyTree is the one tree that has no entries.
const emptyTree = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"

// checkBody refuses a success that is no JSON object or list, and a 404 or 410 that is not GitHub's own.
func checkBody(status int, body []byte) error {
	switch {
	case status == http.StatusOK, status == http.StatusCreated && len(body) > 0:
		text := bytes.TrimSpace(body)
		if !json.Valid(text) || text[0] != '{' && text[0] != '[' {
			return &BadReplyError{status: status, reason: "a success without a JSON object or list"}
		}
	case isGoneStatus(status):
		var refusal struct{ Message string }
		if json.Unmarshal(body, &refusal) != nil || refusal.Message == "" {
			return &BadReplyError{status: status, reason: "status " + strconv.Itoa(status) + " in another server's words"}
		}
	}
	return nil
}

// checkAnswer refuses a decoded answer that lacks what every true one has. Its
// zero values would otherwise read as a closed pull request or a missing branch.
func checkAnswer(answer any, response *gh.Response) error {
	whole := true
	switch answer := answer.(type) {
	case *gh.PullRequest:
		whole = answer.GetState() != ""
	case *gh.Issue:
		whole = answer.GetNumber() != 0
	case *gh.IssueComment:
		whole = answer.GetID() != 0
	case *gh.WorkflowRun:
		whole = answer.GetStatus() != ""
	case *gh.Workflow:
		whole = answer.GetState() != ""
	case *gh.User:
		whole = answer.GetLogin() != ""
	case *gh.Repository:
		whole = answer.GetName() != ""
	case *gh.RepositoryPermissionLevel:
		whole = answer.GetPermission() != ""
	case *gh.Reference:
		whole = answer.GetObject().GetSHA() != ""
	case *gh.Commit:
		whole = answer.GetSHA() != "" && answer.GetTree().GetSHA() != ""
	case *gh.Tree:
		whole = answer.GetSHA() == emptyTree || answer.GetSHA() != "" && len(answer.Entries) > 0
	case *gh.Blob:
		whole = answer.GetSHA() != ""
	case *gh.CommitsComparison:
		whole = answer.GetMergeBaseCommit().GetSHA() != "" && pageAgrees(response, answer.TotalCommits, len(answer.Commits))
	case gh.Jobs:
		whole = pageAgrees(response, answer.TotalCount, len(answer.Jobs))
	case gh.ListCheckRunsResults:
		whole = pageAgrees(response, answer.Total, len(answer.CheckRuns))
	case gh.CombinedStatus:
		whole = pageAgrees(response, answer.TotalCount, len(answer.Statuses))
	case artifactPage:
		whole = pageAgrees(response, answer.TotalCount, len(answer.Artifacts))
	case gh.WorkflowRuns:
		// The count of runs is inexact, so only an empty first page can contradict it.
		contradicts := len(answer.WorkflowRuns) == 0 && answer.GetTotalCount() > 0 && itemsBefore(response) == 0
		whole = answer.TotalCount != nil && !contradicts
	}
	if !whole {
		return badReply("%s lacks a part, or contradicts its own count", response.Request.URL.Path)
	}
	return nil
}

// pageAgrees reports whether a listing has a count, and does not end before it.
func pageAgrees(response *gh.Response, total *int, listed int) bool {
	if total == nil {
		return false
	}
	return listed > 0 && response.NextPage != 0 || itemsBefore(response)+listed >= *total
}

// itemsBefore returns how many items the earlier pages of a listing hold.
func itemsBefore(response *gh.Response) int {
	query := response.Request.URL.Query()
	page, _ := strconv.Atoi(query.Get("page"))
	size, _ := strconv.Atoi(query.Get("per_page"))
	return max(page-1, 0) * size
}

// checked takes the results of a go-github call, and holds its answer to checkAnswer.
func checked[T any](answer T, response *gh.Response, err error) (T, error) {
	if err != nil {
		return answer, err
	}
	return answer, checkAnswer(answer, response)
}

// answered returns the check for a call whose status is all that it answers.
func answered(want int) func(*gh.Response, error) error {
	return func(response *gh.Response, err error) error {
		if err == nil && response.StatusCode != want {
			return badReply("status %d where %d is due", response.StatusCode, want)
		}
		return err
	}
}
