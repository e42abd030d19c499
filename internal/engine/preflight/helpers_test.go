package preflight_test

import (
	"context"
	"io/fs"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightbump/nightbump/internal/engine/preflight"
	"github.com/nightbump/nightbump/internal/pin"
	"github.com/nightbump/nightbump/internal/target/inferencex"
	"github.com/nightbump/nightbump/internal/target/inferencex/repotest"
	"github.com/nightbump/nightbump/registry"
)

const (
	fox       = "fox-fp8-mi355x-sglang"
	foxScript = "benchmarks/single_node/fixed_seq_len/fox_fp8_mi355x.sh"
	newImage  = "lmsysorg/sglang:v0.5.19-rocm700-mi35x"

	sglang     = "https://github.com/sgl-project/sglang"
	vllm       = "https://github.com/vllm-project/vllm"
	serverArgs = "python/sglang/srt/server_args.py"
	environ    = "python/sglang/srt/environ.py"
)

type tree = repotest.Tree

// revisions is an engine's repository.
type revisions map[string]tree

func (r revisions) Source(_ context.Context, _, rev string) (fs.FS, error) {
	if r[rev] == nil {
		return nil, fs.ErrNotExist
	}
	return r[rev].FS(), nil
}

// bumpOf returns a repository with the change that moves one key.
func bumpOf(tb testing.TB, files tree, key string) (*inferencex.Repo, pin.Change) {
	repo, err := inferencex.Load(files.FS())
	require.NoError(tb, err)
	pinned, _ := repo.Pin(key)
	change, err := repo.NewJointChange([]pin.Move{{Key: key, From: pinned.Image, To: newImage}})
	require.NoError(tb, err)
	return repo, change
}

func pairOf(change pin.Change, source string) []preflight.Pair {
	return []preflight.Pair{{
		From: change.Moves[0].From, To: change.Moves[0].To,
		Old: registry.Image{Source: source, Revision: "old"}, New: registry.Image{Source: source, Revision: "new"},
	}}
}

// check runs the pre-flight of a script between two revisions.
func check(tb testing.TB, source, script string, before, after tree) preflight.Report {
	repo, change := bumpOf(tb, repotest.Configs().Set(foxScript, script), fox)
	report, err := preflight.NewChecker(revisions{"old": before, "new": after}).Check(tb.Context(), repo, change, pairOf(change, source))
	require.NoError(tb, err)
	return report
}
