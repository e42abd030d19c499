package dashboard_test

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/nightbump/nightbump/internal/sandbox/bench"
	"github.com/nightbump/nightbump/internal/sandbox/dashboard"
	st "github.com/nightbump/nightbump/internal/sandbox/sandboxtest"
)

func TestAPI(t *testing.T) {
	const (
		worker = `"tp":8,"pp":1,"pcp-size":1,"ep":1`
		key    = `{"image":"a:1","model-prefix":"dsv4","runner":"cluster:mi355x-amds","spec-decoding":"none",`
	)
	var rows []bench.Row
	for _, text := range []string{
		key + `"framework":"vllm","scenario-type":"agentic-coding","kv-offloading":"dram","conc":4,` + worker + `}`,
		key + `"framework":"vllm","scenario-type":"agentic-coding","eval-only":true,"conc":4,` + worker + `}`,
		key + `"framework":"sglang-disagg","isl":8192,"osl":1024,"conc":[8,16],"prefill":{"num-worker":2,` + worker + `},"decode":{"num-worker":0}}`,
	} {
		row, err := bench.ParseRow([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		rows = append(rows, row)
	}
	server := httptest.NewServer(dashboard.NewHistory(rows, "https://github.com/o/r", "abc", time.Date(2026, 10, 20, 0, 0, 0, 0, time.UTC)).Handler())
	defer server.Close()
	web := st.Client{TB: t, API: server.URL + dashboard.Prefix}

	const benchmarks, history = "/benchmarks?model=DeepSeek-V4-Pro", "/benchmarks/history?model=DeepSeek-V4-Pro"
	for _, c := range []struct{ path, field, want string }{
		{"/latest-images", "framework", "vllm mori-sglang"},
		{"/latest-images", "isl", "null 8192"},
		{benchmarks, "date", "2026-10-17 2026-10-17 2026-10-17"},
		{benchmarks, "decode_num_workers", "0 2 2"},
		{benchmarks, "offload_mode", "on off off"},
		{benchmarks + "&date=2026-10-14", "date", "2026-10-13 2026-10-13 2026-10-13"},
		{benchmarks + "&date=2026-10-14&exact=true", "date", ""},
		{benchmarks + "&date=2026-10-13&exact=true", "conc", "4 8 16"},
		{"/benchmarks?model=Kimi-K3", "conc", ""},
		{history + "&benchmarkType=agentic_traces", "date", "2026-10-09 2026-10-11 2026-10-13 2026-10-15 2026-10-17"},
		{history + "&isl=1024&osl=1024", "conc", ""},
		{"/evaluations", "metrics.n_eff", "1319 1319 1319 1319 1319"},
	} {
		if diff := cmp.Diff(c.want, strings.Join(web.Get("%s", c.path).Each(c.field), " ")); diff != "" {
			t.Errorf("%s of %s: %s", c.field, c.path, diff)
		}
	}
	web.Want(http.StatusBadRequest, http.MethodGet, "/benchmarks?model=dsv4", nil)
	web.Want(http.StatusBadRequest, http.MethodGet, history, nil)
	web.Want(http.StatusNotFound, http.MethodGet, "/benchmark-siblings?id=999", nil)

	repeats := web.Get(history + "&benchmarkType=agentic_traces").Each("metrics.tput_per_gpu")
	if len(slices.Compact(repeats)) != 5 {
		t.Errorf("repeats lack noise: %v", repeats)
	}
	latest := web.Get(benchmarks).Get("0")
	sku := web.Get("/benchmark-siblings?id=%s", latest.Text("id")).Get("sku")
	run, eval := web.Get("/workflow-info?date=2026-10-17").Get("runs.0"), web.Get("/evaluations").Get("4")
	if sku.Text("dataset_slug") != bench.Dataset || sku.Text("github_run_id") != run.Text("github_run_id") ||
		latest.Text("run_url") != eval.Text("run_url")+"/attempts/1" || eval.Text("run_url") != run.Text("html_url") {
		t.Errorf("the routes disagree on a run: %v, %v, %v", sku, run, eval)
	}
}
