package preflight_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightbump/nightbump/internal/engine/preflight"
)

// verdict is a finding as "status [new name] [repair value]".
func verdict(f preflight.Finding) string {
	words := []string{string(f.Status), f.NewName}
	if f.Deprecated {
		words = append(words, f.Note)
	}
	if f.Repair != nil {
		words = append(words, "=>", string(f.Repair.Op), f.Repair.Value)
	}
	return strings.Join(strings.Fields(strings.Join(words, " ")), " ")
}

// parser returns a file that declares --port, and each further flag from add_argument's arguments.
func parser(rest string, declarations ...string) string {
	text := "p.add_argument('--port')\n"
	for _, arguments := range declarations {
		text += "p.add_argument(\n    " + arguments + ",\n)\n"
	}
	return text + rest
}

const (
	toggle  = `, action="store_true"`
	failing = "class Gone(argparse.Action):\n    def __call__(self, parser, namespace, values, option_string=None):\n        raise ValueError(self.help)\n"
	warning = "class Gone(argparse.Action):\n    def __call__(self, parser, namespace, values, option_string=None):\n" +
		"        if self.error_message:\n            parser.error(self.error_message)\n        warn(self.help)\n"
)

func TestFlags(t *testing.T) {
	for _, c := range []struct{ name, words, before, after, want string }{
		{"kept", "--a 1", parser("", `"--a"`), parser("", `"--a"`), "valid"},
		{"new", "--a 1", parser(""), parser("", `"--a"`), "valid"},
		{"in neither", "--a 1", parser(""), parser(""), "unknown"},
		{"removed", "--a 1", parser("", `"--a"`), parser(`# p.add_argument("--a")` + "\n" + `doc = 'p.add_argument("--a")'`), "removed"},
		{"removed, with a like flag new", "--fast-path", parser("", `"--fast-path"`+toggle), parser("", `"--fast-path-kind"`, `"--fast-path-size"`), "removed"},
		{"had no effect", "--a 1", parser("", `"--a", help="[DEPRECATED] It has no effect, and will be removed in v2."`), parser(""), "removed => remove"},
		{"had no effect on some servers", "--a 1", parser("", `"--a", help="Deprecated. It has no effect unless --b is set."`), parser(""), "removed"},
		{"no effect, but not deprecated", "--a 1", parser("", `"--a", help="0 has no effect."`), parser(""), "removed"},
		{"no effect, before the model", "--a org/model", parser("", `"--a", help="Deprecated. It has no effect."`+toggle), parser(""), "removed"},
		{"deprecated, at its default", "--a auto", parser("", `"--a", default="auto", deprecated=True`), parser(""), "removed => remove"},
		{"deprecated, off its default", "--a embed", parser("", `"--a", default="auto", deprecated=True`), parser(""), "removed"},
		{"at its default, but not deprecated", "--a auto", parser("", `"--a", default="auto"`), parser(""), "removed"},
		{"a deprecated switch that was on anyway", "--a", parser("", `"--a", default=True, deprecated=True`+toggle), parser(""), "removed => remove"},
		{"its negative form", "--no-a", parser("", `"--a", default=True, deprecated=True, action=BooleanOptionalAction`), parser(""), "removed"},
		{"underscores", "--a_b=1", parser("", `"--a-b"`), parser("", `"--a-b"`), "valid"},
		{"abbreviated", "--tp 8", parser("", `"--tp-size"`), parser("", `"--tp-size"`), "valid"},
		{"abbreviation now ambiguous", "--tp 8", parser("", `"--tp-size"`), parser("", `"--tp-size"`, `"--tp-mode"`), "renamed --tp-size => rename"},
		{"abbreviations turned off", "--tp 8", parser("", `"--tp-size"`), parser("Parser(allow_abbrev=False)\n", `"--tp-size"`), "renamed --tp-size => rename"},
		{"alias dropped", "-x 8", parser("", `"--size", "-x"`), parser("", `"--size"`), "renamed --size => rename"},
		{"alias now handled by hand", "-x 8", parser("", `"--size", "-x"`), parser("def parse_args(args):\n    if args[0] == '-x':\n        args[0] = '--level'\n", `"--size"`), "unknown"},
		{"negative kept", "--no-a", parser("", `"--no-a"`+toggle), parser("", `"--a", action=argparse.BooleanOptionalAction`), "valid"},
		{"negative dropped", "--no-a", parser("", `"--a", action=argparse.BooleanOptionalAction`), parser("", `"--a"`+toggle), "removed"},
		{"same dest", "--a 1", parser("", `"--a"`), parser("", `"--b", dest="a"`), "renamed --b => rename"},
		{"same dest, opposite sense", "--a", parser("", `"--a"`+toggle), parser("", `"--b", dest="a", action="store_false"`), "removed"},
		{"same help", "--a 1", parser("", `"--a", help="How many requests " "may wait."`), parser("", `"--b", help="How many requests may wait."`), "renamed --b => rename"},
		{"same short help", "--a 1", parser("", `"--a", help="Size."`), parser("", `"--b", help="Size."`), "removed"},
		{"advice with a value", "--a", parser("warn(\"--a is deprecated. Set `--kind` to 'fast' instead.\")", `"--a"`+toggle), parser("", `"--kind"`), "renamed --kind => rename fast"},
		{"advice with no value", "--a", parser("", `"--a"`+toggle), parser(failing, `"--size"`, `"--a", action=Gone, help="Set --size to suit."`), "renamed --size"},
		{"advice of the opposite sense", "--disable-a", parser("", `"--disable-a", help="Deprecated: see --b."`+toggle), parser("", `"--b"`+toggle), "renamed --b"},
		{"now the default", "--disable-a", parser("", `"--disable-a"`+toggle), parser("", `"--enable-a"`+toggle), "removed"},
		{"now a negative form", "--disable-a", parser("", `"--disable-a"`+toggle), parser("", `"--enable-a", action=BooleanOptionalAction`), "renamed --no-enable-a => rename"},
		{"a deprecated alias ends", "--a 1", parser("", `"--a", dest="b", action=DeprecatedAliasStoreAction, new_flag="--b"`, `"--b"`), parser("", `"--b"`), "renamed --b => rename"},
		{"an action that only warns", "--a", parser("", `"--a"`+toggle), parser(warning, `"--a", action=Gone`), "valid"},
		{"an action that is given an error", "--a", parser("", `"--a"`+toggle), parser(warning, `"--a", action=Gone, error_message="Now the default."`), "removed"},
		{"refused before too", "--a", parser(failing, `"--a", action=Gone`), parser(""), "unknown"},
		{"newly deprecated", "--a 1", parser("", `"--a"`), parser(`log("--a is deprecated; use --b instead")`, `"--a", deprecated=True`, `"--b"`), "valid newly deprecated in favour of --b"},
		{"now an annotated field", "--long 1", parser("", `"--long"`), parser("class Args:\n    a_b: A[\n        int, Arg(help='x', aliases=['--long'])\n    ] = 1\n"), "valid"},
		{"a field with another name", "--a-b 1", parser("class Args:\n    a_b: A[int, 'x'] = 1\n"), parser("class Args:\n    a_b: A[int, Arg(cli_name='--c')] = 1\n"), "renamed --c => rename"},
		{"a field that is no flag", "--a-b 1", parser("", `"--a-b"`), parser("class Args:\n    a_b: A[int, Arg(no_cli=True)] = 1\n    a_b: int = 1\n"), "removed"},
		{"words run together", "--big-pool-sizes 1", parser("", `"--big-pool-sizes"`), parser("", `"--bigpool-warm-sizes"`), "removed"},
		{"a word less", "--enable-lib-spill", parser("", `"--enable-lib-spill"`+toggle), parser("", `"--enable-spill"`+toggle), "removed"},
		{"a like flag that was there before", "--old-pool-kind 1", parser("", `"--old-pool-kind"`, `"--pool-kind"`), parser("", `"--pool-kind"`), "removed"},
		{"deprecated, beside a like flag", "--old-pool-kind 1", parser("", `"--old-pool-kind", deprecated=True`, `"--pool-kind"`), parser("", `"--pool-kind"`), "removed"},
		{"advice that is a pattern", "--a", parser("", `"--a", action=DeprecatedStoreTrueAction, new_flag="--kind-{x,y}=off"`, `"--kind-x"`), parser("", `"--kind-x"`), "removed"},
		{"advice with other choices", "--a x", parser("", `"--a", choices=["x"], help="Deprecated: use --b."`), parser("", `"--b", choices=["y"]`), "renamed --b"},
		{"advice with the same choices", "--a x", parser("", `"--a", choices=KINDS, help="Deprecated: use --b."`), parser("", `"--b", choices=KINDS`), "renamed --b => rename"},
		{"moved into a group's config", "--pool-window 1", parser("", `"--pool-window"`, `"--pool-config"`), parser("class Pool:\n    window: int = 1\n", `"--pool-config"`), "removed"},
		{"a double negative", "--no-disable-a", parser("", `"--disable-a", action=BooleanOptionalAction`), parser("", `"--enable-a"`+toggle), "renamed --enable-a => rename"},
	} {
		for how, save := range map[string]func(string) string{
			"LF": strings.Clone, "CRLF and BOM": func(s string) string { return "\uFEFF" + strings.ReplaceAll(s, "\n", "\r\n") },
		} {
			t.Run(c.name+"/"+how, func(t *testing.T) {
				report := check(t, sglang, "sglang serve "+c.words, tree{serverArgs: save(c.before)}, tree{serverArgs: save(c.after)})
				require.Len(t, report.Findings, 1, report.Unchecked)
				assert.Equal(t, c.want, verdict(report.Findings[0]))
			})
		}
	}
}

