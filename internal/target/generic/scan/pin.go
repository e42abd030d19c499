// Package scan finds the engine images that ordinary files pin, and edits them.
//
// Each format's reader turns a file into a tree of nodes whose values remember
// the bytes that they came from. All later steps are the same for every format:
// join split fields, expand variables, recognise engines, and replace bytes.
package scan

import "github.com/nightbump/nightbump/internal/files/input"

// Options say what to look at. The zero value reads every file that can hold a movable pin.
type Options struct {
	// Files are the only paths in which pins are looked for; nil is the whole
	// tree. Files that they depend on, such as a Chart.yaml, are read too.
	Files []string
	// Repositories are more engine repositories, such as "registry.example/llm/server".
	Repositories []string
	// Mentions also reads docs, source code and fixtures, whose pins are all left.
	Mentions bool
	// Folder is where the tree is on disk, if it is. Files are then read with fewer system calls.
	Folder string
}

// Result is what a scan found.
type Result struct {
	Pins     []Pin          // by file and position
	Problems []*input.Error // files that were skipped or could not be parsed

	options Options
	files   map[string][]byte // all that the pins depend on, for Edit
}

// Pin is one place where an engine image's tag is written.
type Pin struct {
	// Key is FILE#PATH, where the path is of names and not of lines. It is unique.
	Key  string
	File string
	Line int  // of the tag's text
	Span Span // of the tag's text; of the digest or the name where there is no tag
	// Image is the reference as it would be pulled, or as written if it cannot be resolved.
	Image string
	// Follows is the reference whose successor the pin takes. It differs from
	// Image only for a digest whose tag is in a comment.
	Follows string
	// Left says why the pin is not moved, or is "".
	Left string
	// Floating is set when only the tag is why it is left. Edit can still move it.
	Floating bool
	// TakesDigest is set when a new reference must have a digest.
	TakesDigest bool
	// Tied are the keys of the pins that can only move with this one.
	Tied     []string
	Hardware Hardware
	Launches []Launch

	reference  reference
	comment    text   // the tag in the comment after a digest
	companions []text // version fields that follow the tag
	strays     []text // version fields near it that say another version
}

// Span is the bytes from Start up to End of a file.
type Span struct{ Start, End int }

// Hardware is what a manifest says of its machine. What it does not say, or
// says in two ways, is "".
type Hardware struct {
	Vendor  string // nvidia, amd, google or intel
	Model   string // as written, in lower case: "nvidia-h100-80gb", "p5.48xlarge"
	Arch    string // amd64 or arm64
	MaxCUDA string // the highest that the driver supports, such as "12.8"
	MaxROCm string
}

// Launch is one place that runs a pin's image.
type Launch struct {
	Kind LaunchKind
	File string
	Path string // as in a key
	Line int
	Span Span
	// ImageLine is where it names the image itself, or 0 if that is further away, as in an overlay.
	ImageLine int
	// KeyLine is where its first key is, if it is a mapping in a YAML file.
	KeyLine int
	// Name and Index say which container of its pod it is, as a patch would.
	Name  string
	Index int
	// Settings are its fields that can hold flags or variables, in file order.
	Settings []Setting
}

// LaunchKind says what a Launch is in its file.
type LaunchKind string

// The kinds of launch.
const (
	Container LaunchKind = "container" // of a Kubernetes pod
	Service   LaunchKind = "service"   // of Compose
	Values    LaunchKind = "values"    // any other mapping or block
	Stage     LaunchKind = "stage"     // of a Dockerfile
	Command   LaunchKind = "command"   // of a shell script
)

// Setting is the value of a field such as args, command, env, extraArgs or CMD.
type Setting struct {
	Name string
	Line int
	Span Span
}
