package measure

import "fmt"

// Label names a point as InferenceX's reports do: "AgentX c1 TP8 EP1 8ccc66".
func (p Point) Label() string { return fmt.Sprintf("%s %.6s", p.describe(), p.Hash) }

// Label names an eval: "gsm8k AgentX c192 TP8 EP1 DPA".
func (e Eval) Label() string {
	if e.Prefill.DPAttention {
		return e.Suite + " " + e.describe() + " DPA"
	}
	return e.Suite + " " + e.describe()
}

func (id Identity) describe() string {
	workload := "AgentX"
	if !id.Agentic {
		workload = fmt.Sprintf("%d/%d", id.ISL, id.OSL)
	}
	prefill, decode := id.Prefill, id.Decode
	if !id.Multinode {
		return fmt.Sprintf("%s c%d TP%d EP%d", workload, id.Conc, prefill.TP, prefill.EP)
	}
	if decode.Workers == 0 {
		decode.TP = prefill.TP // the generator repeats the only worker
	}
	return fmt.Sprintf("%s c%d PTP%dx%d/DTP%dx%d", workload, id.Conc, prefill.TP, prefill.Workers, decode.TP, decode.Workers)
}
