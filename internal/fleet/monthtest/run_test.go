package monthtest

import (
	"io"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/engine/launch"
	"github.com/nightbump/nightbump/internal/engine/triage"
	"github.com/nightbump/nightbump/internal/github/resource"
	"github.com/nightbump/nightbump/internal/measure"
)

// job is one point or eval of a run.
type job struct {
	bump.Subject
	of    measure.Selection // itself alone
	hours float64           // that it takes when nothing fails
}

func (j job) isEval() bool { return len(j.of.Evals) > 0 }

func (j job) startUp() float64 {
	if j.Multinode {
		return min(0.5, j.hours)
	}
	return min(0.25, j.hours)
}

// jobsOf splits the real estimate of a selection among its jobs.
func jobsOf(s measure.Selection) (jobs []job) {
	add := func(of measure.Selection, gpuHours float64) {
		subject := bump.Subjects(of)[0]
		jobs = append(jobs, job{subject, of, gpuHours / float64(subject.GPUs())})
	}
	for i := range s.Points {
		// A point may share the deployment of the one before.
		with, before := measure.Selection{Points: s.Points[max(i-1, 0) : i+1]}, measure.Selection{Points: s.Points[max(i-1, 0):i]}
		add(measure.Selection{Points: s.Points[i : i+1]}, with.GPUHours()-before.GPUHours())
	}
	for i := range s.Evals {
		eval := measure.Selection{Evals: s.Evals[i : i+1]}
		add(eval, eval.GPUHours())
	}
	return jobs
}

func selectionOf(jobs []job) (s measure.Selection) {
	for _, j := range jobs {
		s.Points, s.Evals = append(s.Points, j.of.Points...), append(s.Evals, j.of.Evals...)
	}
	return s
}

// exposure is what is wrong with a branch.
type exposure struct {
	faults map[string][]*fault // by key
	sweep  measure.Selection
}

// on returns the fault that shows first in a job, or nil.
func (e exposure) on(j job) (first *fault) {
	for _, f := range e.faults[j.Key] {
		shows := f.symptom == crashes || j.isEval() == (f.symptom == answersWrongly)
		if shows && (!f.onePoint || j.Conc == e.concOf(f, j.Key)) && (first == nil || f.symptom < first.symptom) {
			first = f
		}
	}
	return first
}

// concOf returns the concurrency at which a fault of one point shows on a key.
func (e exposure) concOf(f *fault, key string) int {
	var concs []int
	for _, p := range e.sweep.Points {
		if p.Key == key && f.symptom != answersWrongly {
			concs = append(concs, p.Conc)
		}
	}
	for _, eval := range e.sweep.Evals {
		if eval.Key == key && f.symptom == answersWrongly {
			concs = append(concs, eval.Conc)
		}
	}
	if len(concs) == 0 {
		return 0
	}
	slices.Sort(concs)
	concs = slices.Compact(concs)
	return concs[len(concs)-1-int(f.depth*float64(len(concs)))]
}

// spoiler returns a fault that should fail the sweep, drift before any other, or nil for a good image.
func (e exposure) spoiler() (found *fault) {
	for _, j := range jobsOf(e.sweep) {
		if f := e.on(j); f != nil && (found == nil || f.drift && !found.drift) {
			found = f
		}
	}
	return found
}

// result is what came of a run.
type result struct {
	gpuHours float64
	hours    float64 // on the clock
	fault    *fault  // of the job that failed first
	failedAt float64
	failing  measure.Selection
	missing  []job
}

func (r result) duration() time.Duration { return time.Duration(r.hours * float64(time.Hour)) }

// run plays jobs as InferenceX's workflows do: a sweep's lightest single-node
// point gates the rest, and a failure cancels only the jobs of its own matrix.
func (e exposure) run(jobs []job, sweep bool) (r result) {
	gate := -1
	for i, j := range jobs {
		if sweep && !j.isEval() && !j.Multinode && !j.Agentic && (gate < 0 || j.Conc < jobs[gate].Conc) {
			gate = i
		}
	}
	if gate >= 0 {
		e.matrix(&r, jobs[gate:gate+1], 0)
		if jobs = slices.Delete(slices.Clone(jobs), gate, gate+1); r.fault != nil {
			r.missing = append(r.missing, jobs...)
			return r
		}
	}
	begin := r.hours
	e.matrix(&r, slices.DeleteFunc(slices.Clone(jobs), job.isEval), begin)
	e.matrix(&r, slices.DeleteFunc(slices.Clone(jobs), func(j job) bool { return !j.isEval() }), begin)
	return r
}

func (e exposure) matrix(r *result, jobs []job, begin float64) {
	free := slices.Repeat([]float64{begin}, jobsAtOnce)
	starts, ends, cancelled := make([]float64, len(jobs)), make([]float64, len(jobs)), math.Inf(1)
	for i, j := range jobs {
		lane, f := slices.Index(free, slices.Min(free)), e.on(j)
		starts[i], ends[i] = free[lane], free[lane]+j.hours
		if f != nil && f.symptom == crashes {
			ends[i] = starts[i] + j.startUp()
		}
		if free[lane] = ends[i]; f != nil && f.symptom != slows {
			if cancelled = min(cancelled, ends[i]); r.fault == nil || ends[i] < r.failedAt {
				r.fault, r.failedAt, r.failing = f, ends[i], j.of
			}
		}
	}
	for i, j := range jobs {
		end := min(ends[i], cancelled)
		r.gpuHours, r.hours = r.gpuHours+max(end-starts[i], 0)*float64(j.GPUs()), max(r.hours, end)
		if f := e.on(j); ends[i] > cancelled || f != nil && f.symptom != slows {
			r.missing = append(r.missing, j)
		}
	}
}

var signatures = sync.OnceValues(func() (*triage.Signatures, error) { return triage.Load("") })

// diagnose gives a failed job's log to the real triage. Where that knows a
// repair of some drift, it is taken to be the right one.
func diagnose(s *triage.Signatures, f *fault) triage.Diagnosis {
	d := s.Diagnose(triage.Run{
		Conclusion: "failure",
		OnGPU:      func(string) bool { return true },
		Jobs:       []resource.Job{{Name: "benchmark / point", Conclusion: "failure", FailedStep: "Launch", Runner: "node"}},
		OpenLog:    func(resource.Job) (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(f.log + "\n")), nil },
	})
	if d.Fingerprint += f.name; len(d.Edits) > 0 {
		d.Edits = []launch.Edit{{Op: d.Edits[0].Op, Name: f.name}}
	}
	return d
}
