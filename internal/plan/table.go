package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/nightbump/nightbump/registry"
)

// Table shows the plan by family, the most urgent first, and ends with its Summary.
func (p Plan) Table() string {
	families := p.Families()
	slices.SortStableFunc(families, func(a, b []Pin) int { return slices.Compare(urgency(b), urgency(a)) })
	var out strings.Builder
	for _, family := range families {
		// Each family aligns by itself: one long tag would push every row off the screen.
		table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, printable(cmp.Or(family[0].Family, "(no family)")))
		var notes []string
		for _, pin := range family {
			fmt.Fprintln(table, "  "+strings.Join(pin.cells(), "\t"))
			notes = append(notes, pin.notes(len(family) > 1)...)
		}
		_ = table.Flush() // a Builder does not fail
		for _, note := range notes {
			fmt.Fprintln(&out, "    "+printable(note))
		}
		fmt.Fprintln(&out)
	}
	return out.String() + p.Summary() + "\n"
}

// urgency is compared from the left.
func urgency(family []Pin) []int {
	var expired, failed, stale, days int
	for _, pin := range family {
		if pin.Expired {
			expired = 1
		}
		if pin.Error != nil {
			failed = 1
		}
		if pin.Candidate != nil {
			stale = 1
		}
		if pin.DaysBehind != nil {
			days = max(days, *pin.DaysBehind)
		}
	}
	return []int{failed, expired, stale, days}
}

func (p Pin) cells() []string {
	status, image, behind := string(p.Status), p.Current, ""
	if p.Expired {
		status = "EXPIRED"
	}
	current, err := registry.ParseRef(p.Current)
	if err == nil {
		image = abbreviate(current)
	}
	if p.Candidate != nil {
		next, _ := registry.ParseRef(*p.Candidate)
		shown := abbreviate(next)
		if next.Repository() == current.Repository() {
			shown = shown[strings.Index(shown, ":"+next.Tag())+1:]
		}
		image += " -> " + shown
	}
	if p.DaysBehind != nil {
		behind = count(*p.DaysBehind, "day") + " behind: "
	}
	cells := []string{fmt.Sprintf("%-7s", status), p.Key, image, behind + p.Reason}
	for i, cell := range cells {
		cells[i] = printable(cell)
	}
	return cells
}

func abbreviate(ref registry.Ref) string {
	digest := ref.Digest()
	return ref.WithDigest(digest[:min(len(digest), len("sha256:")+8)]).String()
}

func (p Pin) notes(named bool) []string {
	var notes []string
	add := func(label, text string) {
		if named {
			label += " " + p.Key
		}
		notes = append(notes, "! "+label+": "+text)
	}
	if p.Error != nil {
		add("error", *p.Error)
	}
	if p.Expired && p.Candidate == nil {
		add("expired", "the registry has deleted the pin; replace it by hand")
	}
	if p.Blocked != nil {
		add("blocked", *p.Blocked)
	}
	for _, warning := range p.Warnings {
		add(string(warning.Kind), warning.Message)
	}
	return notes
}

// printable keeps text from a config from moving the cursor or the columns.
func printable(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return strconv.Quote(text)
	}
	return text
}

// Summary counts the pins in one line.
func (p Plan) Summary() string {
	statuses := map[Status]int{}
	expired := 0
	for _, pin := range p.Pins {
		statuses[pin.Status]++
		if pin.Expired {
			expired++
		}
	}
	parts := []string{fmt.Sprintf("%d to bump", statuses[Stale])}
	for _, kind := range []struct {
		status Status
		words  string
	}{{Blocked, "blocked"}, {Gone, "deleted with no successor"}, {Current, "up to date"}, {Custom, "custom"}, {Ignored, "ignored"}, {Failed, "failed"}} {
		if n := statuses[kind.status]; n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, kind.words))
		}
	}
	summary := count(len(p.Pins), "pin") + ": " + strings.Join(parts, ", ") + "."
	if expired > 0 {
		summary += fmt.Sprintf(" Urgent: the registry has deleted %s.", count(expired, "pin"))
	}
	return summary
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// Failures returns each distinct error once, with the keys that it stopped.
func (p Plan) Failures() []string {
	var causes []string
	keys := map[string][]string{}
	for _, pin := range p.Pins {
		if pin.Error == nil {
			continue
		}
		if keys[*pin.Error] == nil {
			causes = append(causes, *pin.Error)
		}
		keys[*pin.Error] = append(keys[*pin.Error], pin.Key)
	}
	for i, cause := range causes {
		who := keys[cause][0]
		if others := len(keys[cause]) - 1; others > 0 {
			who += " and " + count(others, "other")
		}
		causes[i] = printable(who + ": " + cause)
	}
	return causes
}
