package e2e

import (
	"encoding/json"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-github/v62/github"

	"github.com/nightbump/nightbump/internal/sandbox"
	"github.com/nightbump/nightbump/internal/sandbox/sandboxtest"
)

// world is a running sandbox, as its maintainer sees it.
type world struct {
	GitHub, Repo, Token, Git, Agent string
	// inside can change the world in ways that no API offers. Only embed sets it.
	inside *sandbox.World

	t           testing.TB
	dir         string
	api         *github.Client
	owner, name string
}

func newWorld(t testing.TB, args ...string) *world {
	t.Helper()
	// SQLite would take the # for the end of the path.
	w := &world{t: t, dir: filepath.Join(t.TempDir(), "world #1")}
	nightbump(t, nil, append([]string{"sandbox", "--dir", w.dir}, args...)...).await(t, "sandbox.json", w.found)
	return w
}

// embed is newWorld within the test's process.
func embed(t testing.TB, options sandbox.Options, handout sandbox.Handout) *world {
	t.Helper()
	options.Dir = t.TempDir()
	w := &world{t: t, dir: options.Dir, inside: must(sandbox.Start(t.Context(), options))(t)}
	t.Cleanup(func() { _ = w.inside.Close() })
	if must(w.inside.HandOut(handout))(t); !w.found() {
		t.Fatal("the sandbox wrote no sandbox.json")
	}
	return w
}

func (w *world) found() bool {
	data, err := os.ReadFile(filepath.Join(w.dir, "sandbox.json"))
	if err != nil || json.Unmarshal(data, w) != nil {
		return false
	}
	w.api = github.NewClient(nil).WithAuthToken(w.Token)
	w.api.UserAgent = sandboxtest.PersonAgent
	w.api.BaseURL = must(url.Parse(w.GitHub + "/"))(w.t)
	w.owner, w.name, _ = strings.Cut(w.Repo, "/")
	return true
}

// serve starts the agent. Unless env says otherwise it soon believes a refusal, as most worlds never lie.
func (w *world) serve(env []string, args ...string) *process {
	w.t.Helper()
	env = append([]string{"NIGHTBUMP_TIMING_DOUBT=2s"}, env...)
	return nightbump(w.t, env, append([]string{"serve", "--config", filepath.Join(w.dir, "nightbump.yaml")}, args...)...)
}

