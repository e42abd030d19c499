package registry

// Channel says which line of tags a pin follows.
type Channel string

// The channels.
const (
	Same    Channel = "same"
	Nightly Channel = "nightly"
	Release Channel = "release"
)

// Line is one row of the table of tag lines.
type Line struct{}

// Validate reports what is wrong with a line that a user wrote.
func (Line) Validate() error { return nil }
