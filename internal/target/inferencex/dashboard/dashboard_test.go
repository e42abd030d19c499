package dashboard_test

import (
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/nightbump/nightbump/internal/files/input"
	"github.com/nightbump/nightbump/internal/measure"
	"github.com/nightbump/nightbump/internal/results"
	rt "github.com/nightbump/nightbump/internal/results/resultstest"
	"github.com/nightbump/nightbump/internal/target/inferencex/dashboard"
)

var (
	august    = rt.Publication{Run: 800, Date: "2026-08-01"}
	september = rt.Publication{Run: 900, Date: "2026-09-24"}
)

// site is a dashboard of one model, whose rows are published in order of date.
type site struct {
	model   string
	rows    []rt.Row
	replies map[string]reply // by route, in place of the true ones
}

type reply struct {
	status int
	body   string
}

func newSite(rows ...[]rt.Row) *site {
	return &site{model: "DeepSeek-V4-Pro", rows: slices.Concat(rows...)}
}

func (s *site) where(keep func(rt.Row) bool) []rt.Row {
	return slices.DeleteFunc(append([]rt.Row{}, s.rows...), func(row rt.Row) bool { return !keep(row) })
}

func (s *site) answer(route string, r *http.Request) (any, int) {
	query := r.URL.Query()
	isPoint := func(row rt.Row) bool { return row["task"] == nil }
	if strings.HasPrefix(route, "benchmarks") && query.Get("model") != s.model {
		return rt.Row{"error": "Unknown model"}, http.StatusBadRequest
	}
	switch route {
	case "latest-images":
		seen, lines := map[string]bool{}, []rt.Row{}
		for _, row := range slices.Backward(s.where(isPoint)) {
			if line := fmt.Sprint(row["hardware"], row["spec_method"], row["disagg"], row["isl"], row["osl"]); !seen[line] {
				seen[line], lines = true, append(lines, row.With("metrics", nil))
			}
		}
		return lines, http.StatusOK
	case "benchmarks":
		return s.where(func(row rt.Row) bool { return isPoint(row) && row["date"] == query.Get("date") }), http.StatusOK
	case "benchmarks/history":
		rows := s.where(func(row rt.Row) bool {
			return isPoint(row) && (row["benchmark_type"] == query.Get("benchmarkType") ||
				fmt.Sprint(row["isl"], row["osl"]) == query.Get("isl")+" "+query.Get("osl"))
		})
		for i, row := range rows {
			rows[i] = row.With("metrics.mean_ttft", nil).With("metrics.mean_tpot", nil)
		}
		return rows, http.StatusOK
	case "evaluations":
		return s.where(func(row rt.Row) bool { return !isPoint(row) }), http.StatusOK
	case "benchmark-siblings":
		if len(s.where(func(row rt.Row) bool { return row["id"] == query.Get("id") })) > 0 {
			return rt.Row{"sku": rt.Row{"dataset_slug": rt.Dataset}}, http.StatusOK
		}
	}
	return rt.Row{"error": "Not found"}, http.StatusNotFound
}

func (s *site) serve(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		route := strings.TrimPrefix(r.URL.Path, "/api/v1/")
		answer, set := s.replies[route]
		if !set {
			value, status := s.answer(route, r)
			answer = reply{status, string(rt.JSON(t, value))}
		}
		w.WriteHeader(answer.status)
		fmt.Fprint(w, answer.body)
	}))
	t.Cleanup(server.Close)
	return server.URL + "/api/v1"
}

