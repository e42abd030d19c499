package preflight

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/nightbump/nightbump/internal/lists"
)

// engine says where an engine's source keeps what its server accepts.
type engine struct {
	name     string         // in the name of its repository
	parser   *regexp.Regexp // the files that declare the server's flags
	prefixes []string       // of the variables that nothing else reads
}

var engines = []engine{
	{"vllm", regexp.MustCompile(`^vllm/(engine/arg_utils|entrypoints/(cli/serve|.*cli_args))(\.py$|/)`), []string{"VLLM_"}},
	{"sglang", regexp.MustCompile(`^(python/)?sglang/(srt/(server_args|arg_groups)|cli/serve)(\.py$|/)`), []string{"SGLANG_", "SGL_"}},
	{"atom", regexp.MustCompile(`^atom/(model_engine/arg_utils|entrypoints/(openai_server|openai/api_server))(\.py$|/)`), []string{"ATOM_"}},
}

func engineOf(repoURL string) (engine, bool) {
	name := strings.ToLower(path.Base(repoURL))
	return lists.Find(engines, func(e engine) bool { return strings.Contains(name, e.name) })
}

func (e engine) owns(variable string) bool {
	return slices.ContainsFunc(e.prefixes, func(prefix string) bool { return strings.HasPrefix(variable, prefix) })
}

// notShipped fits the folders whose code no server runs. They keep old names alive.
var notShipped = regexp.MustCompile(`^(\..+|tests?|benchmarks?|examples?|docs?|scripts|tools)$`)
