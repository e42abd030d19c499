package bump

import (
	"slices"
	"strings"

	"github.com/nightbump/nightbump/internal/github"
	"github.com/nightbump/nightbump/internal/inferencex"
	"github.com/nightbump/nightbump/internal/report"
	"github.com/nightbump/nightbump/internal/results"
)

// Conclusions that decisions turn on. GitHub's set is open.
const (
	Success   = "success"
	Cancelled = "cancelled"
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
func Fault(conclusion string, failures []report.Failure, assessment results.Assessment) report.Reason {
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
	return strings.EqualFold(run.Actor, login) &&
		slices.ContainsFunc(o.RunNames, func(name string) bool { return TitleHolds(run.Title, name) })
}

// Triggered reports whether the run is the pull request's, whoever pushed its
// commit: the bump's label is what makes a push start a sweep.
func (o Ownership) Triggered(run github.Run) bool {
	return run.Event == "pull_request" && run.Branch == o.Branch && !run.FromFork
}

// SameWork reports whether two selections ask for the same measurements.
func SameWork(a, b inferencex.Selection) bool {
	return slices.Equal(a.Points, b.Points) && slices.Equal(a.Evals, b.Evals)
}
