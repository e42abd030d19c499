package launch_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightbump/nightbump/internal/engine/launch"
)

// brief returns a file's settings as "NAME=value", or "NAME" for a switch.
func brief(t require.TestingT, path, text string) (out []string) {
	settings, err := launch.Read(path, []byte(text))
	require.NoError(t, err)
	for _, s := range settings {
		out = append(out, strings.TrimSuffix(s.Name+"="+s.Value, "="))
	}
	return out
}

// savedAs returns a text in the ways that editors save it.
func savedAs(text string) map[string]string {
	return map[string]string{
		"LF": text, "CRLF": strings.ReplaceAll(text, "\n", "\r\n"), "BOM": "\uFEFF" + text,
		"no final newline": strings.TrimSuffix(text, "\n"),
	}
}

var readCases = []struct{ name, path, text, want string }{
	{"only the engine's command", "a.sh", `
pip install --quiet vllm-router
echo vllm serve --said
CLIENT=1 python3 bench.py --backend vllm
ONE=1 vllm serve "$MODEL" --port=80 -tp 2 \
  --trust-remote-code --sizes 1 2 > log 2>&1 &
python3 -m sglang_router.launch_router --policy x
vllm bench serve --model m
export LATE=1
`, "ONE=1|--port=80|-tp=2|--trust-remote-code|--sizes=1 2"},
	{"arrays and strings, in every branch", "a.sh", `
EP=""
ROUTER=(--policy x)
if [ "$DP" = true ]; then
  EP=" --expert --dp $TP"
  PAR=(--attention '{"a": 1}' "${MORE[@]}")
else
  MORE+=(--more)
fi
CMD=(python3 -m sglang.launch_server --switch $EP "${PAR[@]}" --last "$@")
CMD+=(--added)
"${CMD[@]}" --after
router "${ROUTER[@]}"
PAR=(--too-late)
`, `--expert|--dp=$TP|--attention={"a": 1}|--more|--switch|--last|--added|--after`},
	{"inline conditions", "a.sh", `sglang serve --a ${LEN:+--length $LEN} $([ -n "$X" ] && echo --x) ${B[@]+"${B[@]}"}` + "\n", "--a|--length=$LEN|--x"},
	{"a command in a string", "a.sh", `
RUN="A=1 $ENV vllm serve m \
  --json '{\"k\": 1}' --b 2>&1 | tee --append log"
ENV="B=2"
eval "$RUN"
`, `A=1|--json={"k": 1}|--b|B=2`},
	{"exports", "a.sh", `
PLAIN=1
export A=1 B="two words"
declare -x C=3
export -f helper
[ -n "$X" ] && export PLAIN
env D=4 /opt/bin/vllm serve m
`, "A=1|B=two words|C=3|PLAIN=$PLAIN|D=4"},
	{"locals of one name", "a.sh", `
declare -A SIZES=(
  [8:1k:true]=1 [8:2k]=2
)
N=${SIZES[${TP}:$LEN]:-3}
route() { local cmd=(router --policy x); "${cmd[@]}"; }
serve() { local cmd=(vllm serve m --a); run "${cmd[@]}"; }
`, "--a"},
	{"a backslash in a comment", "a.sh", "vllm serve m --a \\\n  # --b \\\nbench --c\n", "--a"},
	{"the model after a switch", "a.sh", "vllm serve --quiet $MODEL --port 1\n", "--quiet|--port=1"},
	{"a config file", "a.sh", `
cat > other.yaml <<EOF
not-ours: 1
EOF
cat > "$DIR/c.yaml" <<EOF
graph-sizes: 2048 # most
off: false
nested:
  inner: 1
async: true
max-len: $LEN
EOF
vllm serve m --config ${DIR}/c.yaml
`, "--graph-sizes=2048|--nested=inner 1|--async|--max-len=$LEN|--config=${DIR}/c.yaml"},
	{"a recipe with roles", "a.yaml", `
base:
  frontend: {args: {policy: x}, env: {ROUTER: "1"}}
  roles:
    agg:
      args:
        kv_cache_dtype: fp8
        "eager": true
        off: false
      env: {A: "1"}
  benchmark:
    env: {CONC: "1"}
zip_override_big:
  roles: {agg: {args: {max-seqs: [2, 4]}}}
`, "--kv_cache_dtype=fp8|--eager|A=1|--max-seqs=2 4"},
	{"a recipe with a backend", "a.yml", `
shared: &shared
  tp: 8
environment: {ALL: "1"}
backend:
  prefill_environment: &env
    A: "1"
  decode_environment: *env
  sglang_config:
    prefill:
      <<: *shared
      mode: prefill
    decode: *shared
  trtllm_config:
    decode: {max_batch_size: 1}
`, "--tp=8|ALL=1|A=1|--mode=prefill"},
}

func TestRead(t *testing.T) {
	for _, c := range readCases {
		for how, text := range savedAs(c.text) {
			t.Run(c.name+"/"+how, func(t *testing.T) {
				assert.Equal(t, c.want, strings.Join(brief(t, c.path, text), "|"))
			})
		}
	}
}

func TestReadGivesFileAndLine(t *testing.T) {
	settings, err := launch.Read("run.sh", []byte("export A=1\n\nvllm serve m \\\n  --b 2\n"))
	require.NoError(t, err)
	assert.Equal(t, []launch.Setting{
		{Kind: launch.Variable, Name: "A", Value: "1", File: "run.sh", Line: 1},
		{Kind: launch.Flag, Name: "--b", Value: "2", File: "run.sh", Line: 4},
	}, settings)
}

func TestReadRefuses(t *testing.T) {
	for i, c := range []struct{ path, text, want string }{
		{"a.sh", "true\nif true; then\n", "a.sh:2: is not valid Bash"},
		{"a.sh", "\xff\xfea\x00", "a.sh:1: is saved as UTF-16"},
		{"a.sh", "# a\rvllm serve m\r", "a.sh:1: ends its lines with CR alone"},
		{"a.sh", strings.Repeat("#", 1<<20+1), "larger than the limit of 1 MiB"},
		{"a.yaml", "a: 1\nb: [\n", "a.yaml:"},
	} {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			_, err := launch.Read(c.path, []byte(c.text))
			assert.ErrorContains(t, err, c.want)
		})
	}
}
