package dashboard

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/nightbump/nightbump/internal/files/input"
	"github.com/nightbump/nightbump/internal/lists"
	"github.com/nightbump/nightbump/internal/measure"
	"github.com/nightbump/nightbump/internal/results"
	"github.com/nightbump/nightbump/registry"
)

// maxSnapshots bounds the requests for one family. Real ones need up to four.
const maxSnapshots = 12

// Baseline returns what is published for a bump. published is its sweep on the
// old images. A dashboard that is down gives an error, and never an empty baseline.
func (c *Client) Baseline(ctx context.Context, published measure.Selection) (all results.Baseline, _ error) {
	// A bump that people have asked for can span models and hardware.
	for rest := published; len(rest.Points) > 0; {
		var part measure.Selection
		part, rest = split(rest)
		baseline, err := c.baselineOf(ctx, part)
		if err != nil {
			return results.Baseline{}, err
		}
		all = all.Join(baseline)
	}
	return all, nil
}

// split parts what is of the first point's model and hardware from the rest.
func split(s measure.Selection) (first, rest measure.Selection) {
	side := func(id measure.Identity) *measure.Selection {
		if id.ModelPrefix == s.Points[0].ModelPrefix && id.Hardware == s.Points[0].Hardware {
			return &first
		}
		return &rest
	}
	for _, p := range s.Points {
		side(p.Identity).Points = append(side(p.Identity).Points, p)
	}
	for _, e := range s.Evals {
		side(e.Identity).Evals = append(side(e.Identity).Evals, e)
	}
	return first, rest
}

func (c *Client) baselineOf(ctx context.Context, published measure.Selection) (results.Baseline, error) {
	prefix := published.Points[0].ModelPrefix
	s := search{client: c, family: published, model: cmp.Or(c.models[prefix], prefix)}
	s.curves = lists.Distinct(lists.Map(published.Points, func(p measure.Point) results.Curve {
		return results.CurveOf(p.Identity)
	}))
	baseline, err := s.run(ctx)
	if hasStatus(err, http.StatusBadRequest) {
		return results.Baseline{}, input.Errorf("%v for the model %q; set dashboard.models.%s to its name on the dashboard", err, s.model, prefix)
	}
	return baseline, err
}

// search gathers one family's baseline.
type search struct {
	client  *Client
	family  measure.Selection
	model   string
	curves  []results.Curve
	found   results.Published
	sources []results.Source
}

func (s *search) run(ctx context.Context) (results.Baseline, error) {
	lines, err := s.latest(ctx)
	if err != nil || len(lines) == 0 {
		return results.Baseline{}, err
	}
	historySources, err := s.readHistory(ctx)
	if err != nil {
		return results.Baseline{}, err
	}
	for _, date := range s.dates(lines) {
		if err := s.readSnapshot(ctx, date, lines); err != nil {
			return results.Baseline{}, err
		}
	}
	if err := s.readScores(ctx); err != nil {
		return results.Baseline{}, err
	}
	baseline := results.NewBaseline(s.family, s.found)
	if err := s.readDatasets(ctx, baseline.Points); err != nil {
		return results.Baseline{}, err
	}
	baseline.Sources = slices.Concat(s.sources, historySources)
	return baseline, nil
}

func (s *search) onCurve(curve results.Curve) bool { return slices.Contains(s.curves, curve) }

func (s *search) pinned(row results.Sample) bool {
	return slices.ContainsFunc(s.family.Points, func(p measure.Point) bool { return registry.SameImage(p.Image, row.Image) })
}

// line is a row of latest-images: when a curve was last drawn.
type line struct {
	Model, Hardware, Framework, Precision, Date string

	SpecMethod    string `json:"spec_method"`
	BenchmarkType string `json:"benchmark_type"`
	ISL, OSL      json.Number
}

func (l line) curve() results.Curve {
	isl, _ := strconv.Atoi(l.ISL.String()) // null for AgentX
	osl, _ := strconv.Atoi(l.OSL.String())
	return results.CurveOf(measure.Identity{
		ModelPrefix: l.Model, Hardware: l.Hardware, Framework: l.Framework, Precision: l.Precision,
		SpecDecoding: l.SpecMethod, Agentic: l.BenchmarkType == "agentic_traces", ISL: isl, OSL: osl,
	})
}

