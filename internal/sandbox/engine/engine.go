// Package engine stands in for vLLM and SGLang as far as a launch meets them:
// the flags and variables of each build, the source that declares them, and
// how a server fails to start.
package engine

import (
	"slices"
	"strings"

	"github.com/nightbump/nightbump/internal/lists"
	"github.com/nightbump/nightbump/internal/sandbox/bench"
)

// Engine is one project's server. A build's bench.Traits say how it differs from the pinned ones.
type Engine struct {
	Name       string // as in a master config's framework
	Repository string // on GitHub, as owner/name

	program      string // as argparse calls it
	flags        []flag
	variables    []string
	renamed      rename
	memoryFlag   string
	negatesFlags bool // each switch has a --no- form
}

type flag struct {
	name string // without its dashes
	kind string // the Python type of its value; empty for a switch
	help string
}

type rename struct{ from, to string }

// Engines is vLLM and SGLang.
type Engines []*Engine

// All returns the engines, each with the flags that the built-in recipes draw on.
func All() Engines { return Engines{vllm(), sglang()} }

// Serving returns the engine behind a framework such as dynamo-sglang, or nil.
func (all Engines) Serving(framework string) *Engine {
	found, _ := lists.Find(all, func(e *Engine) bool { return strings.Contains(framework, e.Name) })
	return found
}

// At returns the engine that a GitHub repository holds, or nil.
func (all Engines) At(repository string) *Engine {
	found, _ := lists.Find(all, func(e *Engine) bool { return strings.EqualFold(repository, e.Repository) })
	return found
}

// Learn adds the flags of a launch that is known to work on a pinned build.
func (e *Engine) Learn(args Args) {
	for _, name := range args.names() {
		if !e.accepts(name, bench.Traits{}) {
			e.flags = append(e.flags, flag{name: name, kind: "str", help: "Used by a recipe of the checkout."})
		}
	}
}

func (e *Engine) flagsOf(build bench.Traits) []flag {
	flags := slices.Clone(e.flags)
	for i, f := range flags {
		if build.RenamesFlag && f.name == e.renamed.from {
			flags[i].name = e.renamed.to
		}
	}
	return flags
}

// accepts follows argparse, which takes any unambiguous start of a flag's name.
func (e *Engine) accepts(name string, build bench.Traits) bool {
	matches := 0
	for _, f := range e.flagsOf(build) {
		if name == f.name || e.negatesFlags && f.kind == "" && name == "no-"+f.name {
			return true
		}
		if strings.HasPrefix(f.name, name) {
			matches++
		}
	}
	return matches == 1
}