func (s *site) baseline(t *testing.T, family measure.Selection) results.Baseline {
	t.Helper()
	b, err := dashboard.New(s.serve(t), nil).Baseline(t.Context(), family)
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func assessNewImage(t *testing.T, b results.Baseline) results.Assessment {
	family := rt.Family(rt.NewImage)
	points, evals := rt.Measure(family, 1.1)
	return results.Assess(rt.Trial(family, rt.Evidence(t, points, evals), b))
}

func TestBaselineHoldsTheLatestRunOfThePinnedImage(t *testing.T) {
	family := rt.Family(rt.OldImage)
	var earlier []rt.Row
	for _, p := range family.Points {
		earlier = append(earlier, august.Result(p, rt.Typical(p).Times(math.Exp(0.01))))
	}
	current := september.Publish(family)
	s := newSite(earlier, []rt.Row{august.Score(family.Evals[0], 0.5)}, current,
		[]rt.Row{current[0].With("conc", 2), current[0].With("hardware", "b200")})
	b := s.baseline(t, family)

	if len(b.Points) != 12 || len(b.Evals) != 2 || b.Evals[0].Grade.Value != 0.97 || len(b.Dropped) != 1 || b.Dropped[0].Conc != 2 {
		t.Fatalf("got %+v", b)
	}
	for _, p := range b.Points {
		if p.Date != september.Date || p.Dataset != rt.Dataset || p.Values[results.MeanTTFT] != rt.Typical(p.Point).TTFT {
			t.Errorf("got %+v", p)
		}
	}
	if len(b.Sources) != 4 || !strings.HasSuffix(b.Sources[0].URL, "/api/v1/benchmarks?date=2026-09-24&exact=true&model=DeepSeek-V4-Pro") {
		t.Errorf("sources %+v", b.Sources)
	}
	// The history has no means, and yet gives their noise.
	a := assessNewImage(t, b)
	for _, trend := range a.Trends {
		if n := trend.Noise; n.Source != results.FromHistory || n.Freedom != 12 || math.Abs(n.Sigma-1.4826*0.01/math.Sqrt2) > 1e-9 {
			t.Errorf("%s: noise %+v", trend.Metric, n)
		}
	}
	if len(a.Trends) != 3 || a.Verdict != results.Improved {
		t.Errorf("verdict %s from %+v", a.Verdict, a.Trends)
	}
}

func TestBaselineLooksBackWhenAnotherImageIsDrawn(t *testing.T) {
	family := rt.Family(rt.OldImage)
	b := newSite(august.Publish(family), september.Publish(rt.Family("vllm/vllm-openai-rocm:v0.1.0"))).baseline(t, family)
	if len(b.Points) != 12 || b.Points[0].Date != august.Date || b.Points[0].Values[results.MeanTPOT] == 0 || len(b.Evals) != 2 || len(b.Dropped) > 0 {
		t.Errorf("got %+v", b)
	}
}

func TestNothingPublishedIsNoError(t *testing.T) {
	for name, s := range map[string]*site{
		"other hardware": newSite([]rt.Row{september.Publish(rt.Family(rt.OldImage))[0].With("hardware", "other")}),
		"another image":  newSite(september.Publish(rt.Family("vllm/vllm-openai-rocm:v0.1.0"))),
	} {
		b := s.baseline(t, rt.Family(rt.OldImage))
		if a := assessNewImage(t, b); len(b.Points)+len(b.Evals) > 0 || a.Verdict != results.Unknown || !a.GatePassed || !a.Complete {
			t.Errorf("%s: verdict %s, GatePassed = %t, from %+v", name, a.Verdict, a.GatePassed, b)
		}
	}
}

func TestOptionalRoutesMayBeAbsent(t *testing.T) {
	family := rt.Family(rt.OldImage)
	s := newSite(august.Publish(family), september.Publish(family))
	s.replies = map[string]reply{"benchmarks/history": {status: http.StatusNotFound}}
	if a := assessNewImage(t, s.baseline(t, family)); a.Trends[0].Noise.Source != results.FromFloor {
		t.Errorf("without history: %+v", a.Trends[0])
	}
	s = newSite(september.Publish(family))
	s.replies = map[string]reply{"benchmark-siblings": {status: http.StatusNotFound}}
	if a := assessNewImage(t, s.baseline(t, family)); a.Points[0].NoDelta.Reason != results.UnknownDataset {
		t.Errorf("without datasets: %+v", a.Points[0])
	}
}

func TestADashboardThatIsDownIsNotAnEmptyOne(t *testing.T) {
	family := rt.Family(rt.OldImage)
	outages := []reply{{503, "[]"}, {429, ""}, {200, "<html>"}, {200, ""}, {200, `[{"conc": 1`}}
	noLists := []reply{{200, `{"error": "x"}`}, {200, "null"}, {200, `[{"error": "x"}]`}}
	for route, replies := range map[string][]reply{
		"latest-images":      slices.Concat(outages, noLists, []reply{{404, ""}}),
		"benchmarks":         slices.Concat(outages, noLists, []reply{{404, ""}, {200, "[]"}}),
		"evaluations":        slices.Concat(outages, noLists, []reply{{404, ""}}),
		"benchmarks/history": slices.Concat(outages, noLists),
		"benchmark-siblings": outages,
	} {
		for _, answer := range replies {
			s := newSite(september.Publish(family))
			s.replies = map[string]reply{route: answer}
			_, err := dashboard.New(s.serve(t), nil).Baseline(t.Context(), family)
			if _, permanent := errors.AsType[*input.Error](err); err == nil || permanent || !strings.Contains(err.Error(), route) {
				t.Errorf("%s answers %v: got %v, want an error to retry that names the route", route, answer, err)
			}
		}
	}
}

func TestAnUnknownModelNamesItsSetting(t *testing.T) {
	family := rt.Family(rt.OldImage)
	s := newSite(september.Publish(family))
	s.model = "Renamed & Co"
	url := strings.Replace(s.serve(t), "//", "//user:secret@", 1)
	_, err := dashboard.New(url, nil).Baseline(t.Context(), family)
	if _, bad := errors.AsType[*input.Error](err); !bad || !strings.Contains(err.Error(), "dashboard.models.dsv4") {
		t.Errorf("got %v", err)
	}
	b, err := dashboard.New(url+"/", map[string]string{"dsv4": s.model}).Baseline(t.Context(), family)
	if err != nil || len(b.Points) != 12 || strings.Contains(fmt.Sprint(b.Sources), "secret") {
		t.Errorf("got %v, with %d points from %v", err, len(b.Points), b.Sources)
	}
}

func TestEveryRealFamilyFindsItsBaseline(t *testing.T) {
	for _, family := range rt.RealFamilies(t) {
		s := newSite(september.Publish(family.Sweep))
		models := map[string]string{family.Sweep.Points[0].ModelPrefix: s.model}
		b, err := dashboard.New(s.serve(t), models).Baseline(t.Context(), family.Sweep)
		if err != nil || len(b.Points) != len(family.Sweep.Points) || len(b.Dropped) > 0 {
			t.Errorf("%s: %v; %d of %d points, %d dropped", family.Name, err, len(b.Points), len(family.Sweep.Points), len(b.Dropped))
		}
	}
}
