package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-github/v62/github"

	"github.com/nightbump/nightbump/internal/sandbox"
	"github.com/nightbump/nightbump/internal/sandbox/cluster"
)

func (w *world) write(name, text string) {
	w.t.Helper()
	if err := os.WriteFile(filepath.Join(w.dir, name), []byte(text), 0o600); err != nil {
		w.t.Fatal(err)
	}
}

func TestRepairCommandWithinItsGuard(t *testing.T) {
	for name, test := range map[string]struct{ edit, outcome, want string }{
		"lowers a setting":   {`s/\(gpu-memory-utilization: \).*/\10.85/`, "validated", "Repairs: 1"},
		"changes the length": {`s/\(gpu-memory-utilization: \).*/max-seq-len: 128/`, "failed", "A repair that was not made"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, "--scenario", "out-of-memory")
			w.write("signatures.yaml", "signatures:\n  - {name: gpu-memory, disabled: true}\n")
			w.write("mend.sh", "sed '"+test.edit+"' "+recipe+" > \"$HOME/new\" && cat \"$HOME/new\" > "+recipe+"\necho \"Done${GITHUB_TOKEN}.\"\n")
			config := w.configWith("repair:\n  bisect: false\n  signatures: signatures.yaml\n  command: [sh, \"" + filepath.Join(w.dir, "mend.sh") + "\"]\n")
			w.awaitOutcomes(w.serve([]string{"GITHUB_TOKEN=unused-but-secret"}, "--config", config), 1)
			comments := strings.Join(w.comments(w.onlyPull()), "\n")
			contains(t, "the comments", comments, "<!-- nightbump:outcome:"+test.outcome+" -->", test.want)
			equal(t, "the command's words, with no secret", test.outcome == "validated", strings.Contains(comments, "Done."))
		})
	}
}

func TestNodeFaultThenMergeThenRollback(t *testing.T) {
	t.Parallel()
	w := embed(t, sandbox.Options{}, sandbox.Handout{})
	w.inside.Cluster.Disrupt("", cluster.NodeFault, 1)
	agent := w.serve([]string{"NIGHTBUMP_TIMING_DISCOVERY=2s", "NIGHTBUMP_TIMING_REST_MERGED=1s", "NIGHTBUMP_BOT_DASHBOARD_ISSUE=true"})
	w.awaitWait(agent, "review")
	pull, pinned := w.onlyPull(), w.git("show", "main:"+master)
	equal(t, "the smoke run's attempts", 2, w.smokes()[0].GetRunAttempt())
	contains(t, "the comments", strings.Join(w.comments(pull), "\n"), "infrastructure", "Repairs: 0")

	_, response, err := w.api.PullRequests.Merge(t.Context(), w.owner, w.name, pull.GetNumber(), "", &github.PullRequestOptions{MergeMethod: "squash"})
	w.check(response, err)
	w.push("main", master, func(string) string { return pinned })
	w.awaitWait(agent, "rejected")
	equal(t, "the last comment", "outcome:validated", w.markers(w.onlyPull())[4])

	issues, response, err := w.api.Issues.ListByRepo(t.Context(), w.owner, w.name, nil)
	w.check(response, err)
	equal(t, "open issues, which is the dashboard alone", 1, len(issues))
}
