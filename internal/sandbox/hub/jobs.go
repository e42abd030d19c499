package hub

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/nightbump/nightbump/internal/lists"
)

// Matrix is a set of jobs that start together.
type Matrix struct {
	Name     string // shown in place of the jobs when it is skipped
	Jobs     []Job
	Takes    time.Duration
	Held     <-chan struct{} // if set, no job passes before it is closed
	FailFast bool
	// Always marks a collector, which survives a cancel that is not forced, and
	// runs again in a rerun whenever a job before it does.
	Always bool
}

// Job is one job of a Matrix.
type Job struct {
	Name   string
	Label  string // what it runs on
	Runner string
	Steps  []string
	Work   func() Result
}

// Result is what a job leaves behind if nothing stops it.
type Result struct {
	FailedStep string // empty on success
	Log        []string
	Uploads    []Upload
	// CutShort makes the job end cancelled, though nobody cancelled its run.
	CutShort Interruption
}

// Interruption is why a job was cut short. Only its annotation tells.
type Interruption string

// The interruptions.
const (
	Preempted Interruption = "The operation was canceled."
	TimedOut  Interruption = "The job has exceeded the maximum execution time of 8h20m0s"
)

const (
	cancelledLine = "##[error]The operation was canceled."
	exitMessage   = "Process completed with exit code 1."
)

// failureTakes bounds the life of a job that fails: servers mostly die at start-up.
const failureTakes = 200 * time.Millisecond

// jobKey is the same for a job in every attempt. Names alone can repeat.
type jobKey struct {
	name  string
	index int
}

type job struct {
	Job
	id             int64
	key            jobKey
	attempt        *Attempt
	queued         bool // no runner has taken it
	started, ended time.Time
	conclusion     Conclusion
	failedStep     string
	annotation     string
	log            []byte // nil until it ends, and for good if it was skipped
}

// Skip lists jobs whose conditions were not met.
func (a *Attempt) Skip(names ...string) {
	a.hub.locked(func() {
		for _, name := range names {
			now := time.Now()
			a.jobs = append(a.jobs, &job{Job: Job{Name: name}, id: a.hub.nextID(), attempt: a, started: now, ended: now, conclusion: Skipped})
		}
	})
}

// Run runs a matrix to its end. Several may run at once. It returns Failure if
// any job failed, whatever became of the others.
func (a *Attempt) Run(m Matrix) Conclusion {
	ctx := a.cancelled
	if m.Always {
		ctx = a.killed
	}
	if len(m.Jobs) == 0 || ctx.Err() != nil {
		a.Skip(m.Name)
		return Skipped
	}
	all, running := a.startJobs(m)
	running = a.awaitRunners(ctx, running)
	results := map[*job]Result{}
	var failing []*job
	for _, j := range running {
		results[j] = j.Work()
		if results[j].FailedStep != "" {
			failing = append(failing, j)
		}
	}

	failed := failing != nil && sleep(ctx, min(m.Takes, failureTakes)) && a.finish(failing, results) == Failure
	if len(running) > len(failing) && (!failed || !m.FailFast) && released(ctx, m.Held) && sleep(ctx, m.Takes) {
		a.finish(running, results)
	}
	var conclusion Conclusion
	a.hub.locked(func() {
		for _, j := range running {
			if j.ended.IsZero() {
				j.end(Cancelled, []string{cancelledLine})
				j.annotation = string(Preempted)
			}
		}
		conclusion = conclude(all)
	})
	if failed {
		return Failure
	}
	return conclusion
}

func released(ctx context.Context, held <-chan struct{}) bool {
	if held != nil {
		select {
		case <-held:
		case <-ctx.Done():
		}
	}
	return ctx.Err() == nil
}

// startJobs lists a matrix's jobs. One that passed before a partial rerun is
// listed again under a new ID, with its old times, and does not run.
func (a *Attempt) startJobs(m Matrix) (all, running []*job) {
	a.hub.locked(func() {
		stale := m.Always && a.executed
		for i, spec := range m.Jobs {
			j := &job{Job: spec, key: jobKey{spec.Name, i}, started: time.Now()}
			if earlier := a.passed[j.key]; earlier != nil && !stale {
				*j = *earlier
			} else {
				j.queued = a.hub.traps.NoRunners && j.selfHosted()
				running, a.executed = append(running, j), true
			}
			j.id, j.attempt = a.hub.nextID(), a
			all = append(all, j)
		}
		a.jobs = append(a.jobs, all...)
	})
	return all, running
}

func (a *Attempt) finish(jobs []*job, results map[*job]Result) (conclusion Conclusion) {
	a.hub.locked(func() {
		for _, j := range jobs {
			if !j.ended.IsZero() {
				continue
			}
			result := results[j]
			for _, upload := range result.Uploads {
				a.upload(upload)
			}
			j.failedStep = result.FailedStep
			switch {
			case result.CutShort != "":
				j.annotation = string(result.CutShort)
				j.end(Cancelled, append(result.Log, cancelledLine))
			case j.failedStep != "":
				j.annotation = exitMessage
				j.end(Failure, append(result.Log, "##[error]"+exitMessage))
			default:
				j.end(Success, result.Log)
			}
		}
		conclusion = conclude(jobs)
	})
	return conclusion
}