func TestFlagsFromDataclasses(t *testing.T) {
	source := func(config, frontend string) tree {
		return tree{
			"vllm/engine/arg_utils.py": parser("", `"--cache", **kwargs["cache"]`, `"--graph-config", "-gc", **kwargs["graph_config"]`),
			"vllm/config/graph.py":     "class Graph:\n    cache: bool = True\n    graph_config: dict = None\n" + config,
			"vllm/entrypoints/openai/cli_args.py": "class Base:\n    def add(p):\n        p.add_argument(f\"--{key.replace('_', '-')}\")\n" +
				"class Frontend(Base):\n    access_log: bool = True\n" + frontend,
			"vllm/entrypoints/cli/bench.py": `p.add_argument("--ssl-key")`,
		}
	}
	report := check(t, vllm, "vllm serve m --no-cache --no-graph-config --no-access-log --ssl-key k -gc.level=3 --graph_config.mode 1",
		source("    level: int = 0\n    mode: int = 0\n", "    ssl_key: str = ''\n"), source("    mode: int = 0\n", ""))
	got := map[string]string{}
	for _, f := range report.Findings {
		got[f.Name] = verdict(f)
	}
	assert.Equal(t, map[string]string{
		"--no-cache": "valid", "--no-graph-config": "unknown", "--no-access-log": "valid",
		"--ssl-key": "removed", "-gc.level": "removed", "--graph_config.mode": "valid",
	}, got)
}

