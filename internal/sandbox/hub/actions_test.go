package hub_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/nightbump/nightbump/internal/sandbox/hub"
	st "github.com/nightbump/nightbump/internal/sandbox/sandboxtest"
)

// flaky has a job that passes, one that fails in the first attempt, and a
// collector. With the input hold, none of them ends by itself.
type flaky struct{}

func (flaky) Name(e hub.Event) (title, group string) { return "Title", e.Inputs["group"] }

func (flaky) Run(a *hub.Attempt) error {
	job := func(name, failedStep string) hub.Job {
		return hub.Job{Name: name, Steps: []string{"first", "second", "third"}, Work: func() hub.Result {
			return hub.Result{FailedStep: failedStep, Log: []string{"from " + name}, Uploads: []hub.Upload{{Name: name, Files: map[string][]byte{"f": []byte("1")}}}}
		}}
	}
	takes, failedStep := time.Duration(0), ""
	if a.Inputs["hold"] == "true" {
		takes = time.Hour
	} else if a.Number == 1 {
		failedStep = "second"
	}
	a.Run(hub.Matrix{Jobs: []hub.Job{job("steady", ""), job("flaky", failedStep)}, Takes: takes})
	a.Run(hub.Matrix{Jobs: []hub.Job{job("collect", "")}, Takes: takes, Always: true})
	return nil
}

const dispatches = "actions/workflows/test.yml/dispatches"

