package bump

import (
	"slices"
	"strings"

	"github.com/nightbump/nightbump/internal/github/resource"
)

// Inputs returns the dispatch's inputs. GitHub refuses one that the workflow
// does not declare, so the optional ones go only where they are known.
func (d DispatchInput) Inputs() map[string]string {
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
func PlannedJobs(jobs []resource.Job) bool {
	return slices.ContainsFunc(jobs, func(job resource.Job) bool { return job.Name == "setup" && job.Conclusion == resource.Success })
}

// MaySweep reports whether a run that goes on is a sweep, or has yet to decide.
func MaySweep(jobs []resource.Job) bool {
	return !slices.ContainsFunc(jobs, func(job resource.Job) bool {
		return job.Name == "setup" && job.Conclusion != "" && job.Conclusion != resource.Success
	})
}

// FailedJobs returns the jobs that failed by themselves, earliest first, and
// not the siblings that fail-fast cancelled.
func FailedJobs(jobs []resource.Job) []resource.Job {
	failed := slices.DeleteFunc(slices.Clone(jobs), func(job resource.Job) bool {
		return job.Conclusion != "failure" && job.Conclusion != "timed_out"
	})
	slices.SortStableFunc(failed, func(a, b resource.Job) int { return a.Ended.Compare(b.Ended) })
	return failed
}

// Dispatched reports whether this bump dispatched the run.
func (o Ownership) Dispatched(run resource.Run, login string) bool {
	return strings.EqualFold(run.Actor, login) && o.RunPrefix != "" && strings.HasPrefix(nameIn(run.Title), o.RunPrefix)
}

// Started reports whether the run is this dispatch's.
func (d DispatchInput) Started(run resource.Run, login string) bool {
	return strings.EqualFold(run.Actor, login) && nameIn(run.Title) == d.Name
}

// nameIn returns the name that a run was dispatched with, which ends its title.
func nameIn(title string) string { return title[strings.LastIndexByte(title, ' ')+1:] }

// Triggered reports whether the run is the pull request's, whoever pushed its
// commit: the bump's label is what makes a push start a sweep.
func (o Ownership) Triggered(run resource.Run) bool {
	return run.Event == "pull_request" && run.Branch == o.Branch && !run.FromFork
}
