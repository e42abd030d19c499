package engine

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/nightbump/nightbump/internal/sandbox/bench"
)

func (f flag) field() string { return strings.ReplaceAll(f.name, "-", "_") }

// Source returns the files of a build's commit: those in which the project
// declares its flags and variables, and one that reads the variables.
func (e *Engine) Source(build bench.Traits) map[string][]byte {
	if e.Name == "vllm" {
		return map[string][]byte{
			"vllm/engine/arg_utils.py": e.arguments("EngineArgs", build),
			"vllm/envs.py": e.eachVariable(
				"import os\nfrom collections.abc import Callable\nfrom typing import Any\n\nenvironment_variables: dict[str, Callable[[], Any]] = {\n",
				"    \"%[1]s\": lambda: os.getenv(\"%[1]s\"),\n",
				"}\n\n\ndef __getattr__(name: str):\n    return environment_variables[name]()\n"),
			"vllm/v1/worker/gpu_worker.py": e.eachVariable("import vllm.envs as envs\n\n\ndef settings():\n    return [\n", "        envs.%s,\n", "    ]\n"),
		}
	}
	return map[string][]byte{
		"python/sglang/srt/server_args.py": e.arguments("ServerArgs", build),
		"python/sglang/srt/environ.py":     e.eachVariable(environHead, "    %s = EnvBool(False)\n", "\n\nenvs = Envs()\n"),
		"python/sglang/srt/managers/scheduler.py": e.eachVariable(
			"from sglang.srt.environ import envs\n\n\ndef settings():\n    return [\n", "        envs.%s.get(),\n", "    ]\n"),
	}
}

const environHead = `import os


class EnvBool:
    def __init__(self, default):
        self.default = default

    def __set_name__(self, owner, name):
        self.name = name

    def get(self):
        return os.getenv(self.name, str(self.default)).lower() in ("1", "true")


class Envs:
`

func (e *Engine) eachVariable(head, format, tail string) []byte {
	text := []byte(head)
	for _, name := range e.variables {
		text = fmt.Appendf(text, format, name)
	}
	return append(text, tail...)
}

func (e *Engine) arguments(class string, build bench.Traits) []byte {
	text := fmt.Appendf(nil, "import argparse\nimport dataclasses\n\n\n@dataclasses.dataclass\nclass %s:\n", class)
	for _, f := range e.flags {
		text = fmt.Appendf(text, "    %s: %s | None = None\n", f.field(), cmp.Or(f.kind, "bool"))
	}
	text = append(text, "\n    @staticmethod\n    def add_cli_args(parser: argparse.ArgumentParser):\n"...)
	for i, f := range e.flagsOf(build) {
		field, takes := e.flags[i].field(), "type="+f.kind
		if f.kind == "" && e.negatesFlags {
			takes = "action=argparse.BooleanOptionalAction"
		} else if f.kind == "" {
			takes = `action="store_true"`
		}
		if field != f.field() { // a renamed flag still sets its field
			takes += fmt.Sprintf(",\n            dest=%q", field)
		}
		text = fmt.Appendf(text, "        parser.add_argument(\n            %q,\n            %s,\n            default=%s.%s,\n            help=%q,\n        )\n",
			"--"+f.name, takes, class, field, f.help)
	}
	return append(text, "        return parser\n"...)
}
