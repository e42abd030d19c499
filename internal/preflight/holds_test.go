package preflight_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightbump/nightbump/internal/inferencex/repotest"
	"github.com/nightbump/nightbump/internal/preflight"
)

const (
	patchesEngine = "engine"
	installsOther = "other"
	harmless      = ""
)

var intrusions = map[string]string{
	`patch -p1 < fix.diff`:                                                               patchesEngine,
	`(cd "$D" && git apply a.patch)`:                                                     patchesEngine,
	"F=/sgl-workspace/sglang/a.py\nsed -i.bak 's/a/b/' \"$F\"":                           patchesEngine,
	"cd /usr/lib/python3.12/dist-packages/vllm\nsed -Ei s/a/b/ envs.py":                  patchesEngine,
	"D=$(python3 -c 'import vllm; print(vllm.__path__[0])')\nsudo cp a.py \"$D/\"":       patchesEngine,
	"cat > /opt/venv/lib/site-packages/aiter/x.py <<EOF\nx\nEOF":                         patchesEngine,
	"python3 - <<'PY'\nimport vllm.envs as e\nopen(e.__file__, 'a').write('x')\nPY":      patchesEngine,
	`python3 "$(dirname "$0")/patch_scheduler.py"`:                                       patchesEngine,
	`curl -o /app/ATOM/atom/a.py "$URL"`:                                                 patchesEngine,
	`git -C /sgl-workspace/sglang checkout abc`:                                          patchesEngine,
	`uv pip install -U "flashinfer-python==0.6"`:                                         patchesEngine,
	`"$PYTHON" -m pip install git+https://example.com/fork/vllm.git@fix`:                 patchesEngine,
	"W=./sgl_kernel-0.3-cp310.whl\nmy_pip_install $W":                                    patchesEngine,
	"cd aiter\npip install -e .":                                                         patchesEngine,
	"cd aiter\npython3 setup.py develop":                                                 patchesEngine,
	`bash -c "true && pip3 uninstall -y triton"`:                                         patchesEngine,
	`pip install -q datasets pandas`:                                                     installsOther,
	`pip install --index-url https://example.com/triton/ vllm-router==0.1 sglang-router`: installsOther,
	"cd LMCache\npip install -e .":                                                       installsOther,
	`sudo apt-get install -y jq`:                                                         installsOther,
	`sed -n 1p /sgl-workspace/sglang/a.py > copy.py`:                                     harmless,
	`sed -i s/a/b/ "$MODEL/config.json"`:                                                 harmless,
	`cp /sgl-workspace/sglang/a.py /tmp`:                                                 harmless,
	"# pip install vllm\necho 'git apply a.patch'\ngit apply --check a.patch":            harmless,
	"cd lm_eval\ngit apply a.patch":                                                      harmless,
	"python3 - <<PY\nimport json\nopen('config.json', 'w').write('{}')\nPY":              harmless,
}

func TestIntrusions(t *testing.T) {
	for script, want := range intrusions {
		t.Run(script, func(t *testing.T) {
			found, err := preflight.Intrusions("a.sh", []byte(script))
			require.NoError(t, err)
			if want == harmless {
				assert.Empty(t, found)
				return
			}
			require.Len(t, found, 1)
			assert.Equal(t, want == patchesEngine, found[0].Engine, found[0].What)
		})
	}
}

func TestIntrusionsOfARecipe(t *testing.T) {
	found, err := preflight.Intrusions("a.yaml", []byte(`base:
  setup_script: deps.sh
  roles: {agg: {env: {SETUP_PIP_PACKAGES: Pillow}}}
override_a:
  setup_script: rebuild-kernels.sh
  roles: {agg: {env: {SETUP_PIP_PACKAGES: "Pillow triton==3"}}}
`))
	require.NoError(t, err)
	assert.ElementsMatch(t, []preflight.Intrusion{
		{Line: 3, What: "installs Pillow"}, {Line: 5, Engine: true, What: "runs rebuild-kernels.sh"}, {Line: 6, Engine: true, What: "installs triton"},
	}, found)
}

