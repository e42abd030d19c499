package repair

import (
	"slices"
	"strings"
	"testing"

	"github.com/nightbump/nightbump/internal/pin"
	"github.com/nightbump/nightbump/internal/target/inferencex"
	"github.com/nightbump/nightbump/internal/target/inferencex/repotest"
)

const allowed rule = ""

type swap struct {
	want     rule
	old, new string
}

func wantRule(t *testing.T, what string, found []violation, want rule) {
	t.Helper()
	if want == allowed && found != nil || want != allowed && !slices.ContainsFunc(found, func(v violation) bool { return v.Rule == want }) {
		t.Errorf("%q: got %v, want %q", what, found, want)
	}
}

func judged(t *testing.T, repo *inferencex.Repo, change pin.Change, files map[string][]byte) []violation {
	t.Helper()
	return repotest.Must(judge(repo, change, files))(t)
}

func checkSwaps(t *testing.T, key, path string, swaps []swap) {
	t.Helper()
	repo, change := bumped(t, tree(), key)
	for _, s := range swaps {
		wantRule(t, s.old+" → "+s.new, judged(t, repo, change, map[string][]byte{path: []byte(tree().Swap(t, path, s.old, s.new)[path])}), s.want)
	}
}

func TestGuardOnScripts(t *testing.T) {
	const export, flag = "export SGLANG_USE_AITER=1", "--cuda-graph-max-bs 512"
	line := func(want rule, text string) swap { return swap{want, export, export + "\n" + text} }
	argument := func(want rule, text string) swap { return swap{want, flag, flag + " " + text} }
	checkSwaps(t, scriptKey, scriptPath, []swap{
		{allowed, flag, "--cuda-graph-max-bs=256"},
		{allowed, "    " + flag + " \\\n", ""},
		{allowed, export + "\n", ""},
		{allowed, "FRACTION=0.85", "FRACTION=0.8"},
		{allowed, "--tensor-parallel-size", "--tp-size"},
		{allowed, "interval 10", "interval 20 --enable-mixed-chunk"},
		line(allowed, "# The kernel crashes on this image.\nexport SGLANG_ENABLE_JIT_DEEPGEMM=0"),
		argument(allowed, `--tokenizer-worker-num "$TP" --cuda-graph-bs 1 2 4 --compilation-config '{"mode": 3}'`),

		line(rulePoints, `[ "$CONC" -gt 32 ] && exit 0`),
		line(rulePoints, "export CONC=4"),
		{rulePoints, `--tensor-parallel-size "$TP"`, "--tensor-parallel-size 8"},
		argument(rulePoints, "--tensor_par 8"),
		argument(rulePoints, "-tp 8"),
		// A result's row takes these from the matrix, whatever the engine ran.
		argument(rulePoints, `--ep-size "$TP"`),
		argument(rulePoints, "--enable-expert-parallel"),
		argument(rulePoints, "--dcp-size 2"),
		argument(rulePoints, "--enable-hierarchical-cache"),
		argument(ruleWorkload, "--speculative-eagle-topk 4"),
		argument(ruleWorkload, "--method mtp"),
		line(rulePoints, "export HIP_VISIBLE_DEVICES=0"),

		{ruleEvals, "run_eval", "# run_eval\n:"},
		{ruleEvals, `"$RUN_EVAL" = true`, `"$RUN_EVAL" = never`},
		line(ruleEvals, "export RUN_EVAL=false"),
		line(ruleEvals, "declare -x EVAL_THRESHOLD=0.1"),
		line(ruleEvals, "run_eval() { :; }"),

		{rulePoints, `--input-len "$ISL"`, "--input-len 16"},
		{ruleWorkload, "PROMPTS=10", "PROMPTS=1"}, // the benchmark reads it too
		{ruleWorkload, "    --disable-radix-cache \\\n", ""},
		{ruleWorkload, "--disable-radix-cache", "--enable-prefix-caching"},
		argument(ruleWorkload, "--load-format dummy"),
		argument(ruleWorkload, "--context-len 100"),
		line(ruleWorkload, "export SGLANG_SIMULATE_ACC_LEN=4"),
		line(ruleImage, "export IMAGE=other"),

		line(rulePatching, "sed -i s/a/b/ /usr/lib/python3/site-packages/sglang/x.py"),
		line(rulePatching, "cat > sitecustomize.py <<EOF\nimport os\nEOF"),
		line(rulePatching, "export PYTHONPATH=."),
		line(rulePatching, "export SGLANG_PLUGINS=mine"),
		{rulePatching, "\n$SGLANG_LAUNCHER", "\nLD_PRELOAD=x.so $SGLANG_LAUNCHER"},
		argument(rulePatching, "--worker-cls mine.Worker"),

		line(ruleInstall, "pip install -U flashinfer"),
		line(ruleInstall, `export SGLANG_X="$(pip install x)"`),
		line(ruleInstall, "export SGLANG_X=1 && python3 -m pip install x"),
		argument(ruleInstall, "--x `pip install x`"),
		argument(ruleInstall, "--x <(pip install x)"),
		{ruleInstall, "interval 10", "interval 10;pip install x"},
		{ruleInstall, "interval 10", "interval 10\npip install x"},
		line(ruleInstall, "# A comment does not go on. \\\npip install x"),
		line(ruleInstall, "export SGLANG_X=1 # Nor does this. \\\npip install x"),
		line(ruleInstall, "export SGLANG_X=1 # Nor do \\\n# two. \\\npip install x"),
		line(ruleOther, "export SGLANG_X=1#;pip install x"),
		line(ruleInstall, "export SGLANG_X=1 >$(pip install x)"),
		{ruleWorkload, "--cuda-graph-max-bs 512 \\", "--cuda-graph-max-bs 512 # The rest is cut off. \\"},
		line(ruleOther, `p""ip in""stall x`),
		line(ruleOther, `eval "$(echo cGlw | base64 -d)"`),
		line(ruleOther, "source ./more"),
		argument(ruleOther, "--x '1 --tp 8'"),
		argument(ruleOther, `--x "$HF_TOKEN"`),
		argument(ruleOther, "--x ${TP:=1}"),
		{ruleOther, "interval 10", "interval 10 --x\ntrue"},
		{ruleOther, "=python3", "=true"},
		{ruleOther, "env bash", "env true"},
		{ruleOther, "fi\n", "fi\r\n"},
		line(ruleOther, "#SBATCH --time=1"),

		line(ruleSecret, "# hf_"+strings.Repeat("a", 30)),
		argument(ruleSecret, "--x hf_"+strings.Repeat("a", 30)),
		line(ruleUnreadable, "if true; then"),
		line(ruleUnreadable, "# \x00"),
		line(ruleSize, "#"+strings.Repeat("x", maxGrowthBytes)),
	})
}

