package hub_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/nightbump/nightbump/internal/sandbox/hub"
	st "github.com/nightbump/nightbump/internal/sandbox/sandboxtest"
)

func TestOpening(t *testing.T) {
	f := start(t, hub.Timing{})
	f.pull(true)
	f.bot.Commit("b", "Other", nil)
	f.bot.Want(created, post, "git/refs", st.Object{"ref": "refs/heads/empty", "sha": f.bot.Get("commits/main").Text("sha")})
	for want, body := range map[string]st.Object{
		"A pull request already exists for o:bot/a.":     {"head": "o:bot/a", "title": "t"},
		"No commits between main and empty":              {"head": "empty", "title": "t"},
		"title is too long (maximum is 256 characters)":  {"head": "b", "title": strings.Repeat("长", 257)},
		"body is too long (maximum is 65536 characters)": {"head": "b", "title": "t", "body": strings.Repeat("x", 65537)},
	} {
		body["base"] = "main"
		equal(t, "refusal", f.bot.Want(refused, post, "pulls", body).Text("errors.0.message"), want)
	}
	f.maintainer.Open("b", false)
	equal(t, "by owner and branch", f.bot.Get("pulls?head=o:bot/a").Each("number"), []string{"1"})
	equal(t, "by a bare branch", f.bot.Get("pulls?head=bot/a").Each("number"), []string{"2", "1"})
	equal(t, "what a list lacks", f.bot.Get("pulls").Each("merged"), []string{"null", "null"})
	equal(t, "issues", f.bot.Get("issues?creator=bot").Each("number"), []string{"1"})
	equal(t, "files", f.bot.Get("pulls/1/files").Each("filename"), []string{"log"})
	equal(t, "commits", f.bot.Get("pulls/1/commits").Each("commit.message"), []string{"Add a line"})
	f.bot.Want(notFound, get, "pulls/3", nil)
}

func TestConflicts(t *testing.T) {
	f := start(t, hub.Timing{})
	base := f.pull(false).Text("base.sha")
	mergeable := func() string { return fields(f.bot.Get("pulls/1"), "mergeable", "mergeable_state") }
	equal(t, "asked twice", []string{mergeable(), mergeable()}, []string{"null unknown", "true blocked"})
	f.maintainer.Commit("main", "Conflict", map[string]string{"log": "1\n3\n"})
	equal(t, "after main moved", []string{mergeable(), mergeable()}, []string{"null unknown", "false dirty"})
	equal(t, "base.sha, which lags", f.bot.Get("pulls/1").Text("base.sha"), base)
	f.bot.Label("1", "sweep")
	equal(t, "runs", f.bot.Get("actions/runs").Text("total_count"), "0")
	f.maintainer.Want(http.StatusMethodNotAllowed, put, "pulls/1/merge", nil)
}

func TestClosing(t *testing.T) {
	f := start(t, hub.Timing{})
	f.pull(true)
	f.maintainer.Want(ok, patch, "issues/1", st.Object{"state": "closed"})
	equal(t, "open and all", []int{len(f.bot.Get("pulls").List()), len(f.bot.Get("pulls?state=all").List())}, []int{0, 1})
	f.maintainer.Want(ok, patch, "pulls/1", st.Object{"state": "open"})
	f.bot.Want(http.StatusNoContent, remove, "git/refs/heads/bot/a", nil)
	equal(t, "after its branch is deleted", fields(f.bot.Get("pulls/1"), "state", "merged_at"), "closed null")
	f.maintainer.Want(refused, patch, "pulls/1", st.Object{"state": "open"})
	events := f.bot.Get("issues/1/events")
	equal(t, "events", events.Each("event"), []string{"closed", "reopened", "closed", "head_ref_deleted"})
	equal(t, "actors", events.Each("actor.login"), []string{"maintainer", "maintainer", "bot", "bot"})
}