func FuzzIntrusions(f *testing.F) {
	for script := range intrusions {
		f.Add(script)
	}
	f.Fuzz(func(t *testing.T, script string) {
		found, _ := preflight.Intrusions("a.sh", []byte(script))
		for _, intrusion := range found {
			assert.LessOrEqual(t, intrusion.Line, strings.Count(script, "\n")+1)
		}
	})
}

func TestHolds(t *testing.T) {
	const (
		library   = "benchmarks/lib.sh"
		sources   = `source "$(dirname "$0")/../../lib.sh"` + "\n"
		wide      = "benchmarks/multi_node/srt-slurm-recipes/fox/wide.yaml"
		disagg    = "fox-fp4-gb200-dynamo-trt"
		table     = "| Model | Prefix | Active scenarios |\r\n|---|---|---|\r\n| Owl | `owl` | None |\r\n"
		owl       = "owl-fp4-mi355x-vllm-agentic"
		owlScript = "benchmarks/single_node/agentic/owl_fp4_mi355x.sh"
	)
	forBackend := func(pattern string) string {
		return "case \"${KV_OFFLOAD_BACKEND:-}\" in\n" + pattern + ") git apply a.patch ;;\nesac"
	}
	base := repotest.Configs().Set(library, "source \"$HERE/lib.sh\"\nprepare() { mend; }\nmend() {\n  git apply a.patch\n}\n")
	for _, c := range []struct {
		name, key string
		files     tree
		want      []string
	}{
		{"nothing", fox, base, nil},
		{"tooling only", fox, base.Set(foxScript, sources+"pip install pandas"), nil},
		{"a patch", fox, base.Set(foxScript, "true\npatch -p1 < a"), []string{"engine-patch " + foxScript + ":2"}},
		{"a patch in a library's function", fox, base.Set(foxScript, sources+"prepare"), []string{"engine-patch " + library + ":4"}},
		{"a script that is only named like a patch", fox, base.Set(foxScript, "bash benchmarks/patch_config.sh").Set("benchmarks/patch_config.sh", "true"), nil},
		{
			"a recipe's setup script", disagg,
			base.Set(wide, base[wide]+"setup_script: deps.sh\n").Set("benchmarks/multi_node/srt-slurm-recipes/configs/deps.sh", "pip install vllm"),
			[]string{"engine-patch benchmarks/multi_node/srt-slurm-recipes/configs/deps.sh:1"},
		},
		{"a patch for a backend that the key uses", owl, base.Set(owlScript, forBackend("mooncake|lm*")), []string{"engine-patch " + owlScript + ":2"}},
		{"a patch for a backend that it does not", owl, base.Set(owlScript, forBackend("mooncake")), nil},
		{"a live model", fox, base.Set("MODELS.md", table+"| Fox | `fox` | Agentic (none of the old ones) |"), nil},
		{"a retired model", fox, base.Set("MODELS.md", table+"| Fox | `fox1`, `fox` | None (retired in July) |"), []string{"retired-model MODELS.md:4"}},
		{"a blocked key", disagg, base.Set(wide, "model: {container: other/image:1}"), []string{"blocked configs/nvidia-master.yaml:2"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			holds, err := preflight.Holds(bumpOf(t, c.files, c.key))
			require.NoError(t, err)
			var got []string
			for _, hold := range holds {
				got = append(got, fmt.Sprintf("%s %s:%d", hold.Kind, hold.File, hold.Line))
			}
			assert.Equal(t, c.want, got)
		})
	}
}

func TestASiblingOnAnotherImageHoldsTheFamily(t *testing.T) {
	const (
		wide    = "benchmarks/multi_node/srt-slurm-recipes/fox/wide.yaml"
		sibling = "fox-fp4-gb200-dynamo-trt"
	)
	repo, change := bumpOf(t, repotest.Configs().Set(wide, "model: {container: other/image:1}"), fox)
	change.Keys = append(change.Keys, sibling)
	holds, err := preflight.Holds(repo, change)
	require.NoError(t, err)
	assert.Equal(t, []preflight.Hold{
		{Kind: preflight.Blocked, File: wide, Line: 1, Detail: sibling + ": its recipe names other/image:1 instead of the pinned image"},
	}, holds)
}