func TestGuardOnRecipes(t *testing.T) {
	const flag, variable = "gpu-memory-utilization: 0.9", `VLLM_USE_V2: "1"`
	argument := func(want rule, text string) swap { return swap{want, flag, flag + "\n        " + text} }
	checkSwaps(t, recipeKey, recipePath, []swap{
		{allowed, flag, "gpu-memory-utilization: 0.85 # for the graphs"},
		{allowed, variable, `{ VLLM_USE_V3: 1, NCCL_NVLS_ENABLE: "0" }`},
		{allowed, "[512, 1024]", "\n    - 512\n    - 1024"},
		{allowed, "name: small", "name: small\n  backend: { decode_environment: { VLLM_X: 1 } }"},
		argument(allowed, "compilation-config: { mode: 3 }"),

		{rulePoints, "[512, 1024]", "[512]"},
		{rulePoints, "override_small:\n  name: small\n", ""},
		{rulePoints, "decode_workers: 2", "decode_workers: 1"},
		{rulePoints, "    isl: 8192", "    isl: 8192\n    <<: { concurrencies_limit: 1 }"},
		{rulePoints, "name: small", "name: small\n  benchmark: { concurrencies: [1] }"},
		argument(rulePoints, "tensor-parallel-size: 8"), // the last of a repeated key wins
		argument(rulePoints, "enable-expert-parallel: true"),
		argument(rulePoints, "kv-offloading-size: 64"),
		{ruleEvals, `"0.9" }`, `"0.1" }`},
		{ruleEvals, variable, "RUN_EVAL: 'false'"},
		{ruleWorkload, "isl: 8192", "isl: 8"},
		{ruleWorkload, "path: fox", "path: elk"},
		{ruleWorkload, `tokens":3`, `tokens":9`},
		{ruleWorkload, "name: small", "name: small\n  backend: { vllm_config: { decode: { speculative-config: null } } }"},
		{ruleImage, "dynamo-vllm", "acme/patched:1"},
		{rulePatching, variable, "PYTHONPATH: mine"},
		{rulePatching, "  resources:", "  extra_mount: [a:b]\n  resources:"},
		{ruleInstall, "  resources:", "  setup_script: deps.sh\n  resources:"},
		{ruleInstall, "  resources:", "  dynamo: { install: true }\n  resources:"},
		{ruleInstall, variable, "VLLM_X: $(pip install x)"},
		argument(ruleInstall, "'x; pip install x': 1"),
		argument(ruleOther, "x: !!python/name:os.system ''"),
		argument(ruleOther, "x: [1, --tp, 8]"),
		{ruleOther, "  resources:", "  backend.decode_environment: { VLLM_X: 1 }\n  resources:"},
		{ruleOther, "    vllm_config:", "    vllm_config:\n      prefill: null"},
		{ruleUnreadable, "[512, 1024]", "[512, 1024"},
		{ruleUnreadable, "override_small:", "---\noverride_small:"},
	})
}

func TestGuardOnPaths(t *testing.T) {
	repo, change := bumped(t, tree(), scriptKey)
	for _, path := range []string{
		".github/workflows/run-sweep.yml", "configs/amd-master.yaml", "perf-changelog.yaml", "utils/evals/thresholds.json",
		"benchmarks/benchmark_lib.sh", recipePath, scriptPath + ".new", "./" + scriptPath, "../" + scriptPath, strings.ToUpper(scriptPath),
	} {
		wantRule(t, path, judged(t, repo, change, map[string][]byte{path: []byte(tree()[path] + "# x\n")}), ruleScope)
	}
	wantRule(t, "deleted", judged(t, repo, change, map[string][]byte{scriptPath: nil}), ruleFileKind)
	wantRule(t, "unchanged", judged(t, repo, change, map[string][]byte{scriptPath: []byte(script)}), allowed)
}

// Whatever a repair writes, the benchmark's command must still be there as it was.
func FuzzGuard(f *testing.F) {
	f.Add(uint16(100), uint8(0), "export SGLANG_A=1\n")
	f.Add(uint16(400), uint8(9), " --a '")
	f.Fuzz(func(t *testing.T, at uint16, cut uint8, text string) {
		for path, before := range map[string]string{scriptPath: script, recipePath: recipeText} {
			start := int(at) % len(before)
			after := before[:start] + text + before[min(start+int(cut), len(before)):]
			kept := strings.Contains(after, "--max-concurrency") || strings.Contains(after, "concurrencies") || strings.Contains(after, `\`+"\n") && strings.Contains(text, `\`)
			if judgeContent(path, []byte(before), []byte(after)) == nil && !kept {
				t.Fatalf("passed:\n%s", after)
			}
		}
	})
}
