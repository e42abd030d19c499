package cluster

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strconv"
	"strings"

	"github.com/nightbump/nightbump/internal/lists"
	"github.com/nightbump/nightbump/internal/sandbox/bench"
)

// group returns the matrix that a row belongs to. A dispatched run has one for all lengths.
func group(row bench.Row, byLength bool) string {
	var words []string
	if row.Multinode {
		words = append(words, "multi-node")
	}
	if row.Agentic() {
		words = append(words, "agentic")
	}
	switch {
	case row.EvalOnly:
		words = append(words, "eval")
	case row.Agentic():
	case !row.Multinode:
		words = append(words, "single-node")
		fallthrough
	default:
		if byLength {
			words = append(words, bucket(row))
		}
	}
	return strings.Join(words, " ")
}

func bucket(row bench.Row) string {
	if row.Agentic() {
		return "agentic"
	}
	return fmt.Sprintf("%dk%dk", row.ISL/1024, row.OSL/1024)
}

func joinConcs(row bench.Row) string { return strings.Join(lists.Map(row.Concs, strconv.Itoa), "x") }

func topology(w bench.Worker) string {
	text := fmt.Sprintf("TP%d", w.TP)
	for i, size := range []int{w.PP, w.DCP, w.PCP, w.EP} {
		if size > 1 {
			text += fmt.Sprintf("/%s%d", []string{"PP", "DCP", "PCP", "EP"}[i], size)
		}
	}
	if w.DPAttention {
		text += "/DPA"
	}
	return text
}

// jobName keeps the empty parts, which leave runs of spaces in the real names too.
func jobName(row bench.Row, priority string) string {
	shape := topology(row.Prefill)
	if row.Disagg {
		shape = fmt.Sprintf("%dP (%s) x %dD (%s)", row.Prefill.Count, shape, row.Decode.Count, topology(row.Decode))
	} else if row.Multinode {
		shape = "(" + shape + ") "
	}
	var spec, offload, backend, eval string
	if row.Spec != "none" {
		spec = row.Spec
	}
	if row.Backend != nil {
		offload, backend = row.Offloading+" KV offload", row.Backend.Name
	}
	if row.EvalOnly {
		eval = " | eval-only"
	}
	short := map[string]string{"sglang": "sgl", "dynamo-sglang": "dyn-sgl", "sglang-disagg": "sgl-disagg"}[row.Framework]
	return strings.Join([]string{
		priority, "|", row.Prefix, row.Precision, row.Runner, cmp.Or(short, row.Framework), shape, spec, offload, backend, "c" + joinConcs(row) + eval,
	}, " ")
}

// stem is the part of a job's artifact names that says which job it is.
func stem(row bench.Row, runner string, e2eLayout bool) string {
	sizes := func(w bench.Worker) string {
		return fmt.Sprintf("tp%d-pp%d-dcp%d-pcp%d-ep%d", w.TP, w.PP, w.DCP, w.PCP, w.EP)
	}
	shape := fmt.Sprintf("%s-dpa%t", sizes(row.Prefill), row.Prefill.DPAttention)
	if row.Multinode {
		shape = fmt.Sprintf("prefill-%s-dp%t-nw%d_decode-%s-dp%t-nw%d",
			sizes(row.Prefill), row.Prefill.DPAttention, row.Prefill.Count, sizes(row.Decode), row.Decode.DPAttention, row.Decode.Count)
	}
	text := fmt.Sprintf("%s_%s_%s_%s_disagg-%t_spec-%s_conc%s_%s",
		row.Name, row.Precision, row.Framework, shape, row.Disagg, row.Spec, joinConcs(row), runner)
	if row.Fingerprint != "" {
		fingerprint := row.Fingerprint[:16]
		if e2eLayout {
			fingerprint = row.Fingerprint
		}
		text += "_recipe-" + fingerprint
	}
	if e2eLayout {
		return shortened(text)
	}
	return text
}

// shortened is a stem as the inferencex-e2e/ layout bounds it: its start, and a hash of the whole.
func shortened(stem string) string {
	const maxBytes, keptBytes = 120, 99
	if len(stem) <= maxBytes {
		return stem
	}
	return fmt.Sprintf("%s-%.10x", stem[:keptBytes], sha256.Sum256([]byte(stem)))
}
