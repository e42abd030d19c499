package jobs

import (
	"fmt"
	"testing"
	"time"

	"github.com/nightbump/nightbump/internal/github/resource"
	"github.com/nightbump/nightbump/internal/measure"
	"github.com/nightbump/nightbump/internal/target/inferencex"
	"github.com/nightbump/nightbump/internal/target/inferencex/repotest"
)

const pointJob = "single-node 8k1k / p3 | fox fp8 mi355x sgl TP4    c64"

var noon = time.Date(2026, time.August, 22, 12, 0, 0, 0, time.UTC)

func job(name, conclusion string, minutes time.Duration) resource.Job {
	return resource.Job{Name: name, Conclusion: conclusion, Runner: "node", Started: noon, Ended: noon.Add(minutes * time.Minute)}
}

func expected(tb testing.TB) measure.Selection {
	repo := repotest.Must(inferencex.Load(repotest.Configs().FS()))(tb)
	keys := []string{"fox-fp8-mi355x-sglang", "fox-fp8-mi355x-sglang-mtp", "owl-fp4-mi355x-vllm-agentic", "fox-fp4-gb200-dynamo-trt"}
	return repotest.Must(repo.Matrix(keys, inferencex.Filter{}))(tb).Selection()
}

func TestSubject(t *testing.T) {
	all := expected(t)
	for name, want := range map[string]string{
		pointJob: "fox-fp8-mi355x-sglang 8192 c64",
		"single-node 1k1k / / p3 | fox fp8 mi355x sgl TP8    c8":                                  "fox-fp8-mi355x-sglang 1024 c8",
		"single-node / p3 | fox fp8 mi355x sgl TP8 c8":                                            "fox-fp8-mi355x-sglang 1024 c8",
		"canary / klaud | p3 | fox fp8 mi355x sgl TP8/EP8/DPA mtp   c8":                           "fox-fp8-mi355x-sglang-mtp 8192 c8",
		"agentic / p3 | owl fp4 cluster:mi355x-amds vllm TP8  dram KV offload lmcache c48":        "owl-fp4-mi355x-vllm-agentic 0 c48",
		"multi-node 8k1k / p1 | fox fp4 gb200 dyn-trt 1P (TP4) x 2D (TP4)   c4x16":                "fox-fp4-gb200-dynamo-trt 8192 c16",
		"eval / p3 | fox fp8 mi355x sgl TP4    c128 | eval-only":                                  "eval fox-fp8-mi355x-sglang c128",
		"multi-node eval / p1 | fox fp4 gb200 dynamo-trt 1P (TP4) x 2D (TP4)   c4x16 | eval-only": "eval fox-fp4-gb200-dynamo-trt c16",
		"single-node 8k1k / p3 | fox fp8 mi355x sgl TP4 c5":                                       "",
		"single-node 8k1k / p3 | elk fp8 mi355x sgl TP4 c4":                                       "",
		"collect-results": "",
	} {
		found, got := Subject(name, all), ""
		for _, p := range found.Points {
			got += fmt.Sprintf("%s %d c%d", p.Key, p.ISL, p.Conc)
		}
		for _, e := range found.Evals {
			got += fmt.Sprintf("eval %s c%d", e.Key, e.Conc)
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestGPUHours(t *testing.T) {
	queued, running := job(pointJob, "cancelled", 600), job(pointJob, "", 0)
	queued.Runner, running.Ended = "", resource.Job{}.Ended
	jobs := []resource.Job{
		job(pointJob, "success", 30),
		job("multi-node / p1 | fox fp4 gb200 dyn-trt 4P (TP4/EP4/DPA) x 1D (TP16/EP16/DPA) c512x1024", "failure", 60),
		job("agentic / p1 | unexpected fp4 b200 vllm TP2/PP2 c1", "cancelled", 15),
		job("setup", "success", 600), job("al-gate / p3 | fox fp8 mi355x sgl TP4 c64", "success", 600), queued, running,
	}
	if got, want := GPUHours(jobs, expected(t)), 0.5*4+1*32+0.25*4; got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}
