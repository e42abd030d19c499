// Package bench simulates InferenceX's benchmarks: what a row of the matrix
// measures on an image, and the records in which that is written down.
package bench

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/nightbump/nightbump/internal/target/inferencex"
)

// Worker is the parallelism of one kind of worker, or of a single node.
type Worker struct {
	Count       int      `json:"num-worker"`
	TP          int      `json:"tp"`
	PP          int      `json:"pp"`
	DCP         int      `json:"dcp-size"`
	PCP         int      `json:"pcp-size"`
	DWDP        int      `json:"dwdp-size"` // 0 where the config omits it
	EP          int      `json:"ep"`
	DPAttention bool     `json:"dp-attn"`
	Settings    []string `json:"additional-settings"`
}

func (w Worker) gpus() int { return w.Count * w.TP * w.PP * w.PCP * max(w.DWDP, 1) }

// Component is a router or an offloading backend.
type Component struct {
	Name    string `json:"name"`
	Version string `json:"version,omitempty"`
}

// Row is one job of a matrix. It is read from the generator's JSON, as the
// workflows read it, so that nothing here rests on the agent's idea of a point.
type Row struct {
	Image      string     `json:"image"`
	Model      string     `json:"model"`
	Prefix     string     `json:"model-prefix"`
	Precision  string     `json:"precision"`
	Framework  string     `json:"framework"`
	Runner     string     `json:"runner"`
	Name       string     `json:"exp-name"`
	Spec       string     `json:"spec-decoding"`
	Scenario   string     `json:"scenario-type"`
	ISL        int        `json:"isl"`
	OSL        int        `json:"osl"`
	Concs      concs      `json:"conc"`
	Disagg     bool       `json:"disagg"`
	Prefill    Worker     `json:"prefill"` // the only worker on a single node
	Decode     Worker     `json:"decode"`
	Router     *Component `json:"router"`
	Transfer   string     `json:"kv-p2p-transfer"`
	Offloading string     `json:"kv-offloading"`
	Backend    *Component `json:"kv-offload-backend"`
	DRAM       int        `json:"total-cpu-dram-gb"`
	Recipe     string     `json:"srt-recipe"`
	EvalRecipe string     `json:"eval-srt-recipe"`
	EvalOnly   bool       `json:"eval-only"`
	EvalConc   int        `json:"eval-conc"`
	Suite      string     `json:"eval-suite"`

	Multinode   bool           `json:"-"`
	Client      Client         `json:"-"` // from its recipe
	Fingerprint string         `json:"-"` // only in a sweep's throughput rows
	Fields      map[string]any `json:"-"` // all of the generator's
}

// concs is a number on a single node and a list on several.
type concs []int

func (c *concs) UnmarshalJSON(data []byte) error {
	if !bytes.HasPrefix(data, []byte("[")) {
		data = fmt.Appendf(nil, "[%s]", data)
	}
	return json.Unmarshal(data, (*[]int)(c))
}

// Rows reads generated rows.
func Rows(generated []inferencex.Row) ([]Row, error) {
	rows := make([]Row, len(generated))
	for i, g := range generated {
		data, err := json.Marshal(g)
		if err != nil {
			return nil, err
		}
		if rows[i], err = ParseRow(data); err != nil {
			return nil, err
		}
	}
	return rows, nil
}

// ParseRow reads one row of the generator's output.
func ParseRow(data []byte) (Row, error) {
	var r Row
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber() // numbers are hashed as they are spelled
	if err := decoder.Decode(&r.Fields); err != nil {
		return Row{}, err
	}
	if err := json.Unmarshal(data, &r); err != nil {
		return Row{}, err
	}
	_, r.Multinode = r.Fields["prefill"]
	if !r.Multinode {
		if err := json.Unmarshal(data, &r.Prefill); err != nil {
			return Row{}, err
		}
		r.Prefill.Count = 1
	}
	if len(r.Concs) == 0 || r.Prefill.gpus() <= 0 {
		return Row{}, fmt.Errorf("row %q has no concurrency or no GPU", r.Name)
	}
	r.EvalConc = cmp.Or(r.EvalConc, r.Concs[0])
	return r, nil
}

// Agentic reports whether the row replays AgentX traces.
func (r Row) Agentic() bool { return r.Scenario == "agentic-coding" }

// Hardware returns the runner's family, such as mi355x.
func (r Row) Hardware() string {
	family, _, _ := strings.Cut(strings.TrimPrefix(r.Runner, "cluster:"), "-")
	return family
}

// Family names what the row shares with the others of its dashboard curve.
func (r Row) Family() string {
	name := strings.Join([]string{r.Prefix, r.Precision, r.Hardware(), r.Framework}, "-")
	if r.Agentic() {
		name += "-agentic"
	}
	return name
}

// Arch returns the CPU architecture of the runner.
func (r Row) Arch() string {
	if hardware := r.Hardware(); hardware == "gb200" || hardware == "gb300" {
		return "arm64"
	}
	return "amd64"
}

// GPUs returns how many GPUs serve the row.
func (r Row) GPUs() int { return r.Prefill.gpus() + r.Decode.gpus() }

// decodeGPUs is how many GPUs produce the output tokens.
func (r Row) decodeGPUs() int { return cmp.Or(r.Decode.gpus(), r.GPUs()) }

// Hash returns the SHA-256 of the row without some fields, written as Python
// writes compact JSON with sorted keys.
func (r Row) Hash(without ...string) string {
	fields := maps.Clone(r.Fields)
	for _, name := range without {
		delete(fields, name)
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(fields) // they were decoded from JSON
	var ascii []byte
	for _, unit := range utf16.Encode([]rune(strings.TrimSuffix(text.String(), "\n"))) {
		if unit < 0x7f {
			ascii = append(ascii, byte(unit))
		} else {
			ascii = fmt.Appendf(ascii, `\u%04x`, unit)
		}
	}
	return fmt.Sprintf("%x", sha256.Sum256(ascii))
}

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
	return slices.Contains([]string{"1", "true", "yes", "on"}, strings.ToLower(value))
}
