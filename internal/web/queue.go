package web

import (
	"net/http"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/lists"
	"github.com/nightbump/nightbump/internal/web/api"
)

type queueView struct {
	Sections        []section
	Shown           int
	Ready, Decision int
	Filter          filter
	// The parts of the day's budget, in percent.
	Spent, Reserved float64
}

type section struct {
	Name  bump.Section
	Bumps []api.Bump
}

func queuePage(r *http.Request, overview bump.Overview) (any, error) {
	queue := api.NewQueue(overview)
	bumps, f := apply(filterOf(r.URL.Query()), queue.Bumps, func(b api.Bump) facets { return facets{b.Owners, b.Hardware, b.Engines} })
	in := lists.IndexBy(bumps, func(b api.Bump) bump.Section { return b.Section })
	view := queueView{Shown: len(bumps), Ready: len(in[bump.SectionReady]), Decision: len(in[bump.SectionDecision]), Filter: f}
	for _, name := range bump.Sections() {
		view.Sections = append(view.Sections, section{name, in[name]})
	}
	if whole := max(queue.Budget.PerDay, queue.Budget.Spent+queue.Budget.Reserved); whole > 0 {
		view.Spent, view.Reserved = 100*queue.Budget.Spent/whole, 100*queue.Budget.Reserved/whole
	}
	return view, nil
}
