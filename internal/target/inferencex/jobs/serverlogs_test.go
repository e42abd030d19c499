package jobs

import (
	"io"
	"strings"
	"testing"
	"time"

	"github.com/nightbump/nightbump/internal/github/resource"
	"github.com/nightbump/nightbump/internal/results"
)

func TestCutNamesAreMatchedByWhatIsLeft(t *testing.T) {
	const (
		agentic = "agentic / p3 | owl fp4 cluster:mi355x-amds vllm TP8  dram KV offload lmcache c48"
		multi   = "multi-node 8k1k / p1 | fox fp4 gb200 dyn-trt 1P (TP4) x 2D (TP16)   c4x16"
		fixed   = "single-node 8k1k / p3 | foxglove-large fp8 mi355x sgl TP4    c64"

		agenticStem = "owl_tp8_conc48_kvdram-lmcache_fp4_vllm_tp8-pp1-dcp1-pcp1-ep1-dpafalse_disagg-false_spec-none_conc48_amds_1"
		multiStem   = "fox_8k1k_fp4_dynamo-trt_prefill-tp4-pp1-dcp1-pcp1-ep1-dpfalse-nw1_decode-tp16-pp1-dcp1-pcp1-ep1-dpfalse-nw2"
		fixedStem   = "foxglove-large_8k1k_fp8_sglang_tp4-pp1-dcp1-pcp1-ep1-dpafalse_disagg-false_spec-none_conc64_node-amds_1"
	)
	cut := func(prefix, stem string, minute time.Duration) results.Artifact {
		return results.Artifact{
			Name: prefix + (stem + "_recipe-0123")[:99] + "-" + strings.Repeat("a", 20), Created: noon.Add(minute * time.Minute),
			Open: func() (io.ReadCloser, error) { return nil, io.EOF },
		}
	}
	for _, c := range []struct {
		job, prefix, stem string
		others            [][2]string // replacements that make the stem another job's
	}{
		{agentic, "server_logs_", agenticStem, [][2]string{{"conc48", "conc4"}, {"conc48", "conc480"}, {"tp8", "tp4"}, {"owl", "elk"}}},
		{multi, "multinode_server_logs_", multiStem, [][2]string{{"tp16", "tp1"}, {"prefill-tp4", "prefill-tp8"}}},
		{fixed, "server_logs_", fixedStem, [][2]string{{"conc64", "conc32"}, {"node-", "rack-"}}},
	} {
		job := resource.Job{Name: c.job, Runner: "node-amds_1", Started: noon, Ended: noon.Add(time.Hour)}
		var artifacts []results.Artifact
		for _, other := range c.others {
			artifacts = append(artifacts, cut(c.prefix, strings.ReplaceAll(c.stem, other[0], other[1]), 60))
		}
		if got, found := ServerLogs(job, artifacts); found {
			t.Errorf("%s took %s", c.job, got.Name)
		}
		// A twin that ended earlier, and one that ended later, have the same name but for the hash.
		own := cut(c.prefix, c.stem, 59)
		artifacts = append(artifacts, cut(c.prefix, c.stem, 20), own, cut(c.prefix, c.stem, 70))
		if got, _ := ServerLogs(job, artifacts); got.Name != own.Name || !got.Created.Equal(own.Created) {
			t.Errorf("%s took %q of %v", c.job, got.Name, got.Created)
		}
	}
}
