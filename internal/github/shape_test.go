package github

import (
	"errors"
	"net/http"
	"testing"
	"time"
)

func TestAnswersThatCannotBeGitHubsAreNotBelievedOrCached(t *testing.T) {
	for name, handler := range map[string]http.HandlerFunc{
		"empty":          answer(200, "", "ETag", `"x"`),
		"null":           answer(200, "null", "ETag", `"x"`),
		"no fields":      answer(200, "{}", "ETag", `"x"`),
		"an error":       answer(200, `{"message": "try later"}`, "ETag", `"x"`),
		"short of count": answer(200, `{"total_count": 3, "jobs": [{"id": 1}], "artifacts": [], "workflow_runs": []}`, "ETag", `"x"`),
		"a proxy's 404":  answer(404, "<html>Not Found</html>"),
		"a bare 410":     answer(410, ""),
	} {
		client, ctx := connect(t, map[string]http.HandlerFunc{"{route...}": handler}), t.Context()
		_, pullErr := client.Pull(ctx, 1)
		_, headErr := client.Head(ctx, "main")
		_, jobsErr := client.Jobs(ctx, 1)
		_, artifactsErr := client.Artifacts(ctx, 1)
		_, runsErr := client.RunsSince(ctx, "w.yml", epoch, nil)
		for i, err := range []error{pullErr, headErr, jobsErr, artifactsErr, runsErr} {
			if _, bad := errors.AsType[*BadReplyError](err); !bad || IsGone(err) {
				t.Errorf("%s: call %d gave %v", name, i, err)
			}
		}
		if held := client.replies.once.Len(); held != 0 {
			t.Errorf("%s: %d answers are cached", name, held)
		}
	}
}

func TestAnExpiryAtThePresentTimeIsIgnored(t *testing.T) {
	for left, stated := range map[time.Duration]bool{0: false, time.Hour: true} {
		expiry := time.Now().Add(left).UTC().Format("2006-01-02 15:04:05 MST")
		client := connect(t, map[string]http.HandlerFunc{
			"/user": answer(200, `{"login": "bot"}`, "GitHub-Authentication-Token-Expiration", expiry),
		})
		if client.Access.Expires.IsZero() == stated {
			t.Errorf("with %s left, the expiry is %s", left, client.Access.Expires)
		}
	}
}

func TestPullsFromDropsWhatAnIgnoredFilterLists(t *testing.T) {
	client := connect(t, map[string]http.HandlerFunc{
		"pulls": answer(200, `[{"number": 2, "head": {"ref": "other"}}, {"number": 1, "head": {"ref": "ours"}}]`),
	})
	if got := must(client.PullsFrom(t.Context(), "ours"))(t); len(got) != 1 || got[0].Number != 1 {
		t.Errorf("got %+v", got)
	}
}

func TestSourceIsReadWithoutATokenThatIsRefused(t *testing.T) {
	client := connect(t, map[string]http.HandlerFunc{
		"/whole": answer(200, string(tarball(t, map[string]string{"a.py": "x"}))),
		"/repos/up/engine/tarball/v1": func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Authorization") != "" {
				answer(403, `{"message": "forbidden by policy"}`)(w, r)
				return
			}
			answer(302, "", "Location", "/whole")(w, r)
		},
	})
	must(must(client.Source(t.Context(), "up/engine", "v1"))(t).Open("a.py"))(t)
}
