package cluster

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/nightbump/nightbump/internal/sandbox/hub"
)

// mode is what a primary label asks of a sweep.
type mode struct {
	canary, failFast bool
	lowestOnly       bool // one concurrency of each shape; such a sweep cannot be reused
	retired          bool // only the configs/ layout knows it
}

var (
	primaryLabels = map[string]mode{
		"full-sweep-fail-fast":           {canary: true, failFast: true},
		"full-sweep-enabled":             {canary: true},
		"non-canary-full-sweep-enabled":  {},
		"full-sweep-fail-fast-no-canary": {failFast: true, retired: true},
		"sweep-enabled":                  {lowestOnly: true, retired: true},
	}
	modifierLabels = []string{"all-evals", "evals-only", "agentx-fast"}
	// priorityLabels restart a sweep in the configs/ layout.
	priorityLabels = []string{"skip_queue", "ci-patchwork", "ci-patchwork-waived", "engine-patch", "ci-checklist-complete"}

	reuseComment = regexp.MustCompile(`(?m)^\s*/reuse-sweep-run(\s+\d+)?\s*$`)
	useComment   = regexp.MustCompile(`(?m)^\s*/use\s+\d+\s*$`)
)

// Labels returns the labels that the workflows act on, which the repository has from the start.
func Labels() []string {
	return slices.Concat(slices.Sorted(maps.Keys(primaryLabels)), modifierLabels, priorityLabels)
}

// request is an event as the conditions of run-sweep.yml read it.
type request struct {
	hub.Event
	e2e bool
}

func newRequest(e hub.Event) request {
	return request{Event: e, e2e: strings.Contains(e.Definition, e2eRoot)}
}

func (r request) isPrimary(label string) bool {
	m, ok := primaryLabels[label]
	return ok && (!m.retired || !r.e2e)
}

// concernsSweep is false for a label that has nothing to do with sweeps.
func (r request) concernsSweep() bool {
	return r.Label == "" || r.isPrimary(r.Label) || slices.Contains(modifierLabels, r.Label) ||
		!r.e2e && slices.Contains(priorityLabels, r.Label)
}

func (r request) skipsDraft() bool {
	return r.Pull.Draft && strings.Contains(r.Definition, "!github.event.pull_request.draft")
}

func (r request) primaries() []string {
	return slices.DeleteFunc(slices.Clone(r.Pull.Labels), func(label string) bool { return !r.isPrimary(label) })
}

func (r request) has(label string) bool { return slices.Contains(r.Pull.Labels, label) }

// mayReuse reports whether a push looks for a reuse comment before it sweeps.
func (r request) mayReuse(m mode) bool {
	return r.Action == "synchronize" && !m.lowestOnly && !r.has("evals-only") && !r.has("agentx-fast")
}

func (r request) reuseRequested() bool {
	return slices.ContainsFunc(r.Pull.Comments, func(body string) bool {
		return reuseComment.MatchString(body) || r.e2e && useComment.MatchString(body)
	})
}

// byIncumbent reports whether the pull request gets the manifest and the low priority.
func (r request) byIncumbent() bool {
	return r.e2e && r.Pull.Author == "Klaud-Cold" && strings.HasPrefix(r.Pull.Branch, "klaud/auto-")
}
