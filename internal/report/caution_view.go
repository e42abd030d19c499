package report

import (
	"slices"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/lists"
	"github.com/nightbump/nightbump/internal/pin"
	"github.com/nightbump/nightbump/internal/report/markdown"
)

type cautionView struct {
	Kind        pin.CautionKind
	Place, Name string
	Keys        list
	Count       int
}

func newCautionViews(cautions []pin.Caution) []cautionView {
	listed, _ := cut(cautions, maxListed)
	return lists.Map(listed, func(c pin.Caution) cautionView {
		return cautionView{c.Kind, place(c.File, c.Line), markdown.Code(c.Name), newList(lists.Map(c.Keys, markdown.Code)), c.Count}
	})
}

// DynamoPins returns the cautions that may explain why a new image does not start.
func (v bumpView) DynamoPins() []cautionView {
	return slices.DeleteFunc(slices.Clone(v.Cautions), func(c cautionView) bool { return c.Kind != pin.DynamoPin })
}

// disclosureOf names the phrase that says whether a language model took part,
// or is empty where the repository does not ask.
func disclosureOf(b bump.Bump) string {
	switch {
	case !b.Conventions.DiscloseModels:
		return ""
	case slices.ContainsFunc(b.Repairs, func(r bump.Repair) bool { return r.Source == bump.FromCommand }):
		return "command"
	case b.UntracedEdits:
		return "untraced"
	default:
		return "none"
	}
}
