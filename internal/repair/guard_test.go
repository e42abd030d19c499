package repair

import (
	"slices"
	"strings"
	"testing"
)

const allowed Rule = ""

type swap struct {
	want     Rule
	old, new string
}

func wantRule(t *testing.T, what string, found []Violation, want Rule) {
	t.Helper()
	if want == allowed && found != nil || want != allowed && !slices.ContainsFunc(found, func(v Violation) bool { return v.Rule == want }) {
		t.Errorf("%q: got %v, want %q", what, found, want)
	}
}

func checkSwaps(t *testing.T, key, path string, swaps []swap) {
	t.Helper()
	repo, change := bumped(t, tree(), key)
	for _, s := range swaps {
		wantRule(t, s.old+" → "+s.new, Guard(repo, change, map[string][]byte{path: []byte(tree().Swap(t, path, s.old, s.new)[path])}), s.want)
	}
}

func TestGuardOnScripts(t *testing.T) {
	const export, flag = "export SGLANG_USE_AITER=1", "--cuda-graph-max-bs 512"
	line := func(want Rule, text string) swap { return swap{want, export, export + "\n" + text} }
	argument := func(want Rule, text string) swap { return swap{want, flag, flag + " " + text} }
	checkSwaps(t, scriptKey, scriptPath, []swap{
		{allowed, flag, "--cuda-graph-max-bs=256"},
		{allowed, "    " + flag + " \\\n", ""},
		{allowed, export + "\n", ""},
		{allowed, "FRACTION=0.85", "FRACTION=0.8"},
		{allowed, "--tensor-parallel-size", "--tp-size"},
		{allowed, "interval 10", "interval 20 --enable-mixed-chunk"},
		line(allowed, "# The kernel crashes on this image.\nexport SGLANG_ENABLE_JIT_DEEPGEMM=0"),
		argument(allowed, `--ep-size "$TP" --cuda-graph-bs 1 2 4 --compilation-config '{"mode": 3}'`),

		line(Points, `[ "$CONC" -gt 32 ] && exit 0`),
		line(Points, "export CONC=4"),
		{Points, `--tensor-parallel-size "$TP"`, "--tensor-parallel-size 8"},
		argument(Points, "--tensor_par 8"),
		argument(Points, "-tp 8"),
		line(Points, "export HIP_VISIBLE_DEVICES=0"),

		{Evals, "run_eval", "# run_eval\n:"},
		{Evals, `"$RUN_EVAL" = true`, `"$RUN_EVAL" = never`},
		line(Evals, "export RUN_EVAL=false"),
		line(Evals, "declare -x EVAL_THRESHOLD=0.1"),
		line(Evals, "run_eval() { :; }"),

		{Points, `--input-len "$ISL"`, "--input-len 16"},
		{Workload, "PROMPTS=10", "PROMPTS=1"}, // the benchmark reads it too
		{Workload, "    --disable-radix-cache \\\n", ""},
		{Workload, "--disable-radix-cache", "--enable-prefix-caching"},
		argument(Workload, "--load-format dummy"),
		argument(Workload, "--context-len 100"),
		line(Workload, "export SGLANG_SIMULATE_ACC_LEN=4"),
		line(Image, "export IMAGE=other"),

		line(Patching, "sed -i s/a/b/ /usr/lib/python3/site-packages/sglang/x.py"),
		line(Patching, "cat > sitecustomize.py <<EOF\nimport os\nEOF"),
		line(Patching, "export PYTHONPATH=."),
		line(Patching, "export SGLANG_PLUGINS=mine"),
		{Patching, "\n$SGLANG_LAUNCHER", "\nLD_PRELOAD=x.so $SGLANG_LAUNCHER"},
		argument(Patching, "--worker-cls mine.Worker"),

		line(Install, "pip install -U flashinfer"),
		line(Install, `export SGLANG_X="$(pip install x)"`),
		line(Install, "export SGLANG_X=1 && python3 -m pip install x"),
		argument(Install, "--x `pip install x`"),
		argument(Install, "--x <(pip install x)"),
		{Install, "interval 10", "interval 10;pip install x"},
		{Install, "interval 10", "interval 10\npip install x"},
		line(Install, "# A comment does not go on. \\\npip install x"),
		line(Install, "export SGLANG_X=1 # Nor does this. \\\npip install x"),
		line(Other, "export SGLANG_X=1#;pip install x"),
		line(Install, "export SGLANG_X=1 >$(pip install x)"),
		{Workload, "--cuda-graph-max-bs 512 \\", "--cuda-graph-max-bs 512 # The rest is cut off. \\"},
		line(Other, `p""ip in""stall x`),
		line(Other, `eval "$(echo cGlw | base64 -d)"`),
		line(Other, "source ./more"),
		argument(Other, "--x '1 --tp 8'"),
		argument(Other, `--x "$HF_TOKEN"`),
		argument(Other, "--x ${TP:=1}"),
		{Other, "interval 10", "interval 10 --x\ntrue"},
		{Other, "=python3", "=true"},
		{Other, "env bash", "env true"},
		{Other, "fi\n", "fi\r\n"},
		line(Other, "#SBATCH --time=1"),

		line(Secret, "# hf_"+strings.Repeat("a", 30)),
		argument(Secret, "--x hf_"+strings.Repeat("a", 30)),
		line(Unreadable, "if true; then"),
		line(Unreadable, "# \x00"),
		line(Size, "#"+strings.Repeat("x", maxGrowthBytes)),
	})
}

