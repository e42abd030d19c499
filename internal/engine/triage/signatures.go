package triage

import (
	_ "embed"
	"errors"
	"io/fs"
	"slices"

	"github.com/nightbump/nightbump/internal/engine/launch"
	"github.com/nightbump/nightbump/internal/files/input"
	"github.com/nightbump/nightbump/internal/lists"
)

//go:embed signatures.yaml
var builtIn []byte

// Signatures that a run's jobs can show without a line in any log.
const (
	timeLimit  = "time-limit"
	runnerLost = "runner-lost"
	preempted  = "preempted"
)

// signature is one known failure and what helps against it.
type signature struct {
	name     string
	class    Class
	match    []*pattern // any of them
	after    []*pattern // all of them, on that line or shortly before
	symptom  bool       // yields to any other cause
	disabled bool

	retries, repeats int
	edits            []launch.Edit
	bisect           bool
	advice           string // for a person; "" where that of the class will do
}

// Signatures is all that is known of failures. It is safe for concurrent use.
type Signatures struct {
	list     []*signature  // in order of precedence
	flags    []launch.Edit // for rejected flags, likewise
	ignore   []*pattern    // the user's
	harmless *sieve        // the built-in ignore list, which a grave warning overrides
	sieve    *sieve
}

// Load returns the built-in signatures after those of extraFile, if that is not
// "". One with the name of a built-in signature replaces it.
func Load(extraFile string) (*Signatures, error) {
	if extraFile == "" {
		return load("", nil)
	}
	data, err := input.ReadFile(extraFile, input.MaxYAMLBytes)
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, input.At(extraFile, 0, "%v; give the path of a YAML file of signatures", failure.Err)
	} else if err != nil {
		return nil, err
	}
	return load(extraFile, data)
}

func load(file string, data []byte) (*Signatures, error) {
	base, err := decode("signatures.yaml", builtIn, &Signatures{})
	if err != nil {
		return nil, err
	}
	s, err := decode(file, data, base)
	if err != nil {
		return nil, err
	}
	for _, sig := range base.list {
		if s.named(sig.name) == nil {
			s.list = append(s.list, sig)
		}
	}
	s.list = slices.DeleteFunc(s.list, func(sig *signature) bool { return sig.disabled })
	s.flags = append(s.flags, base.flags...)
	s.harmless = newSieve(base.ignore)

	patterns := slices.Clone(markers)
	for _, sig := range s.list {
		patterns = slices.Concat(patterns, sig.match, sig.after)
	}
	s.sieve = newSieve(patterns)
	return s, nil
}

func (s *Signatures) named(name string) *signature {
	found, _ := lists.Find(s.list, func(sig *signature) bool { return sig.name == name })
	return found
}