// latest returns the family's lines.
func (s *search) latest(ctx context.Context) ([]line, error) {
	all, err := s.client.latestImages(ctx)
	if err != nil {
		return nil, err
	}
	var lines []line
	for _, l := range all {
		day, err := time.Parse(time.DateOnly, fmt.Sprintf("%.10s", l.Date))
		if err != nil || l.Model == "" {
			return nil, fmt.Errorf("dashboard: latest-images has a row with the model %.40q and the date %.40q", l.Model, l.Date)
		}
		if l.Date = day.Format(time.DateOnly); s.onCurve(l.curve()) {
			lines = append(lines, l)
		}
	}
	return lines, nil
}

// readHistory reads every snapshot of the family's curves. Where the route is
// absent there are none, and the verdict falls back to its floor.
func (s *search) readHistory(ctx context.Context) ([]results.Source, error) {
	var sources []results.Source
	for _, curve := range s.curves {
		r := request{"benchmarks/history", url.Values{"model": {s.model}, "benchmarkType": {"agentic_traces"}}}
		if !curve.Agentic {
			r.query = url.Values{"model": {s.model}, "isl": {strconv.Itoa(curve.ISL)}, "osl": {strconv.Itoa(curve.OSL)}}
		}
		source := s.client.source("history", r)
		if slices.Contains(sources, source) {
			continue
		}
		rows, err := s.client.rows(ctx, r, s.onCurve)
		if hasStatus(err, http.StatusNotFound) {
			break
		}
		if err != nil {
			return nil, err
		}
		s.found.History = append(s.found.History, rows.Samples...)
		sources = append(sources, source)
	}
	return sources, nil
}

// dates returns the days of the current curves, then those on which a point
// was last measured on a pinned image, should another image be drawn today.
func (s *search) dates(lines []line) []string {
	dates := lists.Map(lines, func(l line) string { return l.Date })
	onPins := lists.Filter(s.found.History, s.pinned)
	for _, p := range results.NewBaseline(s.family, results.Published{Earlier: onPins}).Points {
		if _, err := time.Parse(time.DateOnly, p.Date); err == nil {
			dates = append(dates, p.Date)
		}
	}
	dates = lists.Distinct(dates)
	return dates[:min(len(dates), maxSnapshots)]
}

func (s *search) readSnapshot(ctx context.Context, date string, lines []line) error {
	r := request{"benchmarks", url.Values{"model": {s.model}, "date": {date}, "exact": {"true"}}}
	rows, err := s.client.rows(ctx, r, s.onCurve)
	if err != nil {
		return err
	}
	promised := slices.ContainsFunc(lines, func(l line) bool { return l.Date == date })
	if promised && len(rows.Samples) == 0 {
		return fmt.Errorf("dashboard: latest-images names results of %s that benchmarks does not list; its caches may lag", date)
	}
	for _, row := range rows.Samples {
		curve := results.CurveOf(row.Identity)
		if slices.ContainsFunc(lines, func(l line) bool { return l.Date == date && l.curve() == curve }) {
			s.found.Current = append(s.found.Current, row)
		} else {
			s.found.Earlier = append(s.found.Earlier, row)
		}
	}
	s.sources = append(s.sources, s.client.source("benchmarks", r))
	return nil
}

func (s *search) readScores(ctx context.Context) error {
	if len(s.family.Evals) == 0 {
		return nil
	}
	r, family := request{route: "evaluations"}, s.curves[0]
	scores, err := s.client.scores(ctx, r)
	for _, score := range scores {
		if c := results.CurveOf(score.Identity); c.Model == family.Model && c.Hardware == family.Hardware {
			s.found.Scores = append(s.found.Scores, score)
		}
	}
	s.sources = append(s.sources, s.client.source("evaluations", r))
	return err
}

// readDatasets fills in the AgentX dataset of each point, which the dashboard
// records once for a run. One that it does not know stays unknown.
func (s *search) readDatasets(ctx context.Context, points []results.BaselinePoint) error {
	datasets := map[string]string{}
	for i, p := range points {
		if !p.Agentic || p.RowID == "" || p.Dataset != "" {
			continue
		}
		run := cmp.Or(p.Run, "row "+p.RowID)
		if _, asked := datasets[run]; !asked {
			var reply struct {
				SKU struct {
					Dataset string `json:"dataset_slug"`
				}
			}
			r := request{"benchmark-siblings", url.Values{"id": {p.RowID}}}
			body, err := s.client.get(ctx, r)
			if err == nil {
				if err = json.Unmarshal(body, &reply); err != nil {
					return fmt.Errorf("dashboard: %s: %w", r.route, err)
				}
				s.sources = append(s.sources, s.client.source("dataset", r))
			} else if !hasStatus(err, http.StatusNotFound) {
				return err
			}
			datasets[run] = fmt.Sprintf("%.200s", reply.SKU.Dataset)
		}
		points[i].Dataset = datasets[run]
	}
	return nil
}
