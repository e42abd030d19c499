package inferencex_test

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	"github.com/nightbump/nightbump/internal/measure"
	"github.com/nightbump/nightbump/internal/target/inferencex"
	"github.com/nightbump/nightbump/internal/target/inferencex/repotest"
)

func matrix(t *testing.T, tree repotest.Tree, f inferencex.Filter, keys ...string) inferencex.Matrix {
	t.Helper()
	return must(load(t, tree).Matrix(keys, f))(t)
}

// column lists some fields of each row.
func column(rows []inferencex.Row, names ...string) (list []string) {
	for _, row := range rows {
		var cells []string
		for _, name := range names {
			cells = append(cells, fmt.Sprint(row.Fields()[name]))
		}
		list = append(list, strings.Join(cells, " "))
	}
	return list
}

func TestLabelsOfTheReferencePullRequest(t *testing.T) {
	all := matrix(t, repotest.E2E(), inferencex.Filter{}, reference).Selection()
	equal(t, []string{
		"AgentX c1 TP8 EP1 8ccc66", "AgentX c4 TP8 EP1 d833aa", "AgentX c8 TP8 EP1 2b3c37", "AgentX c16 TP8 EP1 0a4d00",
		"AgentX c32 TP8 EP1 2b9041", "AgentX c40 TP8 EP1 23d2c9", "AgentX c48 TP8 EP1 c9ac7c", "AgentX c56 TP8 EP1 518617",
		"AgentX c64 TP8 EP1 db46f3", "AgentX c64 TP8 EP1 206f05", "AgentX c128 TP8 EP1 e2dfca", "AgentX c192 TP8 EP1 4dbcb1",
	}, labels(all.Points))
	equal(t, []string{"gsm8k AgentX c64 TP8 EP1", "gsm8k AgentX c192 TP8 EP1 DPA"}, labels(all.Evals))
	equal(t, "", all.Points[0].Fingerprint)
}

func TestFixedLengthRows(t *testing.T) {
	m := matrix(t, repotest.Configs(), inferencex.Filter{}, fox)
	equal(t, []string{
		"fox_1k1k 4", "fox_1k1k 8", "fox_1k1k 16", "fox_1k1k 32", "fox_1k1k 48",
		"fox_8k1k 4", "fox_8k1k 8", "fox_8k1k 16", "fox_8k1k 32", "fox_8k1k 64", "fox_8k1k 128",
	}, column(m.Throughput, "exp-name", "conc"))
	equal(t, []string{"8192 64 true", "8192 128 true"}, column(m.Evals, "isl", "conc", "eval-only"))

	const recipe = `{"dcp-size":1,"disagg":false,"dp-attn":false,"ep":1,"framework":"sglang",` +
		`"image":"lmsysorg/sglang:v0.5.12-rocm700-mi35x","isl":1024,"max-model-len":2304,"model":"acme/Fox",` +
		`"model-prefix":"fox","osl":1024,"pcp-size":1,"pp":1,"precision":"fp8","run-eval":false,"runner":"mi355x",` +
		`"spec-decoding":"none","tp":8}`
	equal(t, fmt.Sprintf("%x", sha256.Sum256([]byte(recipe))), m.Throughput[0].Points()[0].Fingerprint)
}

func TestMultiNodeRows(t *testing.T) {
	m := matrix(t, repotest.Configs(), inferencex.Filter{}, foxDisagg)
	equal(t, []string{"[512 1024] nixl", "[4 16] nixl"}, column(m.Throughput, "conc", "kv-p2p-transfer"))
	equal(t, []string{"[512 1024] 1024", "[4 16] 16"}, column(m.Evals, "conc", "eval-conc"))
	points := m.Selection().Points
	equal(t, "8192/1024 c1024 PTP4x4/DTP16x1 "+points[1].Hash[:6], points[1].Label())
	equal(t, []int{32, 12}, []int{points[0].GPUs(), points[2].GPUs()})
	// Each deployment starts once for its two points: 0.5 + 2 × 0.15 hours.
	equal(t, "35.2", fmt.Sprintf("%.1f", measure.Selection{Points: points}.GPUHours()))
}

func TestAgenticRows(t *testing.T) {
	m := matrix(t, repotest.Configs(), inferencex.Filter{Concs: []int{1, 32}}, owl)
	equal(t, []string{"owl_tp8_conc1_kvnone 0", "owl_tp8_conc32_kvdram-lmcache 1799"}, column(m.Throughput, "exp-name", "total-cpu-dram-gb"))
	equal(t, []string{"32"}, column(m.Evals, "conc"))
}

func TestAWorkerBlockFillsBothRolesAndKeepsUnknownFields(t *testing.T) {
	m := matrix(t, repotest.E2E(), inferencex.Filter{}, owlAgg)
	row := string(must(m.Throughput[0].MarshalJSON())(t))
	for _, want := range []string{
		`"decode":{"dcp-size":1,"dp-attn":false,"dwdp-size":2,"ep":1,"novel":1.0,"num-worker":0,"pcp-size":1,"pp":1,"tp":4}`,
		`"prefill":{"additional-settings":["A=b"],"dcp-size":1,"dp-attn":false,"dwdp-size":2,"ep":1,"novel":1.0,"num-worker":1,`,
		`"exp-name":"owl_p1x4dwdp2_d0x4dwdp2_conc1"`,
		`"srt-recipe":"benchmarks/multi_node/srt-slurm-recipes/owl/variants.yaml:override_small"`,
	} {
		if !strings.Contains(row, want) {
			t.Errorf("%s\nlacks %s", row, want)
		}
	}
	// No concurrency reaches 16, so the highest is evaluated.
	equal(t, []string{"8 lm-eval "}, column(m.Evals, "eval-conc", "eval-framework", "eval-suite"))
	equal(t, []string{"gsm8k AgentX c8 PTP4x1/DTP4x0"}, labels(m.Selection().Evals))
}

