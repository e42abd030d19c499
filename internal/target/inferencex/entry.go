package inferencex

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/nightbump/nightbump/internal/files/input"
	"github.com/nightbump/nightbump/internal/files/yamledit"
	"github.com/nightbump/nightbump/internal/lists"
	"github.com/nightbump/nightbump/internal/pin"
)

// The scenario types, as configs and commands spell them.
const (
	fixedScenario   = "fixed-seq-len"
	agenticScenario = "agentic-coding"
)

// entry is one key of a master config. Its search spaces are read on demand.
type entry struct {
	pin.Pin
	node      *yaml.Node
	keyLine   int
	model     string
	precision string
	multinode bool
	disagg    bool
	mixed     bool // it has both scenario types
	err       error

	otherScenarios []string // of kinds that this package does not know
}

func (e *entry) reader() *reader { return &reader{file: e.File, key: e.Key} }

func readEntry(file string, key, node *yaml.Node, runners runners) *entry {
	e := &entry{Pin: pin.Pin{Key: key.Value, File: file, Line: key.Line}, node: node, keyLine: key.Line}
	read := e.reader()
	if body := yamledit.Resolve(node); body == nil || body.Kind != yaml.MappingNode {
		read.fail(key, "the entry must be a map of fields such as image and model")
	}
	scenarios := yamledit.Get(node, "scenarios")
	e.otherScenarios = otherScenarios(scenarios)
	hasKnown := yamledit.Get(scenarios, fixedScenario) != nil || yamledit.Get(scenarios, agenticScenario) != nil
	if len(e.otherScenarios) > 0 && !hasKnown {
		e.Unsupported = true
		read.fail(key, "nightbump cannot validate the scenario %q, so the key is skipped", e.otherScenarios[0])
	}
	read.require(node, "image", "model", "model-prefix", "precision", "framework", "runner", "scenarios")
	if image := yamledit.Field(node, "image"); image != nil {
		e.Line = image.Line
	}
	// A block scalar ends in a line break that is no part of the reference.
	e.Image = strings.TrimSpace(read.text(node, "image", ""))
	e.model = read.text(node, "model", "")
	e.ModelPrefix = read.text(node, "model-prefix", "")
	e.precision = read.text(node, "precision", "")
	e.Framework = read.text(node, "framework", "")
	e.Runner = read.text(node, "runner", "")
	e.multinode = read.flag(node, "multinode")
	e.disagg = read.flag(node, "disagg")
	e.Hardware = hardwareOf(e.Runner)
	e.Arch = runners.arch(e.Runner)

	fixed, agentic := len(read.list(scenarios, fixedScenario)) > 0, len(read.list(scenarios, agenticScenario)) > 0
	if !fixed && !agentic {
		read.fail(key, "scenarios must list %s or %s", fixedScenario, agenticScenario)
	}
	e.Agentic, e.mixed = agentic && !fixed, agentic && fixed
	if e.err = read.err; e.err != nil {
		e.Problem = e.err.Error()
	}
	return e
}

// otherScenarios returns the names that are neither a known scenario nor a slip for one.
func otherScenarios(scenarios *yaml.Node) (names []string) {
	known := []string{fixedScenario, agenticScenario}
	for name := range yamledit.Pairs(scenarios) {
		if !slices.Contains(known, name.Value) && input.Suggest(name.Value, known) == "" {
			names = append(names, name.Value)
		}
	}
	return names
}

// ScenarioTypes returns the known scenario types, and the others that some key has.
func (r *Repo) ScenarioTypes() []string {
	types := []string{fixedScenario, agenticScenario}
	for _, e := range r.entries {
		types = append(types, e.otherScenarios...)
	}
	return lists.Distinct(types)
}

var (
	notInBranchName = regexp.MustCompile(`[^a-z0-9.]+|\.\.+`)
	dotsAtEnds      = regexp.MustCompile(`^[.-]+|[.-]+$|\.lock$`)
)

// nameFamilies groups the entries of one file that share model prefix,
// precision, hardware, framework and scenario type. A broken entry stands alone.
func nameFamilies(entries []*entry) {
	names := map[string]string{} // by what the members share
	taken := map[string]bool{}
	for _, e := range entries {
		parts := []string{e.ModelPrefix, e.precision, e.Hardware, e.Framework}
		switch {
		case e.Unsupported:
			parts = []string{e.Key, "skipped"}
		case e.err != nil:
			parts = []string{e.Key, "broken"}
		case e.Agentic:
			parts = append(parts, "agentic")
		case e.mixed:
			parts = append(parts, "mixed")
		}
		shared := e.File + "\x00" + strings.Join(parts, "\x00")
		if names[shared] == "" {
			name := notInBranchName.ReplaceAllString(strings.ToLower(strings.Join(parts, "-")), "-")
			if name = dotsAtEnds.ReplaceAllString(name, ""); name == "" || taken[name] {
				sum := sha256.Sum256([]byte(shared))
				name = strings.TrimPrefix(fmt.Sprintf("%s-%x", name, sum[:4]), "-")
			}
			names[shared], taken[name] = name, true
		}
		e.Family = names[shared]
	}
}
