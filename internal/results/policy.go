package results

// Policy is how results are judged.
type Policy struct{}

// DefaultPolicy returns the policy that fits InferenceX.
func DefaultPolicy() Policy { return Policy{} }

// Validate reports a value that cannot be meant.
func (Policy) Validate() error { return nil }