func TestNodeCount(t *testing.T) {
	tree := repotest.E2E()
	for name, c := range map[string]struct {
		tree      repotest.Tree
		key, want string
	}{
		"stated":                  {tree, owlStaged, "3"},
		"by recipe":               {tree, owlAgg, "5"},
		"dedicated nodes apart":   {tree.Swap(t, variants, "  services:", "  benchmark: { colocate_with_frontend: false }\n  services:"), owlAgg, "6"},
		"a null deletes":          {tree.Swap(t, variants, "override_small:", "override_small:\n  services: null"), owlAgg, "3"},
		"by topology without one": {tree.Set(variants, ""), owlAgg, "2"},
		"by topology for a zip":   {tree, owlDisagg, "4"},
		"by a setting":            {tree.Swap(t, e2eNvidia, "num-worker: 3,", "num-worker: 3, additional-settings: [PREFILL_NODES=7],"), owlDisagg, "9"},
	} {
		t.Run(name, func(t *testing.T) {
			equal(t, c.want, column(matrix(t, c.tree, inferencex.Filter{}, c.key).Throughput, "node-count")[0])
		})
	}
}

func TestVendorSuitesAndCollidingEvals(t *testing.T) {
	m := matrix(t, repotest.E2E(), inferencex.Filter{}, "kimik3-fp4-mi355x-vllm-agentic")
	equal(t, []string{"16 dram kimi-vendor", "2 none kimi-vendor", "8 none kimi-vendor", "16 dram lm-eval"},
		column(m.Evals, "conc", "kv-offloading", "eval-framework"))
}

func TestSmokeFilter(t *testing.T) {
	m := matrix(t, repotest.E2E(), inferencex.Filter{Smoke: true}, owlDisagg)
	equal(t, []string{"[8] true"}, column(m.Throughput, "conc", "require-power"))
	equal(t, []string{"[64] 64 <nil>"}, column(m.Evals, "conc", "eval-conc", "require-power"))
}

func TestFilters(t *testing.T) {
	tree := repotest.Configs()
	m := matrix(t, tree, inferencex.Filter{SeqLens: []string{"8k1k"}, Concs: []int{16, 32}}, fox, owl, fox)
	equal(t, []string{"fox_8k1k", "fox_8k1k", "owl_tp8_conc16_kvnone", "owl_tp8_conc32_kvdram-lmcache"}, column(m.Throughput, "exp-name"))
	equal(t, 0, len(matrix(t, tree, inferencex.Filter{Scenarios: []string{"agentic-coding"}}, fox).Throughput))
	_, err := load(t, tree).Matrix([]string{fox}, inferencex.Filter{SeqLens: []string{"8k8k"}})
	refused(t, err, "unknown sequence length")
}

func TestOtherSpellingsGiveTheSamePoints(t *testing.T) {
	clean := repotest.Configs()
	want := matrix(t, clean, inferencex.Filter{}, foxMTP, owl).Selection()
	for name, tree := range map[string]repotest.Tree{
		"CRLF and BOM":  clean.Set(amd, "\uFEFF"+strings.ReplaceAll(clean[amd], "\n", "\r\n")),
		"YAML 1.1 bool": clean.Swap(t, amd, "dp-attn: true", "dp-attn: yes"),
		"null default":  clean.Swap(t, amd, "{ tp: 8, kv-offloading: none", "{ tp: 8, ep: ~, kv-offloading: none"),
		"unknown field": clean.Swap(t, amd, "  model: acme/Owl", "  model: acme/Owl\n  owner: someone"),
		"alias":         clean.Swap(t, amd, "precision: fp8", "precision: &p fp8").Swap(t, amd, "precision: fp8", "precision: *p"),
	} {
		t.Run(name, func(t *testing.T) { equal(t, want, matrix(t, tree, inferencex.Filter{}, foxMTP, owl).Selection()) })
	}
}

func TestTextIsEscapedAsPythonDoes(t *testing.T) {
	tree := repotest.Configs().Swap(t, amd, "model: acme/Owl", `model: "<é&😀>\t\x7f\""`)
	row := string(must(matrix(t, tree, inferencex.Filter{}, owl).Throughput[0].MarshalJSON())(t))
	if want := `"model":"<\u00e9&\ud83d\ude00>\t\u007f\""`; !strings.Contains(row, want) {
		t.Errorf("%s\nlacks %s", row, want)
	}
}

func TestBadSearchSpaces(t *testing.T) {
	for _, c := range []struct{ key, old, written, want string }{
		{fox, "conc-start: 4, conc-end: 48", "conc-start: 0, conc-end: 48", ":15: " + fox + ": conc-start must be a whole number"},
		{fox, "conc-start: 4, conc-end: 48", "conc-start: 64, conc-end: 48", "conc-start is above conc-end"},
		{fox, "conc-start: 4, conc-end: 48", "conc-start: 4", "give either conc-list"},
		{fox, "conc-start: 4, conc-end: 48", "conc-list: [" + strings.Repeat("1,", 10_001) + "]", "limit of 10000 points"},
		{fox, "{ tp: 8,", `{ tp: "8",`, "tp must be a whole number"},
		{fox, "{ tp: 8,", "{", "tp is missing"},
		{owl, "dram-utilization: 0.6", "dram-utilization: .nan", "needs a dram-utilization"},
		{owl, "runner: cluster:mi355x-amds", "runner: cluster:other", "needs available-cpu-dram-mib for cluster:other"},
	} {
		_, err := load(t, repotest.Configs().Swap(t, amd, c.old, c.written)).Matrix([]string{c.key}, inferencex.Filter{})
		refused(t, err, c.want)
	}
}
