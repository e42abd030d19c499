// Package adapter joins the packages that know InferenceX into a target.Target.
package adapter

import (
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/github/resource"
	"github.com/nightbump/nightbump/internal/measure"
	"github.com/nightbump/nightbump/internal/results"
	"github.com/nightbump/nightbump/internal/target"
	"github.com/nightbump/nightbump/internal/target/checkup"
	"github.com/nightbump/nightbump/internal/target/inferencex"
	"github.com/nightbump/nightbump/internal/target/inferencex/artifacts"
	"github.com/nightbump/nightbump/internal/target/inferencex/jobs"
)

// Target is InferenceX, in either of its layouts. target.Target describes the methods.
type Target struct{}

var (
	_ target.SignOff = Target{}
	_ checkup.Target = Target{}
)

// Load reads the master configs.
func (Target) Load(files fs.FS) (target.Repo, error) { return wrap(inferencex.Load(files)) }

// MayPin holds for the master configs.
func (Target) MayPin(path string) bool { return inferencex.IsMasterConfig(path) }

// UsualContract holds at every revision.
func (Target) UsualContract() measure.Contract { return inferencex.LeastContract() }

// DispatchInputs returns a dispatch's inputs. GitHub refuses one that the workflow
// does not declare, so the optional ones go only where they are known.
func (Target) DispatchInputs(d bump.DispatchInput) map[string]string {
	inputs := map[string]string{"ref": d.Commit, "test-name": d.Name, "generate-cli-command": d.Command}
	// klaud-run asks for the lowest place in the GPU queue.
	for _, optional := range []string{"fail-fast", klaudInput} {
		if slices.Contains(d.Contract.SmokeInputs, optional) {
			inputs[optional] = "true"
		}
	}
	return inputs
}

// The author and branch prefix to which InferenceX gives its lowest queue priority. They are the incumbent's.
const (
	klaudLogin  = "Klaud-Cold"
	klaudBranch = "klaud/auto-"
)

// HasLowPriority reports whether InferenceX queues the sweeps of this author and branch prefix behind people's.
func (Target) HasLowPriority(login, branchPrefix string) bool {
	return strings.EqualFold(login, klaudLogin) && strings.HasPrefix(branchPrefix, klaudBranch)
}

// Planned reads the setup job, which a no-op skips.
func (Target) Planned(all []resource.Job) (planned, decided bool) {
	for _, job := range all {
		if job.Name == "setup" && job.Conclusion != "" {
			planned, decided = planned || job.Conclusion == resource.Success, true
		}
	}
	return planned, decided
}

// OnGPU tells a matrix job from a control job.
func (Target) OnGPU(job string) bool { return jobs.OnGPU(job) }

// Measures reads the topology in a job's name.
func (Target) Measures(job string, expected measure.Selection) measure.Selection {
	return jobs.Subject(job, expected)
}

// GPUHours multiplies each job's duration by the GPUs in its name.
func (Target) GPUHours(all []resource.Job, expected measure.Selection) float64 {
	return jobs.GPUHours(all, expected)
}

// ServerLogs finds a job's artifact by its name.
func (Target) ServerLogs(job resource.Job, uploaded []results.Artifact) (results.Artifact, bool) {
	return jobs.ServerLogs(job, uploaded)
}

// ReadEvidence reads the result rows and the sweep's manifest.
func (Target) ReadEvidence(uploaded []results.Artifact, earlier results.Evidence) (results.Evidence, error) {
	return artifacts.Read(uploaded, earlier)
}

var (
	reuseLine = regexp.MustCompile(`(?m)^[ \t]*(/reuse-sweep-run([ \t]+\d+)?|/use[ \t]+\d+)[ \t\r]*$`)
	checklist = regexp.MustCompile(`(?i)as a PR reviewer and CODEOWNER`)
)

// IsReuse reports whether a comment is a reuse command and nothing else, as the bot writes it.
func (Target) IsReuse(comment string) bool {
	comment = strings.TrimSpace(comment)
	return comment != "" && reuseLine.FindString(comment) == comment
}

// IsSignOff holds for a reuse command, and for the code owners' checklist.
func (Target) IsSignOff(comment string) bool {
	return reuseLine.MatchString(comment) || checklist.MatchString(comment)
}
