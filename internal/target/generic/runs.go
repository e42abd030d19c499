package generic

import (
	"encoding/json"
	"io/fs"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/github/resource"
	"github.com/nightbump/nightbump/internal/measure"
	"github.com/nightbump/nightbump/internal/pin"
	"github.com/nightbump/nightbump/internal/results"
)

// noRuns is the target.Runs of a repository with no GPU workflow: nothing is
// dispatched, no job is on a GPU, and no artifact is evidence.
type noRuns struct{}

func (noRuns) UsualContract() measure.Contract { return measure.Contract{ChecksOnly: true} }

func (noRuns) DispatchInputs(bump.DispatchInput) map[string]string { return nil }

func (noRuns) HasLowPriority(_, _ string) bool { return false }

func (noRuns) Planned([]resource.Job) (planned, decided bool) { return false, true }

func (noRuns) OnGPU(string) bool { return false }

func (noRuns) Measures(string, measure.Selection) measure.Selection { return measure.Selection{} }

func (noRuns) GPUHours([]resource.Job, measure.Selection) float64 { return 0 }

func (noRuns) ServerLogs(resource.Job, []results.Artifact) (results.Artifact, bool) {
	return results.Artifact{}, false
}

func (noRuns) ReadEvidence([]results.Artifact, results.Evidence) (results.Evidence, error) {
	return results.Evidence{}, nil
}

// Contract says that a pull request's own checks are all the proof.
func (*Repo) Contract() (measure.Contract, error) { return noRuns{}.UsualContract(), nil }

// Smoke is empty.
func (*Repo) Smoke(pin.Change) (measure.Dispatch, error) { return measure.Dispatch{}, nil }

// Sweep is empty.
func (*Repo) Sweep(pin.Change) (measure.Selection, error) { return measure.Selection{}, nil }

// Remeasure has nothing to run.
func (*Repo) Remeasure([]measure.Point, []measure.Eval) ([]measure.Dispatch, error) { return nil, nil }

// Clusters is empty.
func (*Repo) Clusters() map[string][]string { return nil }

// Workload returns a key's machine and launch settings, without their lines.
func (r *Repo) Workload(key string) ([]byte, error) {
	places, err := r.LaunchPlaces(key)
	if err != nil {
		return nil, err
	}
	p, _ := r.Pin(key)
	words := []string{p.Hardware, p.Arch, p.MaxCUDA, p.MaxROCm}
	for _, place := range places {
		data, err := fs.ReadFile(r.files, place.File)
		if err != nil {
			return nil, err
		}
		settings, _ := place.Read(data) // the pre-flight reports a place that cannot be read
		for _, setting := range settings {
			words = append(words, setting.Name, setting.Value)
		}
	}
	return json.Marshal(words)
}
