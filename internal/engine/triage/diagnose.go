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
	"github.com/nightbump/nightbump/internal/results"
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
	Artifacts  []results.Artifact
	OpenLog    func(resource.Job) (io.ReadCloser, error)
	// TimedOut tells a job that ran out of time from the others that ended "cancelled".
	TimedOut func(resource.Job) bool
}

// Diagnose says why a run failed. It is zero when no job failed and the run was
// not cancelled. A log that cannot be read only makes it know less.
func (s *Signatures) Diagnose(run Run) Diagnosis {
	causes, stopped := run.sort()
	for _, job := range causes[:min(len(causes), maxFailedRead)] {
		if found := s.examine(run, job); found.weight() > 0 {
			return s.diagnosis(job, found)
		}
	}
	switch {
	case len(causes) > 0:
		return s.diagnosis(causes[0], finding{})
	case run.Conclusion != cancelled && !slices.ContainsFunc(run.Jobs, failed):
		return Diagnosis{}
	}
	// A person or a scheduler may have cancelled a job that had broken already.
	for _, job := range stopped[:min(len(stopped), maxCancelledRead)] {
		if found, ok := s.engineError(run, job); ok {
			return s.diagnosis(job, found)
		}
	}
	var first resource.Job
	if len(stopped) > 0 {
		first = stopped[0]
	}
	return s.diagnosis(first, finding{signature: s.named(preempted)})
}

func failed(job resource.Job) bool {
	return job.Conclusion == "failure" || job.Conclusion == "timed_out"
}

// sort returns the jobs that failed by themselves, earliest first, and the GPU
// jobs that were cancelled at work, longest first.
func (run Run) sort() (causes, stopped []resource.Job) {
	jobs := slices.Clone(run.Jobs)
	slices.SortStableFunc(jobs, func(a, b resource.Job) int { return a.Ended.Compare(b.Ended) })
	trouble := slices.IndexFunc(jobs, func(job resource.Job) bool { return onGPU(job) && (failed(job) || job.Conclusion == cancelled) })
	for _, job := range jobs {
		switch {
		case failed(job) && (onGPU(job) || trouble < 0 || job.Ended.Before(jobs[trouble].Ended)):
			causes = append(causes, job)
		case job.Conclusion == cancelled && onGPU(job) && (causes == nil || job.Ended.Before(causes[0].Ended)):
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

func (s *Signatures) scanJob(run Run, job resource.Job) finding {
	if run.OpenLog == nil {
		return finding{}
	}
	log, err := run.OpenLog(job)
	if err != nil {
		return finding{}
	}
	defer func() { _ = log.Close() }()
	return s.scan(io.LimitReader(log, maxLogBytes))
}

func (s *Signatures) scanServer(run Run, job resource.Job) finding {
	artifact, ok := serverLogsOf(job, run.Artifacts)
	if !ok || !onGPU(job) {
		return finding{}
	}
	content, err := artifact.Open()
	if err != nil {
		return finding{}
	}
	defer func() { _ = content.Close() }()
	found, _ := s.scanArchive(content) // what could be read is better than nothing
	return found
}

// examine reads a failed job's log and, unless that settles it, its server's.
func (s *Signatures) examine(run Run, job resource.Job) finding {
	found := s.scanJob(run, job)
	if found.certain() {
		return found
	}
	server := s.scanServer(run, job)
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
	found := s.scanJob(run, job)
	if ofEngine(found) || found.crashed() || found.signature != nil && found.signature.name == timeLimit {
		return found, true
	}
	// A server's log runs on into the errors of being killed, so only a sure sign counts.
	found = s.scanServer(run, job)
	return found, found.certain() && ofEngine(found)
}

func (s *Signatures) diagnosis(job resource.Job, found finding) Diagnosis {
	d := s.explain(found, job.FailedStep)
	d.Job, d.JobURL, d.Runner = job.Name, job.URL, job.Runner
	if !onGPU(job) {
		d.Edits, d.Repeats, d.Bisect = nil, 0, false // it ran no image
		if found.signature == nil {
			d.Retries = 0 // nor was it to start a server
		}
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
		d.Edits = slices.Concat(sig.edits, s.mend(names, rejected, found.usage))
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
		if found.exceptions == nil && found.complaints == nil && found.died {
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
	case f.complaints != nil:
		return f.complaints
	default:
		return f.echoes
	}
}
