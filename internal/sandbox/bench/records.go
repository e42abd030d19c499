package bench

import (
	"encoding/json"
	"fmt"
	"maps"
	"strconv"
	"strings"
)

// Dataset is the AgentX trace set that every agentic point replays.
const Dataset = "cc-traces-weka-062126"

// Record is a JSON object in an artifact or a dashboard reply.
type Record map[string]any

// With adds fields to the record and returns it.
func (r Record) With(more Record) Record {
	maps.Copy(r, more)
	return r
}

func (w Worker) fields(prefix string) Record {
	return Record{
		prefix + "tp": w.TP, prefix + "pp": w.PP, prefix + "dcp_size": w.DCP, prefix + "pcp_size": w.PCP, prefix + "ep": w.EP,
		prefix + "dp_attention": strconv.FormatBool(w.DPAttention),
	}
}

// identity is what fixed-length and agentic results share.
func (r Row) identity(conc int) Record {
	record := Record{
		"hw": r.Runner, "conc": conc, "image": r.Image, "model": r.Model, "infmax_model_prefix": r.Prefix,
		"framework": r.Framework, "precision": r.Precision, "spec_decoding": r.Spec, "disagg": r.Disagg,
		"is_multinode": r.Multinode, "recipe_fingerprint": r.Fingerprint,
	}
	if r.Router != nil {
		record["router"] = r.Router
	}
	if r.Transfer != "" {
		record["kv_p2p_transfer"] = r.Transfer
	}
	if !r.Multinode {
		return record.With(r.Prefill.fields(""))
	}
	decode := r.reportedDecode()
	return record.With(r.Prefill.fields("prefill_")).With(decode.fields("decode_")).With(Record{
		"prefill_num_workers": r.Prefill.Count, "num_prefill_gpu": r.Prefill.gpus(),
		"decode_num_workers": decode.Count, "num_decode_gpu": decode.gpus(),
	})
}

// reportedDecode has no parallelism where there is no decode worker.
func (r Row) reportedDecode() Worker {
	if r.Decode.Count == 0 {
		return Worker{PP: 1, DCP: 1, PCP: 1, DPAttention: r.Decode.DPAttention}
	}
	return r.Decode
}

// Metrics returns a sample as a fixed-length result and the dashboard give it:
// flat, with output throughput per decode GPU.
func (r Row) Metrics(s Sample) Record {
	metrics := Record{
		"tput_per_gpu":        round((s.Input + s.Output) / float64(r.GPUs())),
		"output_tput_per_gpu": round(s.Output / float64(r.decodeGPUs())),
		"input_tput_per_gpu":  round(s.Input / float64(r.Prefill.gpus())),
	}
	latencies := s.latencies("mean", "median", "p90", "p99", "std")
	if !r.Agentic() {
		delete(latencies, "e2e_norm_intvty")
	}
	for metric, statistics := range latencies {
		for name, value := range statistics {
			metrics[name+"_"+metric] = value
		}
	}
	return metrics
}

// Result returns a point's record in an artifact. That of the inferencex-e2e/
// layout, e2e, has a few more fields.
func (r Row) Result(s Sample, e2e bool) Record {
	if r.Agentic() {
		return r.AsReported().agenticResult(s, e2e)
	}
	record := r.identity(s.Conc).With(r.Metrics(s)).With(Record{"isl": r.ISL, "osl": r.OSL})
	if e2e {
		record["benchmark_outcome"] = Record{"requested": 10 * s.Conc, "completed": 10 * s.Conc, "failed": 0}
	}
	return record
}

func (r Row) agenticResult(s Sample, e2e bool) Record {
	const seconds = 3600
	requests, warmup, gpus := int(s.Output*seconds/s.perRequest), s.Conc, float64(r.GPUs())
	rate := func(tokens float64) Record { return Record{"tokens_per_second": round(tokens)} }
	record := r.identity(s.Conc).With(Record{
		"scenario_type": r.Scenario, "kv_offloading": r.Offloading, "kv_offload_backend": r.Backend, "allocated_cpu_dram_gb": r.DRAM,
		"dataset":            Record{"source_type": "public_dataset", "hf_dataset_name": "semianalysisai/" + Dataset},
		"num_requests_total": requests + warmup, "num_requests_successful": requests,
		"request_accounting": Record{
			"records_total": requests + warmup, "records_profiled": requests, "records_dropped_total": warmup,
			"records_warmup_dropped": warmup, "records_error_dropped": 0, "error_categories": Record{},
		},
		"request_metrics": Record{
			"latency": s.latencies("mean", "p50", "p75", "p90", "p95", "std"),
			"throughput": Record{
				"input": rate(s.Input), "output": rate(s.Output), "total": rate(s.Input + s.Output), "duration_seconds": seconds,
				// Unlike Metrics, this divides the output among all GPUs.
				"per_gpu": Record{
					"total_tput_tps": round((s.Input + s.Output) / gpus), "output_tput_tps": round(s.Output / gpus), "input_tput_tps": round(s.Input / gpus),
				},
			},
		},
	})
	if r.Multinode {
		decode := r.reportedDecode()
		record.With(Record{
			"tp": r.Prefill.TP + decode.TP, "ep": max(r.Prefill.EP, decode.EP),
			"dp_attention": strconv.FormatBool(r.Prefill.DPAttention || decode.DPAttention),
		})
	}
	if e2e {
		record["num_gpus"] = r.GPUs()
	}
	return record
}

