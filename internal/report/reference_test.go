package report_test

import (
	"math"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/results"
	rt "github.com/nightbump/nightbump/internal/results/resultstest"
	"github.com/nightbump/nightbump/internal/testkit/sharedtest"
)

// publishedRows returns the cells of the lines of an example that match.
func publishedRows(t *testing.T, example, pattern string) [][]string {
	var rows [][]string
	for line := range strings.Lines(string(must(os.ReadFile(sharedtest.Path(t, "examples/"+example)))(t))) {
		if regexp.MustCompile(pattern).MatchString(line) {
			rows = append(rows, strings.Split(strings.TrimSpace(line), "\t"))
		}
	}
	return rows
}

var figure = regexp.MustCompile(`[-+]?[\d,.]+`)

// figures returns a cell's value and, if it has one, its delta.
func figures(cell string) (value, delta float64) {
	numbers := append(figure.FindAllString(strings.ReplaceAll(cell, ",", ""), -1), "NaN")
	value, _ = strconv.ParseFloat(numbers[0], 64)
	delta, _ = strconv.ParseFloat(numbers[1], 64)
	return value, delta
}

func speedOf(cells []string) rt.Speed {
	output, _ := figures(cells[len(cells)-3])
	ttft, _ := figures(cells[len(cells)-2])
	tpot, _ := figures(cells[len(cells)-1])
	return rt.Speed{Total: 100 * output, Output: output, TTFT: ttft / 1000, TPOT: tpot / 1000}
}

// cellsOf returns a row of our own table, without its marks.
func cellsOf(t *testing.T, text, label string) []string {
	t.Helper()
	_, rest, found := strings.Cut(text, "\n| "+label+" | ")
	if !found {
		t.Fatalf("no row %q in:\n%s", label, text)
	}
	row, _, _ := strings.Cut(rest, " |\n")
	return strings.Split(strings.NewReplacer(" 🟢", "", " 🔻", "").Replace(row), " | ")
}

func TestTheReferencePullRequestIsReproduced(t *testing.T) {
	rows := publishedRows(t, "reference-pr.txt", `^AgentX c\d+ `)
	smoke := publishedRows(t, "reference-pr.txt", `^\d+\t.*N/A`)
	scores := publishedRows(t, "reference-pr.txt", `^gsm8k/em_strict · c192\t`)
	if len(rows) != 24 || len(smoke) != 2 || len(scores) != 2 {
		t.Fatalf("found %d, %d and %d rows", len(rows), len(smoke), len(scores))
	}
	// Its first c64 row is the one with DP attention, and ours is the second.
	rows[8], rows[9], rows[20], rows[21] = rows[9], rows[8], rows[21], rows[20]
	before, after := rows[:12], rows[12:]
	oldScore, _ := figures(scores[0][1])
	newScore, _ := figures(scores[1][1])

	r, b, old := newRenderer(t), exampleBump(t), rt.Family(rt.OldImage)
	published := []rt.Row{september.Score(old.Evals[1], oldScore/100)}
	var points []rt.Row
	for i, p := range old.Points {
		published = append(published, september.Result(p, speedOf(before[i])))
		points = append(points, rt.Result(b.Sweep.Points[i], speedOf(after[i])))
	}
	b.Baseline = rt.Baseline(t, old, published)
	evals := []rt.Row{rt.Score(b.Sweep.Evals[0], newScore/100), rt.Score(b.Sweep.Evals[1], newScore/100)}
	a := assess(t, b, bump.Sweep, points, evals)
	text := must(r.Report(b, bump.RunReport{Stage: bump.Sweep, Assessment: a, Passed: true, Next: bump.NextReview}))(t)[0]

	exact := 0
	for i, p := range b.Sweep.Points {
		label := "c" + strconv.Itoa(p.Conc) + " TP8"
		if p.Prefill.DPAttention {
			label += " DPA"
		}
		for j, got := range cellsOf(t, text, label) {
			want := after[i][j+1]
			if got == want {
				exact++
				continue
			}
			// The published inputs have two decimals, which can move a delta's last digit.
			was, _ := figures(before[i][j+2])
			is, wantDelta := figures(want)
			ours, gotDelta := figures(got)
			t.Logf("%s: %s, published as %s", label, got, want)
			if ours != is || math.Abs(gotDelta-wantDelta) > 0.11 || math.Abs((is/was-1)*100-wantDelta) > 0.05+100*is/was*(0.005/is+0.005/was) {
				t.Errorf("%s: got %s, want %s", label, got, want)
			}
		}
	}
	if got := cellsOf(t, text, "gsm8k/em_strict · c192 TP8 DPA"); !slices.Equal(got, scores[1][1:]) {
		t.Errorf("the eval reads %q, want %q", got, scores[1][1:])
	}
	headline, _, _ := strings.Cut(text, "\n")
	t.Logf("%d of 36 deltas to the last digit; %s", exact, headline)
	if a.Verdict != results.Improved || !a.GatePassed || !a.Complete {
		t.Errorf("got %s", headline)
	}

	points = nil
	for i, p := range b.Smoke.Expected.Points {
		points = append(points, rt.Result(p, speedOf(smoke[i])).With("recipe_fingerprint", ""))
	}
	text = must(r.Report(b, bump.RunReport{Stage: bump.Smoke, Assessment: assess(t, b, bump.Smoke, points, evals)}))(t)[0]
	for label, want := range map[string][]string{
		"c1 TP8":      {"15.87 (+6.2%)", "947.2 (-17.3%)", "4.03 (-8%)"},
		"c64 TP8 DPA": {"170.64 (+1.7%)", "2,418.66 (-1.7%)", "38.43 (-0.5%)"},
	} {
		if got := cellsOf(t, text, label); !slices.Equal(got, want) {
			t.Errorf("the smoke run's %s reads %q, want %q", label, got, want)
		}
	}
}

func TestTheATOMDifferencesAreReproduced(t *testing.T) {
	rows := publishedRows(t, "atom-release-to-nightly.txt", `^\d+\t\d+\t\d+\t`)
	if len(rows) != 10 {
		t.Fatalf("found %d rows", len(rows))
	}
	side := func(column int) results.Rows {
		var side []rt.Row
		for _, cells := range rows {
			side = append(side, rt.Row{"isl": cells[0], "osl": cells[1], "conc": cells[2], "tp": 1, "tput_per_gpu": cells[column]})
		}
		return rt.Parse(t, side)
	}
	a := results.Compare(side(3), side(4), results.DefaultPolicy())
	text := must(newRenderer(t).Comparison(a))(t)
	for _, cells := range rows {
		label := map[string]string{"1024": "1k/1k", "8192": "8k/1k"}[cells[0]] + " c" + cells[2]
		if got := cellsOf(t, text, label); len(got) != 1 || !strings.HasSuffix(got[0], "("+strings.Replace(cells[5], ".0%", "%", 1)+")") {
			t.Errorf("%s reads %q, want %s", label, got, cells[5])
		}
	}
	if a.Verdict != results.Improved || !a.Sound() {
		t.Errorf("got:\n%s", text)
	}
}