func (w *world) check(_ *github.Response, err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

var onePage = github.ListOptions{PerPage: 100}

func everyPage[T any](w *world, list func(github.ListOptions) ([]T, *github.Response, error)) (all []T) {
	w.t.Helper()
	for page := onePage; ; {
		items, response, err := list(page)
		w.check(response, err)
		if all, page.Page = append(all, items...), response.NextPage; page.Page == 0 {
			return all
		}
	}
}

// pulls returns all pull requests, oldest first.
func (w *world) pulls() []*github.PullRequest {
	w.t.Helper()
	pulls := everyPage(w, func(page github.ListOptions) ([]*github.PullRequest, *github.Response, error) {
		return w.api.PullRequests.List(w.t.Context(), w.owner, w.name, &github.PullRequestListOptions{State: "all", ListOptions: page})
	})
	slices.Reverse(pulls)
	return pulls
}

func (w *world) onlyPull() *github.PullRequest {
	w.t.Helper()
	pulls := w.pulls()
	if len(pulls) != 1 {
		w.t.Fatalf("there are %d pull requests, want 1", len(pulls))
	}
	return pulls[0]
}

func (w *world) comments(pull *github.PullRequest) (bodies []string) {
	w.t.Helper()
	comments, response, err := w.api.Issues.ListComments(w.t.Context(), w.owner, w.name, pull.GetNumber(), &github.IssueListCommentsOptions{ListOptions: onePage})
	w.check(response, err)
	for _, comment := range comments {
		bodies = append(bodies, comment.GetBody())
	}
	return bodies
}

var marker = regexp.MustCompile(`<!-- nightbump:(status|report|event:\w+|outcome:[\w-]+)`)

// markers returns the kind of each of the bot's comments.
func (w *world) markers(pull *github.PullRequest) (kinds []string) {
	for _, match := range marker.FindAllStringSubmatch(strings.Join(w.comments(pull), "\n"), -1) {
		kinds = append(kinds, match[1])
	}
	return kinds
}

// awaitOutcomes waits until so many pull requests have an outcome.
func (w *world) awaitOutcomes(agent *process, count int) {
	w.t.Helper()
	agent.await(w.t, "an outcome", func() bool {
		return count <= len(slices.DeleteFunc(w.pulls(), func(pull *github.PullRequest) bool {
			return !strings.Contains(strings.Join(w.markers(pull), " "), "outcome:")
		}))
	})
}

// runs returns a workflow's runs, newest first.
func (w *world) runs(workflow string) []*github.WorkflowRun {
	w.t.Helper()
	return everyPage(w, func(page github.ListOptions) ([]*github.WorkflowRun, *github.Response, error) {
		list, response, err := w.api.Actions.ListWorkflowRunsByFileName(w.t.Context(), w.owner, w.name, workflow, &github.ListWorkflowRunsOptions{ListOptions: page})
		if err != nil {
			return nil, nil, err
		}
		return list.WorkflowRuns, response, nil
	})
}

// gpuRuns returns a workflow's runs that had GPU jobs, oldest first.
func (w *world) gpuRuns(workflow string) (runs []*github.WorkflowRun) {
	w.t.Helper()
	for _, run := range slices.Backward(w.runs(workflow)) {
		if run.GetConclusion() == "skipped" {
			continue
		}
		jobs, response, err := w.api.Actions.ListWorkflowJobs(w.t.Context(), w.owner, w.name, run.GetID(), &github.ListWorkflowJobsOptions{ListOptions: onePage})
		w.check(response, err)
		if slices.ContainsFunc(jobs.Jobs, func(job *github.WorkflowJob) bool {
			return strings.Contains(job.GetName(), " | ") && job.GetConclusion() != "skipped"
		}) {
			runs = append(runs, run)
		}
	}
	return runs
}

func (w *world) smokes() []*github.WorkflowRun { return w.gpuRuns("e2e-tests.yml") }
func (w *world) sweeps() []*github.WorkflowRun { return w.gpuRuns("run-sweep.yml") }

func (w *world) close(pull *github.PullRequest) {
	w.t.Helper()
	_, response, err := w.api.PullRequests.Edit(w.t.Context(), w.owner, w.name, pull.GetNumber(), &github.PullRequest{State: new("closed")})
	w.check(response, err)
}

func (w *world) git(args ...string) string { return git(w.t, w.Git, args...) }

func (w *world) branches() []string {
	return strings.Fields(w.git("for-each-ref", "--format=%(refname:short)", "refs/heads"))
}

// push commits a change to a file as a person would, from a clone.
func (w *world) push(branch, file string, change func(string) string) {
	w.t.Helper()
	clone := w.t.TempDir()
	w.git("clone", "--quiet", "--branch", branch, ".", clone)
	path := filepath.Join(clone, file)
	if err := os.WriteFile(path, []byte(change(string(must(os.ReadFile(path))(w.t)))), 0o600); err != nil {
		w.t.Fatal(err)
	}
	git(w.t, clone, "commit", "--quiet", "--all", "--message", "Change "+file)
	git(w.t, clone, "push", "--quiet")
}

func git(t testing.TB, dir string, args ...string) string {
	t.Helper()
	cmd := exec.Command("git", append([]string{"-c", "user.name=maintainer", "-c", "user.email=maintainer@example.com"}, args...)...)
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	var stderr strings.Builder
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		t.Fatalf("git %s: %v\n%s", args, err, &stderr)
	}
	return string(stdout)
}

// maintainer is a plain client, for what go-github cannot send or would fail on.
func (w *world) maintainer() sandboxtest.Client {
	return sandboxtest.Client{TB: w.t, API: w.GitHub, Repo: w.Repo, Token: w.Token}
}
