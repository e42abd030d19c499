package hub

import (
	"context"
	"slices"
	"strings"
	"time"
)

const (
	queueExpiredNote = "The job has exceeded the maximum execution time while awaiting a runner for 24h0m0s"
	runnerPoll       = 20 * time.Millisecond
)

func (j *job) selfHosted() bool { return j.Label != "" && !strings.HasPrefix(j.Label, "ubuntu") }

// awaitRunners waits while Traps.NoRunners keeps jobs queued, and returns those that then run.
func (a *Attempt) awaitRunners(ctx context.Context, jobs []*job) []*job {
	jobs = slices.Clone(jobs)
	for {
		waiting := false
		a.hub.locked(func() {
			for _, j := range jobs {
				switch {
				case !j.queued || !j.ended.IsZero():
				case ctx.Err() != nil:
					j.endQueued(string(Preempted))
				case a.hub.traps.NoRunners:
					waiting = true
				default:
					j.queued, j.started = false, time.Now()
				}
			}
			jobs = slices.DeleteFunc(jobs, func(j *job) bool { return !j.ended.IsZero() })
		})
		if !waiting {
			return jobs
		}
		sleep(ctx, runnerPoll)
	}
}

// endQueued cancels a job that never had a runner, and so has no log.
func (j *job) endQueued(annotation string) {
	j.ended, j.conclusion, j.annotation = time.Now(), Cancelled, annotation
}

// ExpireQueuedJobs ends every queued job as GitHub does after 24 hours, and returns their number.
func (h *Hub) ExpireQueuedJobs() (expired int) {
	h.locked(func() {
		for _, j := range h.unendedJobs(true) {
			j.endQueued(queueExpiredNote)
			expired++
		}
	})
	return expired
}