func TestVariables(t *testing.T) {
	const rewrite = `new = key.replace("SGL_", "SGLANG_", 1)` + "\n"
	const aliased = "class Envs:\n    SGLANG_B = EnvIntWithAlias(\n        1, deprecated_name='SGLANG_A'\n    )\n"
	declared := func(name string) string { return "class Envs:\n    " + name + " = EnvBool(False)\n" }
	for _, c := range []struct{ name, variable, before, after, want string }{
		{"kept", "SGLANG_A", declared("SGLANG_A"), `x = os.environ.get("SGLANG_A")`, "valid"},
		{"read in a way not recognised", "SGLANG_A", declared("SGLANG_A"), `NAME = "SGLANG_A"`, "valid"},
		{"in neither", "NCCL_DEBUG", "", "", "unknown"},
		{"only ever a constant", "SGLANG_A", "SGLANG_A = 1", "", "unknown"},
		{"only ever written", "SGLANG_A", `os.environ["SGLANG_A"] = "1"`, "", "unknown"},
		{"left in prose", "SGLANG_A", `get_bool_env_var("SGLANG_A")`, "# SGLANG_A\n'SGLANG_A'\nlog('set SGLANG_A')", "no-longer-read"},
		{"only warned of", "SGLANG_A", `"SGLANG_A" in os.environ`, `warn_deprecated_env("SGLANG_A", "Use a flag.")`, "no-longer-read"},
		{"warned of, and its value taken", "SGLANG_A", declared("SGLANG_A"), `a = deprecated_env("SGLANG_A", "v2")`, "valid"},
		{"warned of, and its value stored", "SGLANG_A", declared("SGLANG_A"), `fill_from_deprecated_env("SGLANG_A", config)`, "valid"},
		{"another library's", "NCCL_DEBUG", `os.getenv("NCCL_DEBUG")`, "", "unknown"},
		{"prefix translated", "SGL_A", `os.getenv("SGL_A")`, rewrite + declared("SGLANG_A"), "valid"},
		{"prefix no longer translated", "SGL_A", rewrite + declared("SGLANG_A"), declared("SGLANG_A"), "renamed SGLANG_A => copy"},
		{"taken over from a library", "LIB_FAST_A8", `{"LIB_FAST_A8": lambda: 1}`, declared("SGLANG_USE_LIB_MOE_FAST_A8"), "renamed SGLANG_USE_LIB_MOE_FAST_A8 => copy"},
		{"a like name that is not new", "SGLANG_FAST_A8", declared("SGLANG_FAST_A8") + declared("SGLANG_X_FAST_A8"), declared("SGLANG_X_FAST_A8"), "no-longer-read"},
		{"two like names", "SGLANG_FAST_A8", declared("SGLANG_FAST_A8"), declared("SGLANG_X_FAST_A8") + declared("SGLANG_Y_FAST_A8"), "no-longer-read"},
		{"the opposite sense", "SGLANG_FAST_A8", declared("SGLANG_FAST_A8"), declared("SGLANG_DISABLE_FAST_A8"), "renamed SGLANG_DISABLE_FAST_A8"},
		{"forwarded", "SGLANG_A", declared("SGLANG_A"), declared("SGLANG_B") + `deprecated_env("SGLANG_A", "SGLANG_B")`, "valid"},
		{"forwarding ends", "SGLANG_A", declared("SGLANG_B") + `deprecated_env("SGLANG_A", "SGLANG_B")`, declared("SGLANG_B"), "renamed SGLANG_B => copy"},
		{"an alias", "SGLANG_A", declared("SGLANG_A"), aliased, "valid"},
		{"an alias ends", "SGLANG_A", aliased, declared("SGLANG_B"), "renamed SGLANG_B => copy"},
		{"another unit", "SGLANG_WAIT_MS", declared("SGLANG_WAIT_MS"), declared("SGLANG_T") + `log("SGLANG_WAIT_MS was renamed to SGLANG_T")`, "renamed SGLANG_T"},
		{
			"the same description", "SGLANG_POOL_BIG", "# Whether the pool may grow without bound.\nSGLANG_POOL_BIG = EnvBool(0)",
			"# Whether the pool may grow without bound.\nSGLANG_BIG_POOL = EnvBool(0)", "renamed SGLANG_BIG_POOL => copy",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			stale := `os.getenv("` + c.variable + `")`
			report := check(t, sglang, c.variable+"=1 sglang serve --port 1",
				tree{serverArgs: parser(""), environ: c.before}, tree{serverArgs: parser(""), environ: c.after, "test/test_old.py": stale})
			require.Len(t, report.Findings, 2, report.Unchecked)
			assert.Equal(t, c.want, verdict(report.Findings[0]))
		})
	}
}

