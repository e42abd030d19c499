package e2e

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/go-github/v62/github"

	"github.com/nightbump/nightbump/internal/web/api"
)

// bumps returns the agent's queue, or nothing while it does not answer.
func (w *world) bumps() []api.Bump {
	w.t.Helper()
	queue, _ := must(api.NewClient(strings.TrimPrefix(w.Agent, "http://"), ""))(w.t).Queue(w.t.Context())
	return queue.Bumps
}

func (w *world) count(matches func(api.Bump) bool) int {
	return len(slices.DeleteFunc(w.bumps(), func(b api.Bump) bool { return !matches(b) }))
}

func waitsFor(reason string) func(api.Bump) bool {
	return func(b api.Bump) bool { return b.Wait != nil && b.Wait.Reason == reason }
}

// awaitWait waits until the queue shows a bump that waits for a reason.
func (w *world) awaitWait(agent *process, reason string) {
	w.t.Helper()
	agent.await(w.t, "a bump that waits for "+reason, func() bool { return w.count(waitsFor(reason)) > 0 })
}

// awaitMarkers waits until a pull request's comments end in these kinds.
func (w *world) awaitMarkers(agent *process, pull *github.PullRequest, last ...string) {
	w.t.Helper()
	agent.await(w.t, strings.Join(last, ", "), func() bool {
		markers := w.markers(pull)
		return slices.Equal(markers[max(len(markers)-len(last), 0):], last)
	})
}

// awaitSynced waits until a pull request holds all of main.
func (w *world) awaitSynced(agent *process, pull *github.PullRequest) {
	w.t.Helper()
	agent.await(w.t, "a sync", func() bool { return w.git("rev-list", pull.GetHead().GetRef()+"..main") == "" })
}

// command runs one of the commands that talk to the agent, and returns its output.
func (w *world) command(args ...string) string {
	w.t.Helper()
	p := nightbump(w.t, nil, append(args, "--config", filepath.Join(w.dir, "nightbump.yaml"))...)
	if status := p.wait(w.t); status != 0 {
		w.t.Fatalf("%s exited with %d: %s", args, status, &p.stderr)
	}
	return p.stdout.String()
}

func (w *world) say(pull *github.PullRequest, text string) {
	w.t.Helper()
	_, response, err := w.api.Issues.CreateComment(w.t.Context(), w.owner, w.name, pull.GetNumber(), &github.IssueComment{Body: &text})
	w.check(response, err)
}

// requireNoSecrets looks through a log, all that was posted, and the database.
func (w *world) requireNoSecrets(log string) {
	w.t.Helper()
	posted := ""
	for _, pull := range w.pulls() {
		posted += pull.GetBody() + strings.Join(w.comments(pull), "\n")
	}
	var database []byte
	for _, file := range must(filepath.Glob(filepath.Join(w.dir, "state", "temporal.db*")))(w.t) {
		database = append(database, must(os.ReadFile(file))(w.t)...)
	}
	if !bytes.Contains(database, []byte(w.pulls()[0].GetHead().GetRef())) {
		w.t.Error("the database does not hold even the branch's name in the clear, so the search proves nothing")
	}
	for _, file := range []string{"bot-token", "scheduler-token", "webhook-secret"} {
		secret := bytes.TrimSpace(must(os.ReadFile(filepath.Join(w.dir, file)))(w.t))
		for place, text := range map[string][]byte{"log": []byte(log), "comments": []byte(posted), "database": database} {
			if bytes.Contains(text, secret) {
				w.t.Errorf("the %s is in the %s", file, place)
			}
		}
	}
}
