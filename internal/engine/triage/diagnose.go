package triage

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/nightbump/nightbump/internal/github/resource"
)

const (
	maxLogBytes = 1 << 30
	// One cause usually ends many jobs alike, so a few of them tell it.
	maxFailedRead    = 3
	maxCancelledRead = 8
	maxTimeoutChecks = 32

	cancelled = "cancelled"
)

// Run is an ended run, at its latest attempt.
type Run struct {
	Conclusion string
	Jobs       []resource.Job
	// OnGPU tells by its name a job that runs an image from one that only steers or reports.
	OnGPU   func(job string) bool
	OpenLog func(resource.Job) (io.ReadCloser, error)
	// OpenServerLogs opens the log, or the archive of logs, that a job's server wrote.
	OpenServerLogs func(resource.Job) (io.ReadCloser, error)
	// TimedOut tells a job that ran out of time from the others that ended "cancelled".
	TimedOut func(resource.Job) bool
}

// Diagnose says why a run failed. It is zero when no job failed and the run was
// not cancelled. A log that cannot be read only makes it know less.
func (s *Signatures) Diagnose(run Run) Diagnosis {
	causes, stopped := run.suspects()
	for _, job := range causes[:min(len(causes), maxFailedRead)] {
		if found := s.examine(run, job); found.weight() > 0 {
			return s.diagnoseJob(run, job, found)
		}
	}
	switch {
	case len(causes) > 0:
		return s.diagnoseJob(run, causes[0], finding{})
	case run.Conclusion != cancelled && !slices.ContainsFunc(run.Jobs, failed):
		return Diagnosis{}
	}
	// A person or a scheduler may have cancelled a job that had broken already.
	for _, job := range stopped[:min(len(stopped), maxCancelledRead)] {
		if found, ok := s.engineError(run, job); ok {
			return s.diagnoseJob(run, job, found)
		}
	}
	var first resource.Job
	if len(stopped) > 0 {
		first = stopped[0]
	}
	return s.diagnoseJob(run, first, finding{signature: s.named(preempted)})
}

func failed(job resource.Job) bool {
	return job.Conclusion == "failure" || job.Conclusion == "timed_out"
}

// suspects returns the jobs that failed by themselves, earliest first, and the GPU
// jobs that were cancelled at work, longest first.
func (run Run) suspects() (causes, stopped []resource.Job) {
	jobs := slices.Clone(run.Jobs)
	slices.SortStableFunc(jobs, func(a, b resource.Job) int { return a.Ended.Compare(b.Ended) })
	firstBadGPUJob := slices.IndexFunc(jobs, func(job resource.Job) bool {
		return run.OnGPU(job.Name) && (failed(job) || job.Conclusion == cancelled)
	})
	for _, job := range jobs {
		switch {
		case failed(job) && (run.OnGPU(job.Name) || firstBadGPUJob < 0 || job.Ended.Before(jobs[firstBadGPUJob].Ended)):
			causes = append(causes, job)
		case job.Conclusion == cancelled && run.OnGPU(job.Name) && (causes == nil || job.Ended.Before(causes[0].Ended)):
			stopped = append(stopped, job)
		}
	}
	worked := func(job resource.Job) float64 {
		if job.Runner == "" {
			return 0
		}
		return job.Ended.Sub(job.Started).Seconds()
	}
	slices.SortStableFunc(stopped, func(a, b resource.Job) int { return cmp.Compare(worked(b), worked(a)) })
	for _, job := range stopped[:min(len(stopped), maxTimeoutChecks)] {
		if run.TimedOut != nil && run.TimedOut(job) && (causes == nil || job.Ended.Before(causes[0].Ended)) {
			job.Conclusion = "timed_out"
			return slices.Insert(causes, 0, job), nil
		}
	}
	return causes, stopped
}

