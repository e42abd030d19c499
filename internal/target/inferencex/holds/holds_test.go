package holds_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightbump/nightbump/internal/engine/preflight"
	"github.com/nightbump/nightbump/internal/pin"
	"github.com/nightbump/nightbump/internal/target/inferencex"
	"github.com/nightbump/nightbump/internal/target/inferencex/holds"
	"github.com/nightbump/nightbump/internal/target/inferencex/repotest"
)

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
			found, err := holds.Find(bumpOf(t, c.files, c.key))
			require.NoError(t, err)
			var got []string
			for _, hold := range found {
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
	found, err := holds.Find(repo, change)
	require.NoError(t, err)
	assert.Equal(t, []preflight.Hold{
		{Kind: preflight.Blocked, File: wide, Line: 1, Detail: sibling + ": its recipe names other/image:1 instead of the pinned image"},
	}, found)
}

const (
	fox       = "fox-fp8-mi355x-sglang"
	foxScript = "benchmarks/single_node/fixed_seq_len/fox_fp8_mi355x.sh"
	newImage  = "lmsysorg/sglang:v0.5.19-rocm700-mi35x"
)

type tree = repotest.Tree

// bumpOf returns a repository with the change that moves one key.
func bumpOf(tb testing.TB, files tree, key string) (*inferencex.Repo, pin.Change) {
	repo, err := inferencex.Load(files.FS())
	require.NoError(tb, err)
	pinned, _ := repo.Pin(key)
	change, err := repo.NewJointChange([]pin.Move{{Key: key, From: pinned.Image, To: newImage}})
	require.NoError(tb, err)
	return repo, change
}