func TestReviewAndSquash(t *testing.T) {
	f := start(t, hub.Timing{})
	base := f.pull(false).Text("base.sha")
	f.bot.Want(refused, post, "pulls/1/reviews", st.Object{"event": "APPROVE"})
	f.maintainer.Want(ok, post, "pulls/1/reviews", st.Object{"event": "APPROVE"})
	equal(t, "reviews", f.bot.Get("pulls/1/reviews").Each("state"), []string{"APPROVED"})
	f.bot.Want(http.StatusMethodNotAllowed, put, "pulls/1/merge", nil)
	f.maintainer.Want(http.StatusConflict, put, "pulls/1/merge", st.Object{"sha": base})
	sha := f.maintainer.Want(ok, put, "pulls/1/merge", st.Object{"merge_method": "squash"}).Text("sha")
	equal(t, "main", fields(f.bot.Get("commits/main"), "sha", "parents.0.sha", "parents.1", "commit.message"), sha+" "+base+" null bot/a (#1)")
	equal(t, "pull request", fields(f.bot.Get("pulls/1"), "state", "merged", "merged_by.login", "mergeable"), "closed true maintainer null")
	equal(t, "events", f.bot.Get("issues/1/events").Each("event"), []string{"merged", "closed"})
}

func TestDrafts(t *testing.T) {
	f := start(t, hub.Timing{})
	node := f.pull(true).Text("node_id")
	equal(t, "after a REST edit", fields(f.bot.Want(ok, patch, "pulls/1", st.Object{"draft": false, "title": "new"}), "draft", "title"), "true new")
	f.maintainer.Want(http.StatusMethodNotAllowed, put, "pulls/1/merge", nil)
	ask := func(query string, variables st.Object) st.Reply {
		return f.bot.Want(ok, post, "/graphql", st.Object{"query": query, "variables": variables})
	}
	const ready = "mutation Ready($id: ID!) { markPullRequestReadyForReview(input: {pullRequestId: $id}) { pullRequest { isDraft } } }"
	equal(t, "ready", ask(ready, st.Object{"id": node}).Text("data"), `{"markPullRequestReadyForReview":{"pullRequest":{"isDraft":false}}}`)
	equal(t, "a number for a node", ask(ready, st.Object{"id": "1"}).Text("errors.0.type"), "NOT_FOUND")
	for _, wrong := range []string{strings.Replace(ready, "ID!", "String!", 1), strings.Replace(ready, "isDraft", "draft", 1), ready + "}"} {
		if reply := ask(wrong, st.Object{"id": node}); len(reply.Get("errors").List()) == 0 {
			t.Errorf("accepted %s", wrong)
		}
	}
	ask("mutation($input:ConvertPullRequestToDraftInput!){convertPullRequestToDraft(input: $input){clientMutationId}}", st.Object{"input": st.Object{"pullRequestId": node}})
	equal(t, "events", f.bot.Get("issues/1/events").Each("event"), []string{"ready_for_review", "convert_to_draft"})
}

func TestCommentsAndLabels(t *testing.T) {
	f := start(t, hub.Timing{})
	f.pull(true)
	f.bot.Want(refused, post, "issues/1/comments", st.Object{"body": strings.Repeat("长", 65537)})
	f.bot.Want(refused, post, "issues/1/comments", st.Object{"body": " "})
	url := f.bot.Want(created, post, "issues/1/comments", st.Object{"body": strings.Repeat("长", 65536)}).Text("url")
	equal(t, "edited by another", fields(f.maintainer.Want(ok, patch, url, st.Object{"body": "short"}), "body", "user.login"), "short bot")
	equal(t, "comments since tomorrow", len(f.bot.Get("issues/1/comments?since=2999-01-01T00:00:00Z").List()), 0)
	f.maintainer.Want(http.StatusNoContent, remove, url, nil)
	f.bot.Want(notFound, patch, url, st.Object{"body": "gone"})

	f.bot.Label("1", "a/b c")
	equal(t, "labels", f.bot.Want(ok, post, "issues/1/labels", []string{"A/B C", "d"}).Each("name"), []string{"a/b c", "d"})
	equal(t, "runs, one for each new label", f.bot.Get("actions/runs").Text("total_count"), "2")
	equal(t, "what remains", f.bot.Want(ok, remove, "issues/1/labels/a%2Fb%20c", nil).Each("name"), []string{"d"})
	f.bot.Want(notFound, remove, "issues/1/labels/a%2Fb%20c", nil)
	equal(t, "the issue's", f.bot.Get("issues/1").Get("labels").Each("name"), []string{"d"})
	equal(t, "events", f.bot.Get("issues/1/events").Each("label.name"), []string{"a/b c", "d", "a/b c"})
}
