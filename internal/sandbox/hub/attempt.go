package hub

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/nightbump/nightbump/internal/sandbox/gitstore"
)

const firstRunID = 40_000_000_001

// Conclusion is how a job, a matrix or a run ended.
type Conclusion string

// The conclusions, each outweighing those before it.
const (
	Skipped   Conclusion = "skipped"
	Success   Conclusion = "success"
	Failure   Conclusion = "failure"
	Cancelled Conclusion = "cancelled"
)

// conclude sums up jobs. One cancelled by fail-fast makes the whole cancelled,
// which hides the failure that caused it.
func conclude(jobs []*job) Conclusion {
	for _, c := range []Conclusion{Cancelled, Failure, Success} {
		if slices.ContainsFunc(jobs, func(j *job) bool { return j.conclusion == c }) {
			return c
		}
	}
	return Skipped
}

type run struct {
	id           int64
	number       int
	file, name   string
	title, group string
	branch       string
	commit       gitstore.Commit
	event        Event
	attempts     []*Attempt
	artifacts    []*artifact
}

func (r *run) latest() *Attempt { return r.attempts[len(r.attempts)-1] }

// Attempt is one execution of a run, through which a Workflow runs its jobs.
type Attempt struct {
	Event
	RunID  int64
	Number int

	hub   *Hub
	run   *run
	actor *user
	done  chan struct{}
	// A cancel ends cancelled, which stops ordinary jobs; a forced one ends both.
	cancelled, killed context.Context
	cancel, kill      context.CancelFunc

	// Guarded by hub.mu.
	passed                 map[jobKey]*job // in the attempt before, when only its failures are rerun
	executed               bool            // some job has really run
	pending                bool            // it had to wait for its concurrency group
	jobs                   []*job
	queued, started, ended time.Time
	conclusion             Conclusion
}

// stateAt returns the status and conclusion at a moment, and when they last changed.
func (a *Attempt) stateAt(t time.Time) (string, Conclusion, time.Time) {
	switch {
	case !a.ended.IsZero() && !t.Before(a.ended):
		return "completed", a.conclusion, a.ended
	case !a.started.IsZero() && !t.Before(a.started):
		return "in_progress", "", a.started
	case a.pending:
		return "pending", "", a.queued
	default:
		return "queued", "", a.queued
	}
}

func (h *Hub) startRun(by *user, r *run) *run {
	r.id, r.number = firstRunID+int64(len(h.runs)), 1
	for _, other := range h.runs {
		if other.file == r.file {
			r.number++
		}
	}
	r.title, r.group = h.Workflows[r.file].Name(r.event)
	h.startAttempt(by, r, nil)
	h.runs = append(h.runs, r)
	return r
}

func (h *Hub) startAttempt(by *user, r *run, passed map[jobKey]*job) {
	var ahead []*Attempt
	for _, other := range h.runs {
		if r.group != "" && strings.EqualFold(other.group, r.group) && other.latest().ended.IsZero() {
			ahead = append(ahead, other.latest())
			h.stopSoon(other.latest().cancel)
		}
	}
	a := &Attempt{
		Event: r.event, RunID: r.id, Number: len(r.attempts) + 1,
		hub: h, run: r, actor: by, done: make(chan struct{}), passed: passed, pending: ahead != nil, queued: time.Now(),
	}
	a.killed, a.kill = context.WithCancel(h.closing)
	a.cancelled, a.cancel = context.WithCancel(a.killed)
	r.attempts = append(r.attempts, a)
	a.announce("requested")
	h.spawn(func() { a.execute(ahead) })
}

// stopSoon makes a cancel asynchronous: a run may yet end by itself.
func (h *Hub) stopSoon(stop context.CancelFunc) {
	h.spawn(func() {
		sleep(h.closing, h.Timing.Stopping)
		stop()
	})
}

func (a *Attempt) execute(ahead []*Attempt) {
	defer close(a.done)
	defer a.kill()
	for _, other := range ahead {
		select {
		case <-other.done:
		case <-a.cancelled.Done():
		}
	}
	var err error
	if sleep(a.cancelled, a.hub.Timing.Queue) {
		a.hub.locked(func() {
			a.started = time.Now()
			a.announce("in_progress")
		})
		err = a.hub.Workflows[a.run.file].Run(a)
	}
	a.hub.locked(func() {
		a.ended, a.conclusion = time.Now(), conclude(a.jobs)
		if a.cancelled.Err() != nil {
			a.conclusion = Cancelled
		} else if err != nil && a.conclusion != Cancelled {
			a.conclusion = Failure
		}
		a.announce("completed")
	})
}

func (a *Attempt) announce(action string) {
	a.hub.announce("workflow_run", a.actor, func(v view) object {
		return object{"action": action, "workflow_run": v.attempt(a, time.Now())}
	})
}

// Checkout returns the commit that actions/checkout would fetch for ref: a
// branch, a tag or a whole SHA.
func (a *Attempt) Checkout(ref string) (sha string, err error) {
	a.hub.locked(func() {
		sha = a.hub.lookUp(ref)
		if sha == "" {
			sha, err = ref, a.hub.requireObject("commit", ref)
		}
	})
	return sha, err
}