func TestVariableMovedToNativeCode(t *testing.T) {
	python := tree{serverArgs: parser(`os.getenv("SGLANG_A")`)}
	native := tree{serverArgs: parser(""), "kernel/a.cu": `auto a = std::getenv("SGLANG_A");`}
	const script = "SGLANG_A=1 sglang serve --port 1"
	assert.Equal(t, "valid", verdict(check(t, sglang, script, python, native).Findings[0]))
	assert.Equal(t, "no-longer-read", verdict(check(t, sglang, script, native, tree{serverArgs: parser("")}).Findings[0]))
}

func TestVariableThatIsListedButNotUsed(t *testing.T) {
	const others = "size = envs.VLLM_B + envs.VLLM_C\n"
	source := func(entries, code string) tree {
		annotations, table := "if TYPE_CHECKING:\n", "table = {\n"
		for name := range strings.FieldsSeq(entries) {
			annotations += "    " + name + ": int = 0\n"
			table += "    '" + name + "': lambda: os.getenv('" + name + "'),\n"
		}
		return tree{"vllm/engine/arg_utils.py": parser(code), "vllm/envs.py": annotations + table + "}\n"}
	}
	const all = "VLLM_A VLLM_B VLLM_C"
	inUse := source(all, others+"wait(envs.VLLM_A)")
	for _, c := range []struct {
		name          string
		before, after tree
		want          string
	}{
		{"its last use goes", inUse, source(all, others), "no-longer-read"},
		{"an idle entry goes", source(all, others), source("VLLM_B VLLM_C", others), "unknown"},
		{"used by its name as a string", inUse, source(all, others+"getattr(envs, 'VLLM_A')"), "valid"},
		{"used by a kernel", inUse, source(all, others).Set("csrc/a.cu", `getenv("VLLM_A");`), "valid"},
		{"forwarded to another", inUse, source("VLLM_B VLLM_C", others+"old = {'VLLM_A': DeprecatedEnv(replacement='VLLM_B')}"), "valid"},
		{"no use of the table is recognised", inUse, source(all, "settings = load(table)"), "valid"},
	} {
		t.Run(c.name, func(t *testing.T) {
			assert.Equal(t, c.want, verdict(check(t, vllm, "VLLM_A=1 vllm serve m --port 1", c.before, c.after).Findings[0]))
		})
	}
}

func TestClosestFlagIsSuggested(t *testing.T) {
	kept := []string{`"--force-draft-plan"`, `"--pool-plan"`, `"--pool"`}
	before := parser("", append(kept, `"--force-pool-plan", deprecated=True`, `"--pool-bias", deprecated=True`)...)
	report := check(t, sglang, "sglang serve --force-pool-plan 1 --pool-bias 1", tree{serverArgs: before}, tree{serverArgs: parser("", kept...)})
	require.Len(t, report.Findings, 2)
	assert.Equal(t, "--force-pool-plan is removed (--pool-plan may replace it)", report.Findings[0].String())
	assert.Equal(t, "--pool-bias is removed", report.Findings[1].String())
}