func TestGuardOnRecipes(t *testing.T) {
	const flag, variable = "gpu-memory-utilization: 0.9", `VLLM_USE_V2: "1"`
	argument := func(want Rule, text string) swap { return swap{want, flag, flag + "\n        " + text} }
	checkSwaps(t, recipeKey, recipePath, []swap{
		{allowed, flag, "gpu-memory-utilization: 0.85 # for the graphs"},
		{allowed, variable, `{ VLLM_USE_V3: 1, NCCL_NVLS_ENABLE: "0" }`},
		{allowed, "[512, 1024]", "\n    - 512\n    - 1024"},
		{allowed, "name: small", "name: small\n  backend: { decode_environment: { VLLM_X: 1 } }"},
		argument(allowed, "compilation-config: { mode: 3 }"),

		{Points, "[512, 1024]", "[512]"},
		{Points, "override_small:\n  name: small\n", ""},
		{Points, "decode_workers: 2", "decode_workers: 1"},
		{Points, "    isl: 8192", "    isl: 8192\n    <<: { concurrencies_limit: 1 }"},
		{Points, "name: small", "name: small\n  benchmark: { concurrencies: [1] }"},
		argument(Points, "tensor-parallel-size: 8"), // the last of a repeated key wins
		{Evals, `"0.9" }`, `"0.1" }`},
		{Evals, variable, "RUN_EVAL: 'false'"},
		{Workload, "isl: 8192", "isl: 8"},
		{Workload, "path: fox", "path: elk"},
		{Workload, `tokens":3`, `tokens":9`},
		{Workload, "name: small", "name: small\n  backend: { vllm_config: { decode: { speculative-config: null } } }"},
		{Image, "dynamo-vllm", "acme/patched:1"},
		{Patching, variable, "PYTHONPATH: mine"},
		{Patching, "  resources:", "  extra_mount: [a:b]\n  resources:"},
		{Install, "  resources:", "  setup_script: deps.sh\n  resources:"},
		{Install, "  resources:", "  dynamo: { install: true }\n  resources:"},
		{Install, variable, "VLLM_X: $(pip install x)"},
		argument(Install, "'x; pip install x': 1"),
		argument(Other, "x: !!python/name:os.system ''"),
		argument(Other, "x: [1, --tp, 8]"),
		{Other, "  resources:", "  backend.decode_environment: { VLLM_X: 1 }\n  resources:"},
		{Other, "    vllm_config:", "    vllm_config:\n      prefill: null"},
		{Unreadable, "[512, 1024]", "[512, 1024"},
		{Unreadable, "override_small:", "---\noverride_small:"},
	})
}

func TestGuardOnPaths(t *testing.T) {
	repo, change := bumped(t, tree(), scriptKey)
	for _, path := range []string{
		".github/workflows/run-sweep.yml", "configs/amd-master.yaml", "perf-changelog.yaml", "utils/evals/thresholds.json",
		"benchmarks/benchmark_lib.sh", recipePath, scriptPath + ".new", "./" + scriptPath, "../" + scriptPath, strings.ToUpper(scriptPath),
	} {
		wantRule(t, path, Guard(repo, change, map[string][]byte{path: []byte(tree()[path] + "# x\n")}), Scope)
	}
	wantRule(t, "deleted", Guard(repo, change, map[string][]byte{scriptPath: nil}), FileKind)
	wantRule(t, "unchanged", Guard(repo, change, map[string][]byte{scriptPath: []byte(script)}), allowed)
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
