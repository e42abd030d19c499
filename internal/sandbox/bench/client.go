package bench

import (
	"strconv"
	"strings"
)

// Client is what a multi-node row's recipe tells the benchmark client. The
// client obeys the recipe, even where the matrix says otherwise.
type Client struct {
	Concs []int             // nil where the client takes the row's
	Env   map[string]string // benchmark.env
}

// MeasuredConcs returns the concurrencies at which a throughput job writes a result.
func (r Row) MeasuredConcs() []int {
	if r.Client.Concs != nil {
		return r.Client.Concs
	}
	return r.Concs
}

// AsReported returns the row as its results describe it. The AgentX client
// knows a deployment only from its environment, where the recipe has the last word.
func (r Row) AsReported() Row {
	env := r.Client.Env
	if !r.Agentic() || r.EvalOnly {
		return r
	}
	if env["KV_OFFLOADING"] == "none" {
		r.Offloading, r.Backend = "none", nil
	}
	if env["IS_MULTINODE"] == "" || isOn(env["IS_MULTINODE"]) {
		return r
	}
	size := func(name string) int {
		value, _ := strconv.Atoi(env[name]) // an unset size is 1
		return max(value, 1)
	}
	r.Multinode = false
	r.Decode = Worker{}
	r.Prefill = Worker{
		Count: 1, TP: size("TP"), PP: size("PP_SIZE"), DCP: size("DCP_SIZE"), PCP: size("PCP_SIZE"), EP: size("EP_SIZE"),
		DPAttention: isOn(env["DP_ATTENTION"]),
	}
	return r
}

func isOn(value string) bool {
	switch strings.ToLower(value) {
	case "1", "true", "yes", "on":
		return true
	default:
		return false
	}
}
