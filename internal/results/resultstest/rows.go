// Package resultstest writes result rows as InferenceX's jobs and its dashboard
// do, quirks included, for tests that read them.
package resultstest

import (
	"cmp"
	"fmt"
	"maps"
	"strconv"
	"strings"

	"github.com/nightbump/nightbump/internal/measure"
)

// Dataset is the AgentX dataset of every row, as the dashboard names it.
const Dataset = "traces-0621"

// Row is a JSON object.
type Row map[string]any

// With returns a copy with one field set, or removed by nil. Dots in name lead
// into nested rows.
func (r Row) With(name string, value any) Row {
	changed := maps.Clone(r)
	switch head, rest, nested := strings.Cut(name, "."); {
	case nested:
		changed[head] = changed[head].(Row).With(rest, value)
	case value == nil:
		delete(changed, name)
	default:
		changed[name] = value
	}
	return changed
}

// Speed is what a point measured: tokens per second per GPU, and seconds.
type Speed struct{ Total, Output, TTFT, TPOT float64 }

// Typical returns a plausible speed that is different for each concurrency.
func Typical(p measure.Point) Speed {
	load := float64(p.Conc)
	output := 400 * load / (load + 40)
	return Speed{Total: 9 * output, Output: output, TTFT: 0.4 + load/80, TPOT: 0.005 + load/4000}
}

// Times returns the speed of an engine that is factor times as fast.
func (s Speed) Times(factor float64) Speed {
	return Speed{s.Total * factor, s.Output * factor, s.TTFT / factor, s.TPOT / factor}
}

func (s Speed) flat() Row {
	return Row{
		"tput_per_gpu": s.Total, "output_tput_per_gpu": s.Output,
		"mean_ttft": s.TTFT, "median_ttft": 0.9 * s.TTFT, "p90_ttft": 1.5 * s.TTFT,
		"mean_tpot": s.TPOT, "median_tpot": 0.9 * s.TPOT, "p90_intvty": 1 / (1.2 * s.TPOT),
		"p90_e2el": 1.5*s.TTFT + 1200*s.TPOT,
	}
}

func (s Speed) nested(decodeShare float64) Row {
	return Row{
		"throughput": Row{"per_gpu": Row{"total_tput_tps": s.Total, "output_tput_tps": s.Output * decodeShare}},
		"latency": Row{
			"ttft":   Row{"mean": s.TTFT, "p50": 0.9 * s.TTFT, "p90": 1.5 * s.TTFT},
			"tpot":   Row{"mean": s.TPOT, "p50": 0.9 * s.TPOT},
			"intvty": Row{"p90": 1 / (1.2 * s.TPOT)},
			"e2el":   Row{"p90": 1.5*s.TTFT + 1200*s.TPOT},
		},
	}
}

func gpus(r measure.Role) int { return max(r.Workers, 1) * r.TP * r.PP * r.PCP }

func (r Row) setRole(prefix string, role measure.Role) {
	r[prefix+"tp"], r[prefix+"ep"], r[prefix+"dp_attention"] = role.TP, role.EP, strconv.FormatBool(role.DPAttention)
	r[prefix+"pp"], r[prefix+"dcp_size"], r[prefix+"pcp_size"] = max(role.PP, 1), max(role.DCP, 1), max(role.PCP, 1)
	if prefix != "" {
		r[prefix+"num_workers"] = role.Workers
	}
}

// Result returns the row that a sweep's job uploads for a point.
func Result(p measure.Point, speed Speed) Row {
	p.Identity = p.Reported()
	row := Row{
		"hw": p.Runner, "conc": p.Conc, "image": p.Image, "model": p.Model, "infmax_model_prefix": p.ModelPrefix,
		"framework": p.Framework, "precision": p.Precision, "spec_decoding": p.SpecDecoding,
		"disagg": p.Disagg, "is_multinode": p.Multinode, "recipe_fingerprint": p.Fingerprint,
	}
	decodeShare := 1.0
	if p.Multinode {
		row.setRole("prefill_", p.Prefill)
		row.setRole("decode_", p.Decode)
		row["num_prefill_gpu"], row["num_decode_gpu"] = gpus(p.Prefill), gpus(p.Decode)
		if p.Decode.Workers > 0 {
			decodeShare = float64(gpus(p.Decode)) / float64(gpus(p.Prefill)+gpus(p.Decode))
		}
	} else {
		row.setRole("", p.Prefill)
	}
	if p.Router != "" {
		row["router"] = Row{"name": p.Router, "version": "1"}
	}
	if p.KVTransfer != "" {
		row["kv_p2p_transfer"] = p.KVTransfer
	}
	if !p.Agentic {
		row["isl"], row["osl"] = p.ISL, p.OSL
		maps.Copy(row, speed.flat())
		return row
	}
	if p.KVBackend != "" {
		row["kv_offload_backend"] = Row{"name": p.KVBackend}
	}
	maps.Copy(row, Row{
		"scenario_type": "agentic-coding", "kv_offloading": p.KVOffloading,
		"tp": p.Prefill.TP + p.Decode.TP, "ep": max(p.Prefill.EP, p.Decode.EP),
		"dataset":            Row{"hf_dataset_name": "example/" + Dataset},
		"request_accounting": Row{"records_total": 1010, "records_warmup_dropped": 10, "records_dropped_total": 10},
		"request_metrics":    speed.nested(decodeShare),
	})
	return row
}

