package repair

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/nightbump/nightbump/internal/engine/launch"
	"github.com/nightbump/nightbump/internal/engine/triage"
	"github.com/nightbump/nightbump/internal/lists"
)

var (
	// An export reaches the benchmark and the shell too, so only the variables
	// of the engines and of their libraries may change.
	engineVariable = regexp.MustCompile(`^(VLLM|SGLANG|SGL|ATOM|AITER|TRTLLM|TLLM|DYN|FLASHINFER|FLASH_ATTENTION|DG|DEEPEP|TRITON|` +
		`PYTORCH|TORCH[A-Z]*|CUDA|CUBLAS|CUDNN|NCCL|RCCL|NVSHMEM|GLOO|UCX|NIXL|MORI|MC|MOONCAKE|LMCACHE|HIP|HIPBLASLT|HSA|ROCM|AMDGCN|OMP)_[A-Z0-9_]+$`)

	plainWord  = regexp.MustCompile(`^[\w.,:=+-]*$`)
	numberList = regexp.MustCompile(`^-?[\d.]+( -?[\d.]+)*$`)
	plainJSON  = regexp.MustCompile(`^[\[{][\w.,:=+"\[\]{} -]*$`)
	flagInside = regexp.MustCompile(`(^|[^\w-])-+[A-Za-z]`)
	expansion  = regexp.MustCompile(`^\$(?:(\w+)|\{(\w+):?-?([\d.]*)\})$`)
	negation   = regexp.MustCompile(`(^|-)(no|disable)-`)
)

// topic is some settings that decide what is measured, or which code runs. They
// may be respelled among themselves, but their values must stay.
type topic struct {
	rule  rule
	names []string // flags, without their dashes
	words []string // or any setting that has one of these in its name
}

var topics = []topic{
	{rule: rulePoints, names: []string{"tensor-parallel-size", "tp-size", "tp"}},
	{rule: rulePoints, names: []string{"pipeline-parallel-size", "pp-size", "pp"}},
	{rule: rulePoints, names: []string{"data-parallel-size", "dp-size", "dp"}},
	{rule: rulePoints, names: []string{"enable-dp-attention", "enable-attention-dp", "nnodes"}, words: []string{"visible-devices"}},
	{rule: rulePoints, names: []string{"decode-context-parallel-size", "prefill-context-parallel-size", "dcp-size", "dcp", "pcp", "attn-cp-size"}},
	{rule: rulePoints, names: []string{"expert-parallel-size", "ep-size", "ep", "enable-expert-parallel", "enable-ep-moe"}},
	{rule: rulePoints, names: []string{"enable-hierarchical-cache", "enable-lmcache", "kv-offloading-size", "kv-offloading-backend", "kv-transfer-config", "disaggregation-mode"}},
	{rule: ruleWorkload, names: []string{"model-path", "model", "served-model-name", "tokenizer", "tokenizer-path", "revision"}},
	{rule: ruleWorkload, names: []string{"max-model-len", "context-length", "max-seq-len", "allow-auto-truncate"}},
	{rule: ruleWorkload, names: []string{"quantization", "q", "dtype", "load-format"}},
	{rule: ruleWorkload, names: []string{"hf-overrides", "json-model-override-args", "override-generation-config", "generation-config", "preferred-sampling-params"}},
	{rule: ruleWorkload, names: []string{"enable-prefix-caching", "no-enable-prefix-caching", "disable-radix-cache"}},
	{rule: ruleWorkload, names: []string{"host", "port", "config", "extra-llm-api-options"}},
	{
		rule: ruleWorkload,
		names: []string{
			"speculative-config", "speculative-algorithm", "speculative-num-steps", "speculative-num-draft-tokens", "speculative-eagle-topk",
			"num-speculative-tokens", "speculative-draft-model-path", "method",
		},
		words: []string{"simulate", "simulation", "synthetic", "dummy", "fake", "accept", "accepted", "acceptance"},
	},
	{
		rule: rulePatching, names: []string{"worker-cls", "worker-extension-cls", "scheduler-cls", "middleware", "logits-processors", "forward-hooks"},
		words: []string{"plugin", "plugins", "preload", "patch", "inject", "injection64", "package", "install"},
	},
}

func spelling(name string) string {
	root, _, _ := strings.Cut(strings.TrimLeft(name, "-"), ".")
	return strings.ReplaceAll(strings.ToLower(root), "_", "-")
}

func (t topic) covers(s launch.Setting) bool {
	name := spelling(s.Name)
	// The engines accept any unambiguous start of a flag's name.
	return s.Kind == launch.Flag && slices.ContainsFunc(t.names, func(full string) bool { return strings.HasPrefix(full, name) }) ||
		slices.ContainsFunc(t.words, func(word string) bool { return strings.Contains("-"+name+"-", "-"+word+"-") })
}

func (t topic) values(settings []launch.Setting) (values, names []string) {
	for _, s := range settings {
		if t.covers(s) {
			_, field, _ := strings.Cut(s.Name, ".")
			if negation.MatchString(spelling(s.Name)) {
				field += " not"
			}
			values, names = append(values, field+"="+s.Value), append(names, s.Name)
		}
	}
	return values, names
}

func protected(s launch.Setting) bool {
	return slices.ContainsFunc(topics, func(t topic) bool { return t.covers(s) })
}

// changedSettings returns one setting of each name whose values differ.
func changedSettings(before, after []launch.Setting) (changed []launch.Setting) {
	type key struct {
		kind launch.Kind
		name string
	}
	index := func(settings []launch.Setting) map[key][]string {
		values := map[key][]string{}
		for _, s := range settings {
			values[key{s.Kind, s.Name}] = append(values[key{s.Kind, s.Name}], s.Value)
		}
		return values
	}
	old, now := index(before), index(after)
	for _, s := range slices.Concat(before, after) {
		if k := (key{s.Kind, s.Name}); !slices.Equal(old[k], now[k]) {
			changed = append(changed, s)
			delete(old, k)
			delete(now, k)
		}
	}
	return changed
}

// judgeSettings checks the settings of one script, or of one worker of a recipe.
// known reports whether a shell variable may be expanded in a new value.
func judgeSettings(before, after []launch.Setting, known func(variable string) bool) (found []violation) {
	for _, t := range topics {
		old, oldNames := t.values(before)
		if now, names := t.values(after); !slices.Equal(old, now) {
			found = append(found, newViolation(t.rule, strings.Join(lists.SortedSet(append(names, oldNames...)), ", ")))
		}
	}
	for _, changed := range changedSettings(before, after) {
		if changed.Kind == launch.Variable && !engineVariable.MatchString(changed.Name) {
			found = append(found, beyondSettings(changed.Name+" is no variable of an engine"))
			continue
		}
		for _, s := range after {
			if s.Name != changed.Name || slices.ContainsFunc(before, func(old launch.Setting) bool { return old.Value == s.Value }) {
				continue
			}
			if triage.Mask(s.Value) != s.Value {
				found = append(found, newViolation(ruleSecret, s.Name))
			} else if !inert(s.Value, known) {
				found = append(found, beyondSettings(s.Name+" "+s.Value))
			}
		}
	}
	return found
}

// inert reports whether a value can be no command, path or further flag, even
// where a script evaluates it again.
func inert(value string, known func(variable string) bool) bool {
	if match := expansion.FindStringSubmatch(value); match != nil {
		return known(match[1] + match[2])
	}
	return !flagInside.MatchString(value) &&
		(plainWord.MatchString(value) || numberList.MatchString(value) || plainJSON.MatchString(value) && json.Valid([]byte(value)))
}
