// Package pin holds the images that a repository pins, and the changes that move them.
package pin

// Pin is one config key's image, and what decides its successor.
type Pin struct {
	Key         string
	File        string
	Line        int // of the image, or of the key where there is none
	Image       string
	ModelPrefix string
	Framework   string
	Runner      string
	Hardware    string // the family, such as mi355x
	Arch        string // amd64 or arm64
	Family      string // unique in the repository, and safe in a branch name
	Agentic     bool   // it has agentic scenarios and no others
	Problem     string // why this entry alone is unusable; empty when it is not
	Unsupported bool   `json:",omitempty"` // the Problem is a kind of benchmark that is unknown here, and no mistake
}
