package engine

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/nightbump/nightbump/internal/sandbox/bench"
)

// usualMemoryShare is what a server takes when no flag says otherwise.
const usualMemoryShare = 0.9

// Args is a server's flags, without their dashes. A switch has no value.
type Args map[string]string

func (a Args) names() []string { return slices.Sorted(maps.Keys(a)) }

// Start returns the log of a server that dies at start-up, or nil for one that
// comes up. A nil Engine stands for any other, whose flags are not known.
func (e *Engine) Start(args Args, build bench.Traits, rocm bool) []string {
	if unknown := e.unknown(args, build); unknown != nil {
		return []string{
			"usage: " + e.program + " [-h] " + e.usage(build),
			e.program + ": error: unrecognized arguments: " + strings.Join(unknown, " "),
		}
	}
	loading := []string{"INFO: Initializing the engine", "INFO: Loading weights took 212.4 seconds", "INFO: Capturing graphs"}
	switch {
	case build.Crashes && rocm:
		return append(loading, "Memory access fault by GPU node-4 (Agent handle: 0x55d0c1a2b3c0) on address 0x7f31c2a00000. Reason: Unknown.",
			"Fatal Python error: Aborted")
	case build.Crashes:
		return append(loading, traceback("RuntimeError: Error in function 'run' at /workspace/csrc/trtllm_batched_gemm_runner.cu:236: Error occurred when running GEMM!")...)
	case build.MemoryCeiling == 0 || e.memoryShare(args) <= build.MemoryCeiling:
		return nil
	case rocm:
		return append(loading, ":0:rocdevice.cpp :3020: Callback: Queue 0x7f2e4c000000 aborting with error : HSA_STATUS_ERROR_OUT_OF_RESOURCES: "+
			"The runtime failed to allocate the necessary resources. Code: 0x1008 Available Free mem : 0 MB", "Fatal Python error: Aborted")
	default:
		return append(loading, traceback("torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 3.50 GiB.")...)
	}
}

func traceback(last string) []string {
	return []string{"Traceback (most recent call last):", `  File "/app/model_runner.py", line 412, in capture`, "    self.model(batch)", last}
}

func (e *Engine) unknown(args Args, build bench.Traits) (words []string) {
	for _, name := range args.names() {
		if e != nil && !e.accepts(name, build) {
			words = append(words, strings.TrimSpace("--"+name+" "+args[name]))
		}
	}
	return words
}

func (e *Engine) usage(build bench.Traits) string {
	var parts []string
	for _, f := range e.flagsOf(build) {
		if f.kind == "" {
			parts = append(parts, fmt.Sprintf("[--%s]", f.name))
		} else {
			parts = append(parts, fmt.Sprintf("[--%s %s]", f.name, strings.ToUpper(f.field())))
		}
	}
	return strings.Join(parts, "\n            ")
}

func (e *Engine) memoryShare(args Args) float64 {
	if e != nil {
		if share, err := strconv.ParseFloat(args[e.memoryFlag], 64); err == nil {
			return share
		}
	}
	return usualMemoryShare
}