// Score returns the row that the collector writes for an eval.
func Score(e measure.Eval, score float64) Row {
	row := Row{
		"hw": strings.ToUpper(e.Runner), "model_prefix": e.ModelPrefix, "framework": e.Framework, "precision": e.Precision,
		"spec_decoding": e.SpecDecoding, "is_multinode": e.Multinode, "isl": e.ISL, "osl": e.OSL, "conc": e.Conc,
		"task": e.Suite, "score": score, "score_name": "em_strict", "em_strict": score, "n_eff": 1319,
	}
	for prefix, role := range map[string]measure.Role{"": e.Prefill, "prefill_": e.Prefill, "decode_": cmp.Or(e.Decode, e.Prefill)} {
		row[prefix+"tp"], row[prefix+"ep"], row[prefix+"dp_attention"] = role.TP, role.EP, strconv.FormatBool(role.DPAttention)
	}
	row["prefill_num_workers"], row["decode_num_workers"] = max(e.Prefill.Workers, 1), 1
	if e.Multinode {
		row["decode_num_workers"] = e.Decode.Workers
	}
	return row
}

// Publication is the run that the dashboard took rows from.
type Publication struct {
	Run  int
	Date string
}

func (pub Publication) row(id measure.Identity) Row {
	renamed := map[string]string{"sglang-disagg": "mori-sglang", "atom-disagg": "mooncake-atom"}
	row := Row{
		"id": strconv.Itoa(pub.Run*100_000 + id.Conc), "date": pub.Date,
		"run_url": fmt.Sprintf("https://github.example/o/r/actions/runs/%d/attempts/1", pub.Run),
		"model":   id.ModelPrefix, "hardware": id.Hardware, "framework": cmp.Or(renamed[id.Framework], id.Framework),
		"precision": id.Precision, "spec_method": id.SpecDecoding, "disagg": id.Disagg, "is_multinode": id.Multinode, "conc": id.Conc,
	}
	decode := cmp.Or(id.Decode, id.Prefill)
	if id.Disagg && id.Decode.Workers == 0 {
		decode = id.Decode
	}
	for name, role := range map[string]measure.Role{"prefill": id.Prefill, "decode": decode} {
		row[name+"_tp"], row[name+"_ep"], row[name+"_dp_attention"] = role.TP, role.EP, role.DPAttention
		row[name+"_num_workers"], row["num_"+name+"_gpu"] = role.Workers, gpus(role)
	}
	return row
}

// Result returns a point's row of the route benchmarks.
func (pub Publication) Result(p measure.Point, speed Speed) Row {
	p.Identity = p.Reported()
	row := pub.row(p.Identity)
	maps.Copy(row, Row{
		"image": strings.ReplaceAll(p.Image, "#", "/"), "recipe_fingerprint": p.Fingerprint, "metrics": speed.flat(),
		"benchmark_type": "single_turn", "isl": p.ISL, "osl": p.OSL, "offload_mode": "off",
	})
	if p.Agentic {
		row["benchmark_type"], row["isl"], row["osl"] = "agentic_traces", nil, nil
	}
	if p.KVOffloading == "dram" {
		row["offload_mode"] = "on"
	}
	return row
}

// Score returns an eval's row of the route evaluations.
func (pub Publication) Score(e measure.Eval, score float64) Row {
	return pub.row(e.Identity).With("task", e.Suite).With("metrics", Row{"em_strict": score, "n_eff": 1319})
}
