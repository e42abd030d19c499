package web

import (
	"net/http"
	"slices"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/web/api"
)

type fleetView struct {
	Pins                    []pinRow
	Filter                  filter
	Behind, Median, Expired int
}

type pinRow struct {
	api.Pin
	Next string    // its candidate, if any
	Days int       // behind
	Bar  float64   // Days as a percentage of the most
	Bump *api.Bump // that is under way or queued for it
}

func fleetPage(r *http.Request, overview bump.Overview) (any, error) {
	pins, f := apply(filterOf(r.URL.Query()), api.NewPins(overview).Pins, func(p api.Pin) facets {
		return facets{p.Owners, {p.Hardware}, {p.Engine}}
	})
	bumpOf := map[string]*api.Bump{}
	for _, b := range slices.Backward(api.NewQueue(overview).Bumps) {
		for _, move := range b.Moves {
			if b.Section != bump.SectionEnded {
				bumpOf[move.Key] = &b
			}
		}
	}

	view := fleetView{Filter: f}
	var days []int
	for _, pin := range pins {
		row := pinRow{Pin: pin, Bump: bumpOf[pin.Key]}
		if pin.Candidate != nil {
			row.Next = *pin.Candidate
			view.Behind++
		}
		if pin.DaysBehind != nil {
			row.Days = max(*pin.DaysBehind, 0)
			days = append(days, row.Days)
		}
		if pin.Expired {
			view.Expired++
		}
		view.Pins = append(view.Pins, row)
	}
	slices.Sort(days)
	if len(days) > 0 {
		view.Median = days[len(days)/2]
		for i, row := range view.Pins {
			view.Pins[i].Bar = 100 * float64(row.Days) / float64(max(days[len(days)-1], 1))
		}
	}
	slices.SortStableFunc(view.Pins, func(a, b pinRow) int { return slices.Compare(b.urgency(), a.urgency()) })
	return view, nil
}

// Button is nil for a pin that has no candidate, or a bump under way.
func (p pinRow) Button() *button {
	switch {
	case p.Bump != nil && slices.Contains(p.Bump.Allows, string(bump.BumpNow)):
		b := newButton(string(bump.BumpNow), "bump", p.Bump.Name())
		b.ID = "bump-" + p.Key // a family has several rows
		return &b
	case p.Bump == nil && p.Next != "":
		return new(newButton(string(bump.BumpNow), "keys", p.Key))
	default:
		return nil
	}
}

// urgency is compared from the left.
func (p pinRow) urgency() []int {
	rank := 0
	switch {
	case p.Expired:
		rank = 3
	case p.Error != nil:
		rank = 2
	case p.Next != "":
		rank = 1
	}
	return []int{rank, p.Days}
}

func memoryPage(_ *http.Request, overview bump.Overview) (any, error) {
	memory := api.NewMemory(overview)
	// Good images go last: they are the commonest lesson, and hold no bump back.
	order := []bump.LessonKind{bump.BadImage, bump.ClusterFault, bump.GoodRepair, bump.GoodImage}
	slices.SortStableFunc(memory.Lessons, func(a, b api.Lesson) int {
		return slices.Index(order, bump.LessonKind(a.Kind)) - slices.Index(order, bump.LessonKind(b.Kind))
	})
	return memory, nil
}

func activityPage(_ *http.Request, overview bump.Overview) (any, error) {
	return api.NewCommands(overview), nil
}
