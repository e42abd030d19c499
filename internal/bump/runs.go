package bump

import (
	"slices"
	"strings"

	"github.com/nightbump/nightbump/internal/github"
	"github.com/nightbump/nightbump/internal/report"
)

// Conclusions that decisions turn on. GitHub's set is open.
const (
	Success   = "success"
	Cancelled = "cancelled"
	Skipped   = "skipped"
)

// Inputs returns the dispatch's inputs. GitHub refuses one that the workflow
// does not declare, so the optional ones go only where they are known.
func (d Dispatch) Inputs() map[string]string {
	inputs := map[string]string{"ref": d.Commit, "test-name": d.Name, "generate-cli-command": d.Command}
	// klaud-run asks for the lowest place in the GPU queue.
	for _, optional := range []string{"fail-fast", "klaud-run"} {
		if slices.Contains(d.Contract.SmokeInputs, optional) {
			inputs[optional] = "true"
		}
	}
	return inputs
}

// PlannedJobs tells a real sweep from a no-op, which ends green with its setup job skipped.
func PlannedJobs(jobs []github.Job) bool {
	return slices.ContainsFunc(jobs, func(job github.Job) bool { return job.Name == "setup" && job.Conclusion == Success })
}

// MaySweep reports whether a run that goes on is a sweep, or has yet to decide.
func MaySweep(jobs []github.Job) bool {
	return !slices.ContainsFunc(jobs, func(job github.Job) bool {
		return job.Name == "setup" && job.Conclusion != "" && job.Conclusion != Success
	})
}

// FailedJobs returns the jobs that failed by themselves, earliest first, and
// not the siblings that fail-fast cancelled.
func FailedJobs(jobs []github.Job) []github.Job {
	failed := slices.DeleteFunc(slices.Clone(jobs), func(job github.Job) bool {
		return job.Conclusion != "failure" && job.Conclusion != "timed_out"
	})
	slices.SortStableFunc(failed, func(a, b github.Job) int { return a.Ended.Compare(b.Ended) })
	return failed
}

// usesGPU tells a matrix job, "agentic / …", from a control job.
func usesGPU(failure report.Failure) bool {
	return strings.Contains(failure.Job, " /") && !strings.HasPrefix(failure.Job, "collect-")
}

// Fault returns why an ended run proves nothing, or "" when it is sound.
//
// A sweep must be green, because sign-off asks for that. A dispatched run is
// judged by its GPU jobs and its artifacts: in the configs/ layout it ends red
// even when all of them pass.
func Fault(run report.RunReport) report.Reason {
	conclusion, failures, assessment := run.Conclusion, run.Failures, run.Assessment
	green := conclusion == Success
	switch {
	case slices.ContainsFunc(failures, usesGPU), assessment.Run.Sweep && !green:
		return report.ReasonRunFailed
	case assessment.Complete:
		return ""
	case green, len(failures) == 0 && assessment.Measured && conclusion != Cancelled:
		return report.ReasonIncomplete
	default:
		return report.ReasonRunFailed
	}
}

// Dispatched reports whether this bump dispatched the run.
func (o Ownership) Dispatched(run github.Run, login string) bool {
	return strings.EqualFold(run.Actor, login) && o.RunPrefix != "" && strings.HasPrefix(nameIn(run.Title), o.RunPrefix)
}

// Started reports whether the run is this dispatch's.
func (d Dispatch) Started(run github.Run, login string) bool {
	return strings.EqualFold(run.Actor, login) && nameIn(run.Title) == d.Name
}

// nameIn returns the name that a run was dispatched with, which ends its title.
func nameIn(title string) string { return title[strings.LastIndexByte(title, ' ')+1:] }

// Triggered reports whether the run is the pull request's, whoever pushed its
// commit: the bump's label is what makes a push start a sweep.
func (o Ownership) Triggered(run github.Run) bool {
	return run.Event == "pull_request" && run.Branch == o.Branch && !run.FromFork
}
