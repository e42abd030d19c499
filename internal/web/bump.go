package web

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/nightbump/nightbump/internal/api"
	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/preflight"
)

// A busy worker or GitHub must not hold up the rest of the page.
const partPatience = 5 * time.Second

type bumpView struct {
	api.Detail
	Trouble  string // why there is no more than the summary
	Unmoved  []string
	Findings []preflight.Finding // those that are not valid
	Valid    int
	Diff     diff
	Plots    *plots
}

func (s *site) bumpPage(r *http.Request, overview bump.Overview) (any, error) {
	entry, err := api.Find(overview, r.PathValue("name"))
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(r.Context(), partPatience)
	defer cancel()
	var view bumpView
	if view.Detail, err = api.ReadDetail(ctx, s.Backend, entry); err != nil {
		view.Trouble = err.Error()
	}
	for _, key := range view.Keys {
		if !slices.ContainsFunc(view.Moves, func(m api.Move) bool { return m.Key == key }) {
			view.Unmoved = append(view.Unmoved, key)
		}
	}
	if report := view.Edit.Preflight; report != nil {
		view.Findings = slices.DeleteFunc(slices.Clone(report.Findings), func(f preflight.Finding) bool { return f.Status == preflight.Valid })
		view.Valid = len(report.Findings) - len(view.Findings)
	}
	if view.Results != nil {
		view.Plots = newPlots(*view.Results)
	}
	if entry.PR != 0 {
		view.Diff = s.diffOf(r.Context(), entry.Summary)
	}
	return view, nil
}
