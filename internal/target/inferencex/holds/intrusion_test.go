package holds

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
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
			found, err := intrusionsOf("a.sh", []byte(script))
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
	found, err := intrusionsOf("a.yaml", []byte(`base:
  setup_script: deps.sh
  roles: {agg: {env: {SETUP_PIP_PACKAGES: Pillow}}}
override_a:
  setup_script: rebuild-kernels.sh
  roles: {agg: {env: {SETUP_PIP_PACKAGES: "Pillow triton==3"}}}
`))
	require.NoError(t, err)
	assert.ElementsMatch(t, []intrusion{
		{Line: 3, What: "installs Pillow"}, {Line: 5, Engine: true, What: "runs rebuild-kernels.sh"}, {Line: 6, Engine: true, What: "installs triton"},
	}, found)
}

func FuzzIntrusions(f *testing.F) {
	for script := range intrusions {
		f.Add(script)
	}
	f.Fuzz(func(t *testing.T, script string) {
		found, _ := intrusionsOf("a.sh", []byte(script))
		for _, each := range found {
			assert.LessOrEqual(t, each.Line, strings.Count(script, "\n")+1)
		}
	})
}