func (j *job) end(conclusion Conclusion, lines []string) {
	j.ended, j.conclusion = time.Now(), conclusion
	j.Work = nil // it holds on to a whole parsed repository
	opening := []string{"Runner name: '" + j.Runner + "'", "##[group]Run job", "\x1b[36;1mset -euo pipefail\x1b[0m", "##[endgroup]"}
	j.log = []byte("\ufeff")
	for _, text := range slices.Concat(opening, lines, []string{"Post job cleanup.", "Cleaning up orphan processes"}) {
		for line := range strings.SplitSeq(text, "\n") {
			j.log = fmt.Appendf(j.log, "%s %s\n", j.ended.UTC().Format("2006-01-02T15:04:05.0000000Z"), line)
		}
	}
}

func (v view) job(j *job) object {
	r, status, labels := j.attempt.run, "completed", []string{}
	runner, steps := j.Runner, j.steps()
	if j.queued {
		runner, steps = "", []object{}
	}
	if j.ended.IsZero() && j.queued {
		status = "queued"
	} else if j.ended.IsZero() {
		status = "in_progress"
	}
	if j.Label != "" {
		labels = []string{j.Label}
	}
	return object{
		"id": j.id, "node_id": nodeID("CR", j.id), "name": j.Name, "status": status, "conclusion": orNull(j.conclusion),
		"run_id": r.id, "run_attempt": j.attempt.Number, "workflow_name": r.title, "head_sha": r.commit.SHA, "head_branch": r.branch,
		"url": v.api("/actions/jobs/%d", j.id), "run_url": v.api("/actions/runs/%d", r.id), "check_run_url": v.api("/check-runs/%d", j.id),
		"html_url":   v.web("/actions/runs/%d/job/%d", r.id, j.id),
		"created_at": v.stamp(j.started), "started_at": v.stamp(j.started), "completed_at": v.stamp(j.ended),
		"labels": labels, "runner_name": orNull(runner), "runner_id": nil, "runner_group_id": nil, "runner_group_name": nil,
		"steps": steps,
	}
}

// steps shows a job as having got as far as its failed step or, if it has
// neither failed nor passed, its middle one.
func (j *job) steps() []object {
	reached := len(j.Steps) / 2
	if j.conclusion == Success || j.conclusion == Failure {
		reached = slices.Index(j.Steps, j.failedStep)
	}
	steps := make([]object, len(j.Steps))
	for i, name := range j.Steps {
		status, conclusion := "completed", Skipped
		switch {
		case reached < 0 || i < reached:
			conclusion = Success
		case j.ended.IsZero() && i == reached:
			status, conclusion = "in_progress", ""
		case j.ended.IsZero():
			status, conclusion = "queued", ""
		case i == reached:
			conclusion = j.conclusion
		}
		steps[i] = object{"name": name, "number": i + 1, "status": status, "conclusion": orNull(conclusion)}
	}
	return steps
}

func (h *Hub) listJobs(c *call, a *Attempt) (any, error) {
	jobs := a.jobs
	if c.query("filter") == "all" {
		jobs = a.run.allJobs()
	}
	listed := page(c, jobs)
	if most := h.traps.LargestJobPage; most > 0 && len(listed) > most {
		return nil, refuse(http.StatusBadGateway, "Server Error")
	}
	return object{"total_count": len(jobs), "jobs": lists.Map(listed, c.job)}, nil
}

// listAnnotations takes a job's ID, which is its check run's too.
func (h *Hub) listAnnotations(c *call) (any, error) {
	j := h.findJob(c.number("id"))
	switch {
	case j == nil:
		return nil, errNotFound
	case j.annotation == "":
		return []object{}, nil
	}
	return []object{{
		"path": ".github", "blob_href": c.web("/blob/%s/.github", j.attempt.run.commit.SHA), "start_line": 1, "end_line": 1, "start_column": nil, "end_column": nil,
		"annotation_level": "failure", "title": "", "message": j.annotation, "raw_details": "",
	}}, nil
}

func (r *run) allJobs() []*job {
	return lists.FlatMap(r.attempts, func(a *Attempt) []*job { return a.jobs })
}

// Running returns the jobs that are running now, in all runs.
func (h *Hub) Running() (jobs []Job) {
	h.locked(func() { jobs = lists.Map(h.unendedJobs(false), func(j *job) Job { return j.Job }) })
	return jobs
}

// unendedJobs returns either the jobs that wait for a runner, or those that have one.
func (h *Hub) unendedJobs(queued bool) []*job {
	latest := lists.FlatMap(h.runs, func(r *run) []*job { return r.latest().jobs })
	return lists.Filter(latest, func(j *job) bool { return j.ended.IsZero() && j.queued == queued })
}
