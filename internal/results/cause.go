package results

// Reason is why something is unverified or has no delta. Reports word each in
// every language, and `compare --json` prints it as it is.
type Reason string

// Why a measurement proves nothing.
const (
	NoResult     Reason = "missing"
	MissingField Reason = "missing-field" // Got names it
	BadValue     Reason = "bad-value"     // Got names the field
	NoRequests   Reason = "benchmark-failed"
	WrongImage   Reason = "wrong-image" // Got is the image measured
	WrongRecipe  Reason = "wrong-recipe"
	Duplicate    Reason = "duplicate"
	Foreign      Reason = "foreign"
)

// Why a measurement has no delta.
const (
	NoBaseline       Reason = "no-baseline"
	Ambiguous        Reason = "ambiguous"
	BadBaseline      Reason = "bad-baseline" // Got names the field
	UnknownDataset   Reason = "unknown-dataset"
	OtherDataset     Reason = "other-dataset"   // Want is the baseline's
	OtherStatistic   Reason = "other-statistic" // Want is the baseline's
	OtherSampleCount Reason = "other-sample-count"
)

// What is wrong with a run as a whole.
const (
	WrongCommit      Reason = "wrong-commit"
	ManifestMismatch Reason = "manifest-mismatch" // Got names the field
	ArtifactExpired  Reason = "artifact-expired"  // for these three, Got names the artifact
	ArtifactTooLarge Reason = "artifact-too-large"
	ArtifactCorrupt  Reason = "artifact-corrupt" // Detail says how
)

// Cause is a Reason with its particulars, which are untrusted text.
type Cause struct {
	Reason Reason `json:"reason"`
	Got    string `json:"got,omitempty"`
	Want   string `json:"want,omitempty"`
	Detail string `json:"detail,omitempty"`
}

// IsZero reports whether there is nothing to explain.
func (c Cause) IsZero() bool { return c.Reason == "" }