// scanOpened reads as much of a job's log or artifact as it can.
func (s *Signatures) scanOpened(open func(resource.Job) (io.ReadCloser, error), job resource.Job) finding {
	if open == nil {
		return finding{}
	}
	content, err := open(job)
	if err != nil {
		return finding{}
	}
	defer func() { _ = content.Close() }()
	found, _ := s.scanArchive(io.LimitReader(content, maxLogBytes))
	return found
}

// examine reads a failed job's log and, unless that settles it, its server's.
func (s *Signatures) examine(run Run, job resource.Job) finding {
	found := s.scanOpened(run.OpenLog, job)
	var server finding
	if !found.certain() && run.OnGPU(job.Name) {
		server = s.scanOpened(run.OpenServerLogs, job)
	}
	died, served := found.died || server.died, found.served || server.served
	// The errors of a server that lived on are not why the job failed.
	if server.weight() > found.weight() && (died || server.signature != nil || found.weight() == 0) {
		found = server
	}
	found.died, found.served = died, served
	switch {
	case found.signature != nil, found.crashed():
	case job.Conclusion == "timed_out" && job.Runner != "":
		found = finding{signature: s.named(timeLimit)}
	case found.weight() == 0 && (job.FailedStep == "" || job.FailedStep == "Set up job"):
		found.signature = s.named(runnerLost)
	}
	return found
}

// engineError looks for a sign that a cancelled job would not have passed.
func (s *Signatures) engineError(run Run, job resource.Job) (finding, bool) {
	ofEngine := func(f finding) bool {
		return f.signature != nil && f.signature.class != Infrastructure && f.signature.class != Preemption
	}
	found := s.scanOpened(run.OpenLog, job)
	if ofEngine(found) || found.crashed() || found.signature != nil && found.signature.name == timeLimit {
		return found, true
	}
	// A server's log runs on into the errors of being killed, so only a sure sign counts.
	found = s.scanOpened(run.OpenServerLogs, job)
	return found, found.certain() && ofEngine(found)
}

func (s *Signatures) diagnoseJob(run Run, job resource.Job, found finding) Diagnosis {
	found.served = found.served || !run.OnGPU(job.Name) // it had no server to wait for
	d := s.explain(found, job.FailedStep)
	d.Job, d.JobURL, d.Runner = job.Name, job.URL, job.Runner
	if !run.OnGPU(job.Name) {
		d.Edits, d.Repeats, d.Bisect = nil, 0, false // it ran no image
	}
	return d
}

// explain turns a finding into a diagnosis. step tells apart the failures that left no line.
func (s *Signatures) explain(found finding, step string) Diagnosis {
	d := Diagnosis{Class: Unknown}
	var identity []string
	if sig := found.signature; sig != nil {
		rejected := flagsIn(found.rejected)
		names := slices.Sorted(maps.Keys(rejected))
		d.Class, d.Signature, d.Lines = sig.class, sig.name, found.matched
		d.Retries, d.Repeats, d.Bisect = sig.retries, sig.repeats, sig.bisect
		d.Edits = slices.Concat(sig.edits, s.flagEdits(names, rejected, found.usage))
		identity = append([]string{sig.name, found.subject}, names...)
	} else {
		d.Lines, d.Bisect = found.firstErrors(), found.died
		if found.beforeServer() {
			d.Retries = 1
		}
		identity = []string{step}
		if d.Lines != nil {
			identity = []string{gistOf(d.Lines[0])}
		}
		if found.exceptions == nil && found.errorLines == nil && found.died {
			identity = []string{"died"} // the echoes name the runner and the point
		}
	}
	d.Fingerprint = fmt.Sprintf("%.8x", sha256.Sum256([]byte(strings.Join(identity, "\n"))))
	return d
}

func (f finding) firstErrors() []string {
	switch {
	case f.exceptions != nil:
		return f.exceptions
	case f.errorLines != nil:
		return f.errorLines
	default:
		return f.echoes
	}
}
