package resource

import "time"

// Check is a check run or a commit status.
type Check struct {
	Name string
	URL  string `json:",omitempty"`
	// JobID is set for a job of GitHub Actions, whose log can be read.
	JobID      int64     `json:",omitempty"`
	Conclusion string    `json:",omitempty"` // empty until it has ended
	Ended      time.Time `json:",omitzero"`
}
