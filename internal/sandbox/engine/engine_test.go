package engine

import (
	"regexp"
	"strings"
	"testing"

	"github.com/nightbump/nightbump/internal/sandbox/bench"
)

func TestFlagsAreReadAsArgparseDoes(t *testing.T) {
	for _, c := range []struct {
		framework, flag string
		starts          bool
	}{
		{"vllm", "no-enable-prefix-caching", true},
		{"vllm", "no-block-size", false},
		{"dynamo-sglang", "no-trust-remote-code", false},
		{"sglang", "mem-fraction", true},
		{"vllm", "max-num", false}, // the start of two
		{"atom", "anything", true},
	} {
		if log := All().Serving(c.framework).Start(Args{c.flag: ""}, bench.Traits{}, false); (log == nil) != c.starts {
			t.Errorf("%s --%s: %q", c.framework, c.flag, log)
		}
	}
}

func TestSourceDeclaresWhatTheBuildAccepts(t *testing.T) {
	declared := regexp.MustCompile(`add_argument\(\s+"--([a-z0-9-]+)"`)
	for _, e := range All() {
		e.Learn(Args{"from-a-checkout": "1"})
		for _, build := range []bench.Traits{{}, {RenamesFlag: true}} {
			args := Args{}
			for _, file := range e.Source(build) {
				for _, m := range declared.FindAllSubmatch(file, -1) {
					args[string(m[1])] = ""
				}
			}
			if _, learnt := args["from-a-checkout"]; !learnt || e.Start(args, build, false) != nil {
				t.Errorf("%s %+v declares %v", e.Name, build, args.names())
			}
			if log := e.Start(args, bench.Traits{RenamesFlag: !build.RenamesFlag}, false); !strings.Contains(strings.Join(log, ""), "unrecognized arguments") {
				t.Errorf("%s on the other side of the rename: %q", e.Name, log)
			}
		}
	}
}
