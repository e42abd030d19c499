package launch_test

import (
	"flag"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"
	"pgregory.net/rapid"

	"github.com/nightbump/nightbump/internal/engine/launch"
)

// The properties see the same cases on every run, unless -rapid.seed says otherwise.
func init() { _ = flag.Set("rapid.seed", "1") }

var (
	ops      = []launch.Op{launch.Rename, launch.Remove, launch.Set, launch.Copy}
	anyValue = rapid.OneOf(
		rapid.SampledFrom([]string{"1", "0.90", "007", "false", "-1", "--b", "a b", "$(echo ran)", "`echo ran`", `'"\`, "*", "~", "a: #b", "{a,b}", "null"}),
		rapid.StringOfN(rapid.RuneFrom(nil, unicode.Punct, unicode.Latin), 1, 6, -1),
	)
)

// drawScript lays out --a, --x, --b, A and X in any of the ways that scripts do.
func drawScript(t *rapid.T) string {
	pick := func(choices ...string) string { return rapid.SampledFrom(choices).Draw(t, "choice") }
	words := rapid.Permutation([]string{"--a 1", pick("--x", "--x 2", "--x=2", "--x 2 3"), "--b"}).Draw(t, "order")
	join := func(gaps ...string) (text string) {
		for _, word := range words {
			text += pick(gaps...) + word
		}
		return text
	}
	script := pick("export A=1 X=2\n", "export X=2\nexport A=1\n", "export A=1\nif true; then export X=2; fi\n", "export A=1\n")
	switch pick("command", "array", "string") {
	case "command":
		return script + "vllm serve m" + join(" ", " \\\n", " \\\n  ") + pick("\n", " # note\n", " 2>&1\n", " \\\n  | cat\n")
	case "array":
		return script + "C=(vllm serve m" + join(" ", "\n  ", " # note\n  ") + pick(")", "\n)") + "\n\"${C[@]}\"\n"
	default:
		return script + "S=\"" + join(" ", " \\\n  ") + "\"\nvllm serve m $S\n"
	}
}

// run returns what Bash itself gives the engine.
func run(t require.TestingT, script []byte) []string {
	const engine = `vllm() { printf '%s\n' "$@" "A=$(printenv A)" "X=$(printenv X)" "Y=$(printenv Y)"; }` + "\n"
	command := exec.Command("bash", "--norc", "-c", engine+string(script))
	command.Env = []string{"PATH=/usr/bin:/bin"}
	out, err := command.CombinedOutput()
	require.NoError(t, err, "%s\n%s", script, out)
	return strings.Split(strings.TrimSuffix(string(out), "\n"), "\n")
}

func TestBashAgreesWithAnEdit(t *testing.T) {
	if _, err := exec.LookPath("bash"); err != nil {
		t.Skip("skipped: bash is not installed")
	}
	rapid.Check(t, func(t *rapid.T) {
		script, value := []byte(drawScript(t)), anyValue.Draw(t, "value")
		e := edit(rapid.SampledFrom(ops).Draw(t, "op"), "--x", "--y", value)
		if rapid.Bool().Draw(t, "variable") {
			e = edit(e.Op, "X", "Y", value)
		}
		edited, applied, err := launch.Apply("a.sh", script, []launch.Edit{e})
		require.NoError(t, err)
		if applied == nil {
			// Only a string refuses a value, and only X may be absent or as asked.
			assert.True(t, strings.Contains(string(script), `S="`) || e.Kind == launch.Variable || value == "2", "%s", script)
			return
		}
		got := "\n" + strings.Join(run(t, edited), "\n") + "\n"
		for _, kept := range []string{"\nserve\nm\n", "\n--a\n1\n", "\n--b\n", "\nA=1\n"} {
			assert.Contains(t, got, kept)
		}
		has := func(name, value string) bool {
			return strings.Contains(got, "\n"+name+"="+value+"\n") || strings.Contains(got, "\n"+name+"\n"+value+"\n")
		}
		switch e.Op {
		case launch.Set:
			assert.True(t, has(e.Name, value), got)
		case launch.Rename:
			assert.True(t, has(e.NewName, value), got)
		case launch.Copy:
			assert.True(t, has(e.Name, "2") == has(e.NewName, "2") && strings.Contains(got, e.NewName), got)
		default:
			assert.True(t, has("X", "") || !strings.Contains(got, "\n--x"), got)
		}
	})
}

func TestYAMLAgreesWithAnEdit(t *testing.T) {
	recipes := []string{
		"roles:\n  agg:\n    env:\n      A: '1' # note\n      X: >\n        two\n        lines\n",
		"roles:\n  agg:\n    env: {X: '2',\n      A: '1'}\n",
		"roles: {agg: {env: {A: '1'}}}",
		"shared: &shared {X: '2'}\nroles:\n  agg:\n    env:\n      <<: *shared\n      A: '1'\n",
	}
	rapid.Check(t, func(t *rapid.T) {
		value := anyValue.Draw(t, "value")
		edited, _, err := launch.Apply("a.yaml", []byte(rapid.SampledFrom(recipes).Draw(t, "recipe")), []launch.Edit{
			edit(launch.Set, "X", "", value), edit(launch.Copy, "X", "Y", ""), edit(launch.Rename, "X", "Z", ""), edit(launch.Remove, "Y", "", ""),
		})
		require.NoError(t, err)
		var parsed struct {
			Roles map[string]struct{ Env map[string]any }
		}
		require.NoError(t, yaml.Unmarshal(edited, &parsed))
		assert.Equal(t, map[string]any{"A": "1", "Z": value}, parsed.Roles["agg"].Env)
	})
}

// FuzzApply edits one of a file's own settings. The result must parse, must not
// change a second time, and must keep every setting of another name.
func FuzzApply(f *testing.F) {
	for i, c := range readCases {
		f.Add(c.text, launch.IsRecipe(c.path), uint8(i), uint8(i), "1")
	}
	for i, c := range applyCases {
		f.Add(c.text, launch.IsRecipe(c.path), uint8(i), uint8(0), c.edit.Value)
	}
	f.Fuzz(func(t *testing.T, text string, isRecipe bool, op, which uint8, value string) {
		path := map[bool]string{true: "a.yaml", false: "a.sh"}[isRecipe]
		before, err := launch.Read(path, []byte(text))
		if err != nil {
			return
		}
		names := []string{"--absent", "ABSENT"}
		for _, s := range before {
			names = append(names, s.Name)
		}
		name := names[len(names)-1-int(which)%len(names)]
		e := edit(ops[int(op)%len(ops)], name, map[bool]string{true: "--fresh", false: "FRESH"}[strings.HasPrefix(name, "-")], value)
		_, _, err = launch.Apply(path, []byte(text), []launch.Edit{edit(launch.Lower, name, "", "0.05")})
		require.NoError(t, err)
		once, _, err := launch.Apply(path, []byte(text), []launch.Edit{e})
		require.NoError(t, err)
		twice, applied, err := launch.Apply(path, once, []launch.Edit{e})
		require.NoError(t, err)
		assert.Empty(t, applied)
		assert.Equal(t, string(once), string(twice))
		after, _ := launch.Read(path, once)
		fold := strings.NewReplacer("_", "-").Replace
		for _, s := range before {
			if !strings.HasPrefix(fold(s.Name), fold(name)) && !strings.HasPrefix(s.Name, e.NewName) {
				assert.True(t, slices.ContainsFunc(after, func(a launch.Setting) bool { return a.Name == s.Name && a.Value == s.Value }), s)
			}
		}
	})
}
