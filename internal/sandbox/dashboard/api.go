package dashboard

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/nightbump/nightbump/internal/lists"
	"github.com/nightbump/nightbump/internal/sandbox/bench"
)

// Prefix is the path under which the API is served.
const Prefix = "/api/v1"

// models maps a display name to the model prefixes that it stands for.
var models = map[string][]string{
	"DeepSeek-V4-Pro": {"dsv4"}, "DeepSeek-V4.1-Flash": {"dsv41flash"}, "DeepSeek-R1-0528": {"dsr1"},
	"Qwen-3.5-397B-A17B": {"qwen3.5"}, "Kimi-K3": {"kimik3"}, "MiniMax-M3": {"minimaxm3"},
	"Kimi-K2.5": {"kimik2.5", "kimik2.6"}, "MiniMax-M2.5": {"minimaxm2.5"}, "gpt-oss-120b": {"gptoss"},
	"GLM-5": {"glm5", "glm5.1"}, "GLM-5.2": {"glm5.2", "glm5.3"},
}

var errNotFound = errors.New("not found")

// Handler serves the API.
func (h *History) Handler() http.Handler {
	mux := http.NewServeMux()
	// The history never changes, and simulating a model's whole curve is slow.
	replies, _ := lru.New[string, func() (int, []byte)](256) // fails only on a size below 1
	for path, answer := range map[string]func(url.Values) (any, error){
		Prefix + "/latest-images":      h.latestImages,
		Prefix + "/benchmarks":         h.benchmarks,
		Prefix + "/benchmarks/history": h.benchmarkHistory,
		Prefix + "/benchmark-siblings": h.siblings,
		Prefix + "/evaluations":        h.evaluations,
		Prefix + "/workflow-info":      h.workflowInfo,
		"/api/openapi.json":            schema,
	} {
		mux.HandleFunc("GET "+path, func(w http.ResponseWriter, r *http.Request) {
			reply := sync.OnceValues(func() (int, []byte) { return encode(answer(r.URL.Query())) })
			if earlier, found, _ := replies.PeekOrAdd(r.URL.RequestURI(), reply); found {
				reply = earlier
			}
			status, body := reply()
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(status)
			_, _ = w.Write(body) // the client may have gone
		})
	}
	return mux
}

func encode(body any, err error) (status int, data []byte) {
	switch {
	case err == nil:
		status = http.StatusOK
	case errors.Is(err, errNotFound):
		status, body = http.StatusNotFound, bench.Record{"error": err.Error()}
	default:
		status, body = http.StatusBadRequest, bench.Record{"error": err.Error()}
	}
	if data, err = json.Marshal(body); err != nil {
		return http.StatusInternalServerError, nil
	}
	return status, data
}

// schema is only the part of the API's description that lists the models.
func schema(url.Values) (any, error) {
	model := bench.Record{"name": "model", "in": "query", "required": true, "schema": bench.Record{"type": "string", "enum": slices.Sorted(maps.Keys(models))}}
	return bench.Record{
		"openapi": "3.1.0", "info": bench.Record{"title": "Sandbox dashboard", "version": "1"},
		"paths": bench.Record{Prefix + "/benchmarks": bench.Record{"get": bench.Record{"parameters": []bench.Record{model}}}},
	}, nil
}

func (h *History) latestImages(url.Values) (any, error) {
	rows := []bench.Record{}
	for _, p := range h.points {
		row, published := workload(p.row).With(bench.Record{"date": h.dates[repeats-1]}), p.row.Published()
		for _, field := range []string{"model", "hardware", "framework", "precision", "spec_method", "disagg"} {
			row[field] = published[field]
		}
		rows = append(rows, row)
	}
	return lists.DistinctBy(rows, func(row bench.Record) string { return fmt.Sprint(row) }), nil
}

func (h *History) selectBenchmarks(query url.Values, keep func(row *bench.Row, repeat int) bool) (any, error) {
	prefixes, known := models[query.Get("model")]
	if !known {
		return nil, errors.New("Unknown model") //nolint:staticcheck // the dashboard's wording
	}
	rows := []bench.Record{}
	for repeat := range repeats {
		for i, p := range h.points {
			if slices.Contains(prefixes, p.row.Prefix) && keep(p.row, repeat) {
				rows = append(rows, h.benchmark(i, repeat))
			}
		}
	}
	return rows, nil
}

// benchmarks returns the latest results up to a date, or with exact those of that date.
func (h *History) benchmarks(query url.Values) (any, error) {
	wanted := repeats - 1
	if date := query.Get("date"); date != "" {
		at, found := slices.BinarySearch(h.dates[:], date)
		switch {
		case found:
			wanted = at
		case query.Get("exact") == "true":
			wanted = -1
		default:
			wanted = at - 1
		}
	}
	return h.selectBenchmarks(query, func(_ *bench.Row, repeat int) bool { return repeat == wanted })
}

func (h *History) benchmarkHistory(query url.Values) (any, error) {
	if query.Get("benchmarkType") == "agentic_traces" {
		return h.selectBenchmarks(query, func(row *bench.Row, _ int) bool { return row.Agentic() })
	}
	isl, _ := strconv.Atoi(query.Get("isl"))
	osl, _ := strconv.Atoi(query.Get("osl"))
	if isl == 0 || osl == 0 {
		return nil, errors.New("model, isl, and osl are required")
	}
	return h.selectBenchmarks(query, func(row *bench.Row, _ int) bool { return row.ISL == isl && row.OSL == osl })
}

func (h *History) siblings(query url.Values) (any, error) {
	id, err := strconv.Atoi(query.Get("id"))
	if err != nil || id < 1 {
		return nil, errors.New("id is required")
	}
	index, repeat := (id-1)/repeats, (id-1)%repeats
	if index >= len(h.points) {
		return nil, errNotFound
	}
	p := h.points[index]
	sku := bench.Record{"github_run_id": runID(p.curve, repeat), "date": h.dates[repeat], "dataset_slug": nil}
	if p.row.Agentic() {
		sku["dataset_slug"] = bench.Dataset
	}
	return bench.Record{"sku": sku}, nil
}

func (h *History) evaluations(url.Values) (any, error) {
	rows := []bench.Record{}
	for repeat := range repeats {
		for i := range h.evals {
			rows = append(rows, h.evaluation(i, repeat))
		}
	}
	return rows, nil
}

func (h *History) workflowInfo(query url.Values) (any, error) {
	runs, configs := []bench.Record{}, []bench.Record{}
	if repeat := slices.Index(h.dates[:], query.Get("date")); repeat >= 0 {
		for curve, row := range h.curves {
			id := strconv.FormatInt(runID(curve, repeat), 10)
			runs = append(runs, bench.Record{"github_run_id": id, "run_attempt": 1, "conclusion": "success", "html_url": h.runURL(curve, repeat)})
			configs = append(configs, row.Published().With(bench.Record{"github_run_id": id, "head_sha": h.commit}))
		}
	}
	return bench.Record{"runs": runs, "runConfigs": configs, "configs": configs, "changelogs": []bench.Record{}}, nil
}