// evalDecode is the decode side of an eval, which a single node copies from its only worker.
func (r Row) evalDecode() Worker {
	if r.Multinode {
		return r.Decode
	}
	return r.Prefill
}

// EvalMeta returns an eval's meta_env.json, whose types differ from its result's.
func (r Row) EvalMeta() Record {
	decode := r.evalDecode()
	return r.Prefill.fields("").With(r.Prefill.fields("prefill_")).With(decode.fields("decode_")).With(Record{
		"is_multinode": r.Multinode, "framework": r.Framework, "precision": r.Precision, "spec_decoding": r.Spec,
		"model": r.Model, "infmax_model_prefix": r.Prefix, "hw": r.Runner, "recipe_fingerprint": "",
		"conc": r.EvalConc, "isl": strconv.Itoa(r.ISL), "osl": strconv.Itoa(r.OSL),
		"dp_attention": r.Prefill.DPAttention, "prefill_dp_attention": r.Prefill.DPAttention, "decode_dp_attention": decode.DPAttention,
		"prefill_num_workers": r.Prefill.Count, "decode_num_workers": decode.Count,
	})
}

// EvalOutput returns the harness's own results file.
func (r Row) EvalOutput(s Score) Record {
	scores := Record{}
	for _, filter := range []string{"strict-match", "flexible-extract"} {
		scores["exact_match,"+filter], scores["exact_match_stderr,"+filter] = s.Value, s.StandardError()
	}
	return Record{
		"lm_eval_version": "0.4.9", "model_name": r.Model, "results": Record{s.Task: scores},
		"n-samples": Record{s.Task: Record{"original": s.Samples, "effective": s.Samples}},
	}
}

// EvalResult returns an eval's row in the aggregate. It names no image.
func (r Row) EvalResult(s Score, source string, e2e bool) Record {
	decode := r.evalDecode()
	prefillDP, decodeDP := strconv.FormatBool(r.Prefill.DPAttention), strconv.FormatBool(decode.DPAttention)
	record := Record{
		"is_multinode": r.Multinode, "model_prefix": r.Prefix, "model": r.Model, "hw": strings.ToUpper(r.Runner),
		"framework": r.Framework, "precision": r.Precision, "spec_decoding": r.Spec, "isl": r.ISL, "osl": r.OSL, "conc": r.EvalConc,
		"tp": r.Prefill.TP, "ep": r.Prefill.EP, "dp_attention": prefillDP,
		"prefill_tp": r.Prefill.TP, "prefill_ep": r.Prefill.EP, "prefill_num_workers": r.Prefill.Count, "prefill_dp_attention": prefillDP,
		"decode_tp": decode.TP, "decode_ep": decode.EP, "decode_num_workers": decode.Count, "decode_dp_attention": decodeDP,
		"task": s.Task, "n_eff": s.Samples, "source": source,
		"em_strict": s.Value, "em_strict_se": s.StandardError(), "em_flexible": s.Value, "em_flexible_se": s.StandardError(),
		"score": s.Value, "score_name": "em_strict", "score_se": s.StandardError(),
	}
	if prefillDP != decodeDP {
		record["dp_attention"] = fmt.Sprintf("prefill=%s,decode=%s", prefillDP, decodeDP)
	}
	if e2e {
		record["eval_suite"] = s.Task
	}
	return record
}

// Published returns a row's identity as the dashboard gives it.
func (r Row) Published() Record {
	r = r.AsReported()
	prefill, decode := r.Prefill, r.Decode
	switch {
	case decode.Count > 0:
	case r.Disagg:
		decode = Worker{} // the results zero it, and the ingest mirrors only aggregated rows
	default:
		decode = prefill
	}
	record := Record{
		"model": r.Prefix, "hardware": r.Hardware(), "framework": r.Framework, "precision": r.Precision,
		"spec_method": r.Spec, "disagg": r.Disagg, "is_multinode": r.Multinode,
		"prefill_tp": prefill.TP, "prefill_ep": prefill.EP, "prefill_dp_attention": prefill.DPAttention,
		"decode_tp": decode.TP, "decode_ep": decode.EP, "decode_dp_attention": decode.DPAttention,
		"prefill_num_workers": prefill.Count, "num_prefill_gpu": prefill.gpus(),
		"decode_num_workers": decode.Count, "num_decode_gpu": decode.gpus(),
	}
	if !r.Multinode {
		record["prefill_num_workers"], record["decode_num_workers"] = 0, 0
	}
	if renamed, ok := map[string]string{"sglang-disagg": "mori-sglang", "atom-disagg": "mooncake-atom"}[r.Framework]; ok {
		record["framework"] = renamed
	}
	return record
}

// ParseEvalOutput reads the score back from the harness's results file.
func ParseEvalOutput(data []byte) (Score, bool) {
	var output struct {
		Results map[string]map[string]float64
		Samples map[string]struct{ Effective int } `json:"n-samples"`
	}
	if json.Unmarshal(data, &output) == nil {
		for task, scores := range output.Results { // there is one
			return Score{Task: task, Value: scores["exact_match,strict-match"], Samples: output.Samples[task].Effective}, true
		}
	}
	return Score{}, false
}
