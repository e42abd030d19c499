package web

import (
	"net/url"
	"slices"
	"strings"

	"github.com/nightbump/nightbump/internal/lists"
)

var facetNames = [...]string{"owner", "hardware", "engine"}

// facets are the owners, hardware and engines of a bump or a pin.
type facets [len(facetNames)][]string

// filter holds a select box for each facet.
type filter [len(facetNames)]struct {
	Name, Chosen string
	Options      []string
}

func filterOf(query url.Values) (f filter) {
	for i, name := range facetNames {
		f[i].Name, f[i].Chosen = name, query.Get(name)
	}
	return f
}

func (f filter) encode() string {
	query := url.Values{}
	for _, facet := range f {
		if facet.Chosen != "" {
			query.Set(facet.Name, facet.Chosen)
		}
	}
	return query.Encode()
}

// Active reports whether anything may be hidden.
func (f filter) Active() bool { return f.encode() != "" }

// apply returns the rows that match, and the filter with the options that all of them offer.
func apply[Row any](f filter, rows []Row, facetsOf func(Row) facets) (kept []Row, _ filter) {
	isChosen := func(i int) func(string) bool {
		return func(value string) bool {
			return strings.EqualFold(strings.TrimPrefix(value, "@"), strings.TrimPrefix(f[i].Chosen, "@"))
		}
	}
	for _, row := range rows {
		matches := true
		for i, values := range facetsOf(row) {
			f[i].Options = append(f[i].Options, values...)
			matches = matches && (f[i].Chosen == "" || slices.ContainsFunc(values, isChosen(i)))
		}
		if matches {
			kept = append(kept, row)
		}
	}
	for i := range f {
		if at := slices.IndexFunc(f[i].Options, isChosen(i)); at >= 0 && f[i].Chosen != "" {
			f[i].Chosen = f[i].Options[at]
		}
		// A choice that nothing offers any more must still show as chosen.
		options := slices.DeleteFunc(append(f[i].Options, f[i].Chosen), func(option string) bool { return option == "" })
		f[i].Options = lists.SortedSet(options)
	}
	return kept, f
}