func TestDispatch(t *testing.T) {
	f := start(t, hub.Timing{})
	f.bot.Commit("newer", "Add an input", map[string]string{".github/workflows/test.yml": workflow + "      needed: {required: true}\n"})
	f.bot.Commit("broken", "Break it", map[string]string{".github/workflows/test.yml": "on: ["})
	for want, body := range map[string]st.Object{
		"No ref found":                           {"ref": f.bot.Get("commits/main").Text("sha")},
		`Unexpected inputs provided: ["needed"]`: {"ref": "main", "inputs": st.Object{"needed": "x"}},
		"Required input 'needed'":                {"ref": "newer"},
		"not in the list of allowed values":      {"ref": "main", "inputs": st.Object{"hold": "yes"}},
		"too large":                              {"ref": "main", "inputs": st.Object{"group": strings.Repeat("x", 65536)}},
		"failed to parse":                        {"ref": "broken"},
	} {
		if got := f.bot.Want(refused, post, dispatches, body).Text("message"); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	f.bot.Want(notFound, post, "actions/workflows/absent.yml/dispatches", st.Object{"ref": "main"})
	for range 2 {
		f.bot.Want(http.StatusNoContent, post, dispatches, st.Object{"ref": "newer", "inputs": st.Object{"needed": "x"}})
	}
	for query, want := range map[string]string{
		"": "2", "branch=newer&actor=bot&event=workflow_dispatch&created=>2020-01-01": "2", "branch=main": "0", "created=2020-01-01..2020-02-01": "0",
	} {
		equal(t, "runs with "+query, f.bot.Get("actions/workflows/test.yml/runs?%s", query).Text("total_count"), want)
	}
}

func TestListsLag(t *testing.T) {
	for want, timing := range map[string]hub.Timing{"0 0": {Listed: time.Hour, Indexed: time.Hour}, "1 0": {Indexed: time.Hour}} {
		t.Run(want, func(t *testing.T) {
			f := start(t, timing)
			f.bot.Await(f.bot.Dispatch("test.yml", st.Object{}), "completed")
			equal(t, "unfiltered and filtered", f.bot.Get("actions/runs").Text("total_count")+" "+f.bot.Get("actions/runs?actor=bot").Text("total_count"), want)
		})
	}
}

func TestPathsFilter(t *testing.T) {
	f := start(t, hub.Timing{})
	f.bot.Commit("a", "Docs", map[string]string{"docs/log": ""})
	f.bot.Open("a", false)
	f.bot.Label("1", "sweep")
	head := f.bot.Commit("a", "Log", map[string]string{"log": ""})
	equal(t, "runs", fields(f.bot.Get("actions/runs"), "total_count", "workflow_runs.0.head_sha", "workflow_runs.0.pull_requests.0.number"), "1 "+head+" 1")
}

func TestCancelIsAsynchronous(t *testing.T) {
	f := start(t, hub.Timing{Stopping: time.Hour})
	run := f.bot.Dispatch("test.yml", st.Object{"hold": true, "group": "g"})
	f.bot.Await(run, "in_progress")
	f.bot.Want(http.StatusAccepted, post, "actions/runs/"+run+"/cancel", nil)
	waiting := f.bot.Dispatch("test.yml", st.Object{"group": "G"})
	equal(t, "statuses", f.bot.Get("actions/runs/%s", run).Text("status")+" "+f.bot.Get("actions/runs/%s", waiting).Text("status"), "in_progress pending")
	f.bot.Want(http.StatusForbidden, post, "actions/runs/"+run+"/rerun", nil)
}

func TestOnlyForceCancelStopsCollectors(t *testing.T) {
	f := start(t, hub.Timing{})
	run := f.bot.Dispatch("test.yml", st.Object{"hold": true})
	jobsAre := func(want string) {
		st.Eventually(t, "the jobs are "+want, func() bool { return strings.Join(f.bot.Jobs(run).Each("conclusion"), " ") == want })
	}
	jobsAre("null null")
	early := f.bot.Want(http.StatusFound, get, "actions/jobs/"+f.bot.Jobs(run).Text("0.id")+"/logs", nil)
	st.Client{TB: t}.Want(notFound, get, early.Header.Get("Location"), nil)

	f.bot.Want(http.StatusAccepted, post, "actions/runs/"+run+"/cancel", nil)
	jobsAre("cancelled cancelled null")
	f.bot.Want(http.StatusAccepted, post, "actions/runs/"+run+"/force-cancel", nil)
	equal(t, "conclusion", f.bot.Await(run, "completed").Text("conclusion"), "cancelled")
	f.bot.Want(http.StatusConflict, post, "actions/runs/"+run+"/cancel", nil)
}

func TestReruns(t *testing.T) {
	f := start(t, hub.Timing{})
	run := f.bot.Dispatch("test.yml", st.Object{})
	artifacts := func() []string {
		return f.bot.Get("actions/runs/%s/artifacts?direction=asc", run).Get("artifacts").Each("name")
	}
	equal(t, "first attempt", f.bot.Await(run, "completed").Text("conclusion"), "failure")
	first := f.bot.Jobs(run)
	equal(t, "steps", first.Get("1.steps").Each("conclusion"), []string{"success", "failure", "skipped"})

	f.maintainer.Want(created, post, "actions/runs/"+run+"/rerun-failed-jobs", nil)
	equal(t, "second attempt", fields(f.bot.Await(run, "completed"), "conclusion", "run_attempt", "actor.login", "triggering_actor.login"), "success 2 bot maintainer")
	if second := f.bot.Jobs(run); second.Text("0.id") == first.Text("0.id") || second.Text("0.run_attempt") != "2" {
		t.Errorf("the job that passed is not listed anew: %v", second.Get("0"))
	}
	equal(t, "artifacts", artifacts(), []string{"flaky", "steady", "collect", "flaky", "collect"})
	equal(t, "the first attempt still", f.bot.Get("actions/runs/%s/attempts/1", run).Text("conclusion"), "failure")
	equal(t, "jobs", f.bot.Get("actions/runs/%s/attempts/1/jobs", run).Text("total_count")+f.bot.Get("actions/runs/%s/jobs?filter=all", run).Text("total_count"), "36")

	f.bot.Want(http.StatusForbidden, post, "actions/runs/"+run+"/rerun-failed-jobs", nil)
	f.bot.Want(created, post, "actions/runs/"+run+"/rerun", nil)
	f.bot.Await(run, "completed")
	equal(t, "artifacts after a full rerun", artifacts(), []string{"steady", "flaky", "collect"})
}

func TestDownloads(t *testing.T) {
	f := start(t, hub.Timing{})
	run := f.bot.Dispatch("test.yml", st.Object{})
	id := f.bot.Await(run, "completed").Number("id")
	equal(t, "content", f.bot.Artifacts(run, "steady"), []st.JSON{{Value: 1.0}})
	if log := string(f.bot.Download("actions/jobs/" + f.bot.Jobs(run).Text("1.id") + "/logs")); !strings.Contains(log, "Z from flaky\n") || !strings.Contains(log, "\x1b[") {
		t.Errorf("log: %q", log)
	}

	url := f.bot.Get("actions/runs/%s/artifacts?name=steady", run).Text("artifacts.0.archive_download_url")
	link := f.bot.Want(http.StatusFound, get, url, nil).Header.Get("Location")
	f.bot.Want(http.StatusBadRequest, get, link, nil)
	st.Client{TB: t}.Want(http.StatusForbidden, get, strings.Replace(link, "se=", "se=9", 1), nil)
	f.ExpireArtifacts(int64(id))
	equal(t, "listed as expired", f.bot.Get("actions/runs/%s/artifacts", run).Text("artifacts.0.expired"), "true")
	f.bot.Want(http.StatusGone, get, url, nil)
}
