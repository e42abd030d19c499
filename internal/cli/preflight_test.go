package cli_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"testing"
	"testing/fstest"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightbump/nightbump/internal/cli"
	"github.com/nightbump/nightbump/internal/sandbox"
	"github.com/nightbump/nightbump/internal/target/inferencex"
	"github.com/nightbump/nightbump/internal/testkit/registrytest"
)

// serveSource serves two releases of an engine to requests with exactly one Authorization.
func serveSource(t *testing.T, authorization string) string {
	releases := map[string]string{
		"v0.9.0":  "p.add_argument('--port')\np.add_argument('--quiet')\nos.getenv('VLLM_USE_FAST_PATH')\n",
		"v0.11.0": "p.add_argument('--port')\nos.getenv('VLLM_CUDA_USE_FAST_PATH')\n",
	}
	mux := http.NewServeMux()
	mux.HandleFunc("/repos/vllm-project/vllm/tarball/{tag}", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != authorization {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Location", "/download/"+r.PathValue("tag"))
		w.WriteHeader(http.StatusFound)
	})
	mux.HandleFunc("/download/{tag}", func(w http.ResponseWriter, r *http.Request) {
		zipped := gzip.NewWriter(w)
		archive := tar.NewWriter(zipped)
		assert.NoError(t, archive.AddFS(fstest.MapFS{"top/vllm/engine/arg_utils.py": {Data: []byte(releases[r.PathValue("tag")])}}))
		assert.NoError(t, archive.Close())
		assert.NoError(t, zipped.Close())
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server.URL
}

func TestPreflightScripts(t *testing.T) {
	built := time.Date(2026, time.March, 1, 0, 0, 0, 0, time.UTC)
	mirror := registrytest.World{
		"vllm/vllm-openai": {{Tag: "v0.9.0", Created: built}, {Tag: "v0.11.0", Created: built.AddDate(0, 0, 9)}},
	}.Registry().Start(t)
	public, private := serveSource(t, ""), serveSource(t, "Bearer sesame")
	testscript.Run(t, testscript.Params{
		Dir:  "testdata/preflight",
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
		Setup: func(env *testscript.Env) error {
			env.Setenv("NIGHTBUMP_REGISTRY_MIRROR", mirror)
			env.Setenv("PUBLIC", public)
			env.Setenv("PRIVATE", private)
			env.Setenv("HOME", env.WorkDir)
			return nil
		},
	})
}

func TestPreflightInTheSandbox(t *testing.T) {
	world, err := sandbox.Start(t.Context(), sandbox.Options{Dir: t.TempDir(), Scenario: "removed-flag"})
	require.NoError(t, err)
	t.Cleanup(func() { _ = world.Close() })
	checkout := t.TempDir()
	require.NoError(t, exec.CommandContext(t.Context(), "git", "clone", "-q", world.Git, checkout).Run())
	repo, err := inferencex.Load(os.DirFS(checkout))
	require.NoError(t, err)
	end := world.RightEnds()[0]
	pinned, _ := repo.Pin(end.Key)

	environment := map[string]string{
		"NIGHTBUMP_GITHUB_URL": world.GitHub, "GITHUB_TOKEN": world.BotToken,
		"NIGHTBUMP_REGISTRY_MIRROR": world.Registry, "NIGHTBUMP_REGISTRY_CACHE": t.TempDir(),
	}
	var stdout, stderr bytes.Buffer
	status := cli.Run(t.Context(), cli.Process{
		// Each engine's build renames one of these flags, and does not know the other.
		Args:   []string{"preflight", pinned.Image, end.Image, "--", "--cuda-graph-sizes=8", "--nsa-prefill-backend=a"},
		Stdout: &stdout, Stderr: &stderr, Getenv: func(name string) string { return environment[name] },
	})
	assert.Equal(t, 1, status, stderr.String())
	assert.Regexp(t, `is renamed to --(max-cudagraph-capture-size|dsa-prefill-backend)`, stdout.String())
	assert.Contains(t, stdout.String(), "0 valid, 1 unknown")
}
