package measure

// Contract is how runs are started in the repository.
type Contract struct {
	SmokeWorkflow string   // a file name
	SweepWorkflow string   // a file name
	SmokeInputs   []string // the dispatch inputs declared; GitHub refuses any other
	DraftsSweep   bool     // a draft can sweep, so it need not be marked ready first
	ReuseCommand  string   // with a run's ID, lets the merge publish that run
	// EvalFloors are the scores under which its eval jobs fail, by TASK or MODEL/TASK; nil where it states none.
	EvalFloors map[string]float64 `json:",omitempty"`
	// ChecksOnly says that no workflow measures a bump, so its pull request's own checks are all the proof.
	ChecksOnly bool `json:",omitempty"`
}
