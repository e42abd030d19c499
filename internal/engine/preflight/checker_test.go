package preflight_test

import (
	"context"
	"flag"
	"fmt"
	"io/fs"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/nightbump/nightbump/internal/engine/launch"
	"github.com/nightbump/nightbump/internal/engine/preflight"
	"github.com/nightbump/nightbump/internal/target/inferencex/repotest"
)

// The properties see the same cases on every run, unless -rapid.seed says otherwise.
func init() { _ = flag.Set("rapid.seed", "1") }

func TestUnusableSourceIsNotChecked(t *testing.T) {
	const groups = "python/sglang/srt/arg_groups/memory.py"
	whole := tree{
		serverArgs: parser("", `"--b"`, `"--c"`, `"--d"`, `"--e"`, `"--f"`, `"--g"`), groups: `p.add_argument("--a")`,
		environ: "SGLANG_A = EnvInt(1)\nSGLANG_B = EnvInt(1)\nSGLANG_C = EnvInt(1)\nSGLANG_D = EnvInt(1)\n",
	}
	for want, after := range map[string]tree{
		"file does not exist":      nil,
		"declares no server flags": {"README.md": "Moved."},
		"is cut short":             whole.Set(serverArgs, whole[serverArgs]+"p.add_argument("),
		"it has 2 flags":           whole.Set(serverArgs, parser("")),
		"it has 0 variables":       whole.Set(environ, ""),
		"it lacks " + groups:       {serverArgs: whole[serverArgs], environ: whole[environ]},
	} {
		t.Run(want, func(t *testing.T) {
			report := check(t, sglang, "SGLANG_A=1 sglang serve --a --b", whole, after)
			assert.Empty(t, report.Findings)
			require.Len(t, report.Unchecked, 1)
			assert.Equal(t, newImage, report.Unchecked[0].Image)
			assert.Contains(t, report.Unchecked[0].Reason, want)
		})
	}
}

func TestWhatElseIsNotChecked(t *testing.T) {
	source := tree{serverArgs: parser("")}
	for _, c := range []struct{ source, script, want string }{
		{"https://github.com/NVIDIA/TensorRT-LLM", "trtllm-serve m --a", "only the source of vLLM, SGLang and ATOM"},
		{sglang, "if", foxScript + ":1: is not valid Bash"},
		{sglang, "bash ./submit.sh", "no launch file of " + fox + " shows the engine's flags"},
	} {
		report := check(t, c.source, c.script, source, source)
		require.Len(t, report.Unchecked, 1)
		assert.Contains(t, report.Unchecked[0].Reason, c.want)
	}
}

// counting fails its first download.
type counting struct {
	revisions
	downloads atomic.Int32
}

func (c *counting) Source(ctx context.Context, repoURL, rev string) (fs.FS, error) {
	if c.downloads.Add(1) == 1 {
		return nil, fs.ErrClosed
	}
	return c.revisions.Source(ctx, repoURL, rev)
}

func TestEachRevisionIsReadOnceButAFailureIsNotKept(t *testing.T) {
	sources := &counting{revisions: revisions{"old": {serverArgs: parser("", `"--a"`)}, "new": {serverArgs: parser("")}}}
	checker := preflight.NewChecker(sources)
	repo, change := bumpOf(t, repotest.Configs().Set(foxScript, "sglang serve --a\nsglang serve --a"), fox)
	report, err := checker.Check(t.Context(), repo, change, pairOf(change, sglang))
	require.NoError(t, err)
	require.Len(t, report.Unchecked, 1)

	var checks sync.WaitGroup
	for range 8 {
		checks.Go(func() {
			report, err := checker.Check(t.Context(), repo, change, pairOf(change, sglang))
			assert.NoError(t, err)
			assert.Empty(t, report.Edits())
			held := preflight.Hold{Kind: preflight.RemovedFlag, File: foxScript, Line: 1, Detail: "--a is removed"}
			assert.Equal(t, []preflight.Hold{held}, report.Holds())
		})
	}
	checks.Wait()
	assert.EqualValues(t, 3, sources.downloads.Load())

	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = preflight.NewChecker(sources).Check(cancelled, repo, change, pairOf(change, sglang))
	assert.ErrorIs(t, err, context.Canceled)
}

// An unchanged engine raises no alarm, and a repaired script raises none again.
func TestRepairsSilenceTheirAlarms(t *testing.T) {
	flags := []string{"--graph", "--graph-size", "--graph-mode", "--quiet", "--level"}
	variables := []string{"SGLANG_FAST_A8", "SGLANG_X_FAST_A8", "LIB_SLOW_A4", "SGLANG_LIB_SLOW_A4"}
	rapid.Check(t, func(rt *rapid.T) {
		some := func(names []string) []string {
			return rapid.SliceOfDistinct(rapid.SampledFrom(names), rapid.ID).Draw(rt, "names")
		}
		engine := func() tree {
			text := parser("")
			for _, name := range some(flags) {
				text += fmt.Sprintf("p.add_argument(%q)\n", name)
			}
			for _, variable := range some(variables) {
				text += fmt.Sprintf("os.getenv(%q)\n", variable)
			}
			return tree{serverArgs: text}
		}
		before, after := engine(), engine()
		script := strings.Join(append(some(variables), "A"), "=1 ") + "=1 sglang serve " + strings.Join(append(some(flags), "--port"), " 1 ")
		for _, f := range check(t, sglang, script, before, before).Findings {
			assert.False(rt, f.IsAlarm(), f)
		}
		edits := check(t, sglang, script, before, after).Edits()
		repaired, applied, err := launch.Apply(foxScript, []byte(script), edits)
		require.NoError(rt, err)
		assert.Equal(rt, edits, applied)
		assert.Empty(rt, check(t, sglang, string(repaired), before, after).Edits())
	})
}

// BenchmarkCheck indexes two revisions of 3,000 files, the size of a recent engine.
func BenchmarkCheck(b *testing.B) {
	source := tree{serverArgs: parser("")}
	code := strings.Repeat("def step(self, batch):  # one pass\n    return run(batch.rows[0], 'decode', wait=envs.SGLANG_A.get())\n", 100)
	for i := range 3000 {
		source[fmt.Sprintf("python/sglang/srt/layer%d.py", i)] = code
	}
	b.ReportAllocs()
	b.SetBytes(int64(2 * len(source) * len(code)))
	for b.Loop() {
		require.Len(b, check(b, sglang, "SGLANG_A=1 sglang serve --port 1", source, source).Findings, 2)
	}
}

func FuzzSource(f *testing.F) {
	f.Add(parser(failing+"class A(B):\n    x: A[int, Arg(aliases=['--y'])]\n    '''doc'''\n", `"--a", action=Gone, **k["a"]`))
	f.Add("deprecated(\"SGLANG_A\", 'SGLANG_B')\nk.replace('SGL_', 'SGLANG_')\nx = \\\n rb'\\''")
	f.Fuzz(func(t *testing.T, text string) {
		source := tree{serverArgs: text, "a.cc": text}
		for _, finding := range check(t, sglang, "SGLANG_A=1 sglang serve --a --x.y 1", source, source).Findings {
			assert.False(t, finding.IsAlarm(), finding)
		}
		check(t, sglang, "SGLANG_A=1 sglang serve --a --x.y 1", source, tree{serverArgs: parser("")})
	})
}
