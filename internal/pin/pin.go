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
	// Unsupported says that the Problem is no mistake: the pin is of a kind that is left alone.
	Unsupported bool `json:",omitempty"`
	// MaxCUDA and MaxROCm are the highest that its machine's driver supports; "" is no limit.
	MaxCUDA string `json:",omitempty"`
	MaxROCm string `json:",omitempty"`
	// KeepsForm says that it has a digest after a move only if it had one before, whatever the rules say.
	KeepsForm bool `json:",omitempty"`
}
