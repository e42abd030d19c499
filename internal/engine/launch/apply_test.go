package launch_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightbump/nightbump/internal/engine/launch"
)

// edit builds an Edit; a name with a dash is a flag.
func edit(op launch.Op, name, newName, value string) launch.Edit {
	kind := launch.Variable
	if strings.HasPrefix(name, "-") {
		kind = launch.Flag
	}
	return launch.Edit{Op: op, Kind: kind, Name: name, NewName: newName, Value: value}
}

const (
	leftOut = ""
	roles   = "roles:\n  agg:\n"
)

var applyCases = []struct {
	name, path string
	edit       launch.Edit
	text, want string
}{
	{"remove a middle line", "a.sh", edit(launch.Remove, "--x", "", ""),
		"vllm serve m \\\n  --x 1 \\\n  --b\nbench --x\n", "vllm serve m \\\n  --b\nbench --x\n"},
	{"remove the last line", "a.sh", edit(launch.Remove, "--x", "", ""),
		"vllm serve m \\\n  --x\nwait\n", "vllm serve m\nwait\n"},
	{"remove before a redirection", "a.sh", edit(launch.Remove, "--x", "", ""),
		"vllm serve m \\\n  --x > log &\n", "vllm serve m \\\n  > log &\n"},
	{"remove keeps the flags that follow in a variable", "a.sh", edit(launch.Remove, "--x", "", ""),
		"EP=--ep\nvllm serve m --x $EP --x $EXTRA_ARGS\n", "EP=--ep\nvllm serve m $EP $EXTRA_ARGS\n"},
	{"remove from arrays and strings, with its fields", "a.sh", edit(launch.Remove, "--x-y", "", ""),
		"A=(\n  --x_y 1 # why\n  --b\n)\nB=\"--x-y.z=2 --c\"\nvllm serve m \"${A[@]}\" $B\n", "A=(\n  --b\n)\nB=\"--c\"\nvllm serve m \"${A[@]}\" $B\n"},
	{"remove leaves no block empty", "a.sh", edit(launch.Remove, "X", "", ""),
		"export X=1\nif a; then\n  export X=2\nfi\nexport Y=1 X=3\nX=4 vllm serve m\n", "if a; then\n  :\nfi\nexport Y=1\nvllm serve m\n"},
	{"remove spares a variable that the script uses", "a.sh", edit(launch.Remove, "X", "", ""),
		"export X=1\nmkdir $X\nvllm serve m\n", leftOut},
	{"rename with a value", "a.sh", edit(launch.Rename, "--x", "--backend", "fast"),
		"sglang serve --x --b\n", "sglang serve --backend fast --b\n"},
	{"rename onto a flag that is there", "a.sh", edit(launch.Rename, "--x", "--y", ""),
		"sglang serve --x 1 --y 2\n", "sglang serve --y 2\n"},
	{"rename in a config file", "a.sh", edit(launch.Rename, "--sizes", "--max-size", ""),
		"cat > c.yaml <<EOF\nsizes: 8\nb: $B\nEOF\nvllm serve m --config c.yaml\n", "cat > c.yaml <<EOF\nmax-size: 8\nb: $B\nEOF\nvllm serve m --config c.yaml\n"},
	{"copy", "a.sh", edit(launch.Copy, "X", "Y", ""),
		"if a; then\n  export X=\"$B\" # why\nfi\nX=2 vllm serve m\n", "if a; then\n  export X=\"$B\" # why\n  export Y=\"$B\"\nfi\nX=2 Y=2 vllm serve m\n"},
	{"set a new flag", "a.sh", edit(launch.Set, "--x", "", "$(id) 'a'"),
		"vllm serve m \\\n  --b 1 > log &\n", "vllm serve m \\\n  --b 1 \\\n  --x \"\\$(id) 'a'\" > log &\n"},
	{"set a new flag in an array", "a.sh", edit(launch.Set, "--x", "", ""),
		"C=(\n  vllm serve m\n  --b 1 # why\n)\n\"${C[@]}\"\n", "C=(\n  vllm serve m\n  --b 1 # why\n  --x\n)\n\"${C[@]}\"\n"},
	{"set a new variable", "a.sh", edit(launch.Set, "X", "", "0"),
		"#!/bin/bash\n# Serve.\nvllm serve m\n", "#!/bin/bash\nexport X=0\n# Serve.\nvllm serve m\n"},
	{"set nothing active in a string", "a.sh", edit(launch.Set, "--x", "", "`id`"),
		"A=\"--x 1\"\nvllm serve m $A\n", leftOut},
	{"set nothing active in a config file", "a.sh", edit(launch.Set, "--x", "", "$(id)"),
		"cat > c <<EOF\nx: 1\nEOF\nvllm serve m --config c\n", leftOut},
	{"set with no engine", "a.sh", edit(launch.Set, "--x", "", "1"), "bench --b\n", leftOut},
	{"a name that is none", "a.sh", edit(launch.Rename, "--x", "--y;id", ""), "vllm serve m --x\n", leftOut},
	{"lower", "a.sh", edit(launch.Lower, "--x", "", "0.05"),
		"M=0.9\nif a; then M=\"${M:-0.825}\"; fi\necho $M\nvllm serve m --x $M\nvllm serve m --x=0.95\n",
		"M=0.85\nif a; then M=\"${M:-0.775}\"; fi\necho $M\nvllm serve m --x $M\nvllm serve m --x=0.90\n"},
	{"lower spares a variable that the client shares", "a.sh", edit(launch.Lower, "--x", "", "1"),
		"N=8\nvllm serve m --x $N\nbench --conc $N\n", leftOut},
	{"raise", "a.sh", edit(launch.Raise, "--x", "", "0.03"), "vllm serve m --x 0.9\n", "vllm serve m --x 0.93\n"},
	{"raise keeps a fraction below 1", "a.sh", edit(launch.Raise, "--x", "", "0.02"), "vllm serve m --x 0.98\n", leftOut},
	{"raise a count", "a.sh", edit(launch.Raise, "--x", "", "8"), "vllm serve m --x 1\n", "vllm serve m --x 9\n"},
	{"lower stops above zero", "a.sh", edit(launch.Lower, "--x", "", "0.05"), "vllm serve m --x 0.05\n", leftOut},

	{"remove from a recipe", "a.yaml", edit(launch.Remove, "--x", "", ""),
		roles + "    args:\n      x:\n      - 1\n      # next\n      b: 1\n  two:\n    args:\n      x: 1\n  three:\n    args: {x: [1, 2], b: 2}\n",
		roles + "    args:\n      # next\n      b: 1\n  two:\n    args:\n      {}\n  three:\n    args: {b: 2}\n"},
	{"remove a repeated key", "a.yaml", edit(launch.Remove, "--x", "", ""),
		roles + "    args:\n      x: 1\n      b: 1\n      x: 2\n      c: 1\n", roles + "    args:\n      b: 1\n      c: 1\n"},
	{"remove spares an anchor in use", "a.yaml", edit(launch.Remove, "--x", "", ""),
		roles + "    args:\n      x: &n 1\n      b: *n\n", leftOut},
	{"rename a variant's false too", "a.yaml", edit(launch.Rename, "--x", "--y", ""),
		"base: {roles: {a: {args: {x: true}}}}\noverride_b: {roles: {a: {args: {'x': false}}}}\n",
		"base: {roles: {a: {args: {y: true}}}}\noverride_b: {roles: {a: {args: {'y': false}}}}\n"},
	{"copy in a recipe", "a.yaml", edit(launch.Copy, "X", "Y", ""),
		roles + "    env:\n      X: '1' # why\n", roles + "    env:\n      X: '1' # why\n      Y: '1'\n"},
	{"set in every worker", "a.yaml", edit(launch.Set, "X", "", "0"),
		"backend:\n  prefill_environment:\n    A: b\n  vllm_config:\n    prefill: {}\n    decode: {}\n",
		"backend:\n  prefill_environment:\n    A: b\n    X: \"0\"\n  vllm_config:\n    prefill: {}\n    decode: {}\n  decode_environment: {X: \"0\"}\n"},
	{"set a value that looks like YAML", "a.yaml", edit(launch.Set, "--x", "", "a: #b"),
		roles + "    args:\n      x: 1 # why\n", roles + "    args:\n      x: \"a: #b\" # why\n"},
	{"lower a zipped list", "a.yaml", edit(launch.Lower, "--x", "", "0.05"),
		roles + "    args: {x: [0.9, '0.8']}\n", roles + "    args: {x: [0.85, '0.75']}\n"},
}

func TestApply(t *testing.T) {
	for _, c := range applyCases {
		for how, text := range savedAs(c.text) {
			t.Run(c.name+"/"+how, func(t *testing.T) {
				edited, applied, err := launch.Apply(c.path, []byte(text), []launch.Edit{c.edit})
				require.NoError(t, err)
				if c.want == leftOut {
					assert.Empty(t, applied)
					assert.Equal(t, text, string(edited))
					return
				}
				assert.Equal(t, []launch.Edit{c.edit}, applied)
				assert.Equal(t, savedAs(c.want)[how], string(edited))
			})
		}
	}
}
