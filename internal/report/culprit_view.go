package report

import (
	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/engine/preflight"
	"github.com/nightbump/nightbump/internal/engine/triage"
	"github.com/nightbump/nightbump/internal/report/markdown"
)

// maxQuotedLines leaves the rest of an issue's text room in one markdown.Block.
const maxQuotedLines = 12

type diagnosisView struct {
	Class                       triage.Class
	Signature, Job, Runner, Log string
}

// newDiagnosisView returns nil for a run in which nothing failed.
func newDiagnosisView(d triage.Diagnosis) *diagnosisView {
	if d.Class == "" {
		return nil
	}
	v := &diagnosisView{Class: d.Class, Signature: markdown.Code(d.Signature), Runner: markdown.Code(d.Runner), Log: markdown.Block(d.Lines)}
	if job := markdown.Code(d.Job); job != "" {
		v.Job = markdown.Link(job, d.JobURL)
	}
	return v
}

type culpritView struct {
	Candidate, LastGood, FirstBad string
	GoodTag, BadTag               string
	Found                         bool
	Between, Probes               int
	Commits                       string // a link; empty when either end is unknown
	Stack                         []component
	Config, Point, Run            string
	Diagnosis                     *diagnosisView
	Loss                          *trendView
}

func newCulpritView(b bump.Bump) *culpritView {
	c := b.Culprit
	if c == nil {
		return nil
	}
	diagnosis := c.Diagnosis
	diagnosis.Lines = diagnosis.Lines[max(len(diagnosis.Lines)-maxQuotedLines, 0):]
	images := newImageView(preflight.Pair{Old: c.LastGoodImage, New: c.FirstBadImage}, "")
	v := &culpritView{
		Candidate: shortImage(c.Candidate), LastGood: markdown.Code(c.LastGood), FirstBad: markdown.Code(c.FirstBad),
		GoodTag: shortImage(c.LastGood), BadTag: shortImage(c.FirstBad), Found: c.Found, Between: c.Between, Probes: c.Probes,
		Commits: images.Commits, Stack: images.Changes(), Point: markdown.Code(c.Point), Run: runLink(c.RunURL),
		Diagnosis: newDiagnosisView(diagnosis),
	}
	// Of a joint change, it is not known which key failed.
	if subject, others := subjectOf(b); others == 0 {
		v.Config = markdown.Code(subject)
	}
	if c.Loss != nil {
		v.Loss = &trendView{c.Loss.Metric, change(c.Loss.Change)}
	}
	return v
}

// runLink links a run that is known by its address alone, or returns nothing.
func runLink(address string) string {
	const label = "run"
	if link := markdown.Link(label, address); link != label {
		return link
	}
	return ""
}
